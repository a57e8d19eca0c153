"""Each metric's terms, written once for NumPy and for the compiled loop.

Each gives a term for every row. Their weighted mean is the score, and a term's distance from it is
that row's influence, which paired comparisons use.

    xp:        an array namespace
    truth:     (rows,), the target, or the class's position as a float (-1 for an unknown class)
    predicted: (rows, 1) in the target's units, or (rows, classes) probabilities
    weight:    (rows,), 0 for padding
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tabtrial.models.decisions import decide, f1_threshold, weight_from
from tabtrial.models.objectives.cross_entropy import SMALLEST_PROBABILITY
from tabtrial.models.objectives.poisson import SMALLEST_MEAN
from tabtrial.models.objectives.quantile import pinball

if TYPE_CHECKING:
    from tabtrial.models.task import Task


_TINY = 1e-30


def weighted_mean(xp: Any, terms: Any, weight: Any) -> Any:
    return xp.sum(terms * weight) / xp.sum(weight)


def squared_error(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    return xp.square(predicted[:, 0] - truth)


def absolute_error(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    return xp.abs(predicted[:, 0] - truth)


def explained_variance(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    variance = weighted_mean(xp, xp.square(truth - weighted_mean(xp, truth, weight)), weight)
    return 1 - xp.square(predicted[:, 0] - truth) / xp.where(variance > 0, variance, variance + 1)


def percentage_error(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    return xp.abs(predicted[:, 0] - truth) / xp.maximum(xp.abs(truth), SMALLEST_PROBABILITY)


def pinball_loss(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    return pinball(xp, truth - predicted[:, 0], task.quantile or 0.5)


def poisson_deviance(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    mean = xp.maximum(predicted[:, 0], SMALLEST_MEAN)
    return 2 * (truth * xp.log(xp.maximum(truth, SMALLEST_MEAN) / mean) - truth + mean)


def tweedie_deviance(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    mean, low, high = xp.maximum(predicted[:, 0], SMALLEST_MEAN), 1 - task.power, 2 - task.power
    perfect = xp.maximum(truth, 0.0) ** high / (low * high)
    return 2 * (perfect - truth * mean**low / low + mean**high / high)


def _one_hot(xp: Any, truth: Any, task: Task) -> Any:
    positions = xp.astype(xp.arange(task.outputs), truth.dtype)
    return xp.astype(truth[:, None] == positions, truth.dtype)


def _decided(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    threshold = task.threshold
    if threshold == "f1":  # Not fitted yet, so each candidate is scored at its own best.
        inside = xp.astype(truth == task.positive, truth.dtype)
        threshold = f1_threshold(xp, inside, predicted[:, task.positive], weight)
    return xp.astype(decide(xp, predicted, task.costs, task.positive, threshold), truth.dtype)


def correct(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    if task.classes:
        right = _decided(xp, truth, predicted, weight, task) == truth
    elif task.tolerance == "rounded":
        right = xp.round(predicted[:, 0]) == xp.round(truth)
    elif isinstance(task.tolerance, str):
        right = xp.abs(predicted[:, 0] - truth) <= float(task.tolerance[:-1]) / 100 * xp.abs(truth)
    else:
        right = xp.abs(predicted[:, 0] - truth) <= task.tolerance
    return xp.astype(right, truth.dtype)


def nll(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    likelihood = xp.sum(_one_hot(xp, truth, task) * predicted, 1)
    return -xp.log(xp.maximum(likelihood, SMALLEST_PROBABILITY))


def cost(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    wrong = 1 - correct(xp, truth, predicted, weight, task)
    return wrong * (1 + xp.sum(_one_hot(xp, truth, task) * [c - 1 for c in task.costs or [1]], 1))


def _mean_ratio(xp: Any, above: Any, below: Any, weight: Any) -> Any:
    """Terms for the mean over classes of sum(above) / sum(below), each (rows, classes)."""
    shares = weight[:, None] / xp.sum(weight)
    total = xp.sum(below * shares, 0)
    ratio, counts = xp.sum(above * shares, 0) / (total + _TINY), xp.astype(total > 0, total.dtype)
    terms = ratio + (above - ratio * below) / (total + _TINY)
    return xp.sum(terms * counts, 1) / xp.maximum(xp.sum(counts), 1)


def mean_recall(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    actual, right = _one_hot(xp, truth, task), correct(xp, truth, predicted, weight, task)
    return _mean_ratio(xp, actual * right[:, None], actual, weight)


def overlap(of_actual: float) -> Callable[[Any, Any, Any, Any, Task], Any]:
    """Rows that are rightly flagged, over a mix of the class's rows and the flagged rows."""

    def terms(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
        chosen = _decided(xp, truth, predicted, weight, task)
        which = slice(task.positive, task.positive + 1) if task.outputs == 2 else slice(None)
        actual, said = (_one_hot(xp, classes, task)[:, which] for classes in (truth, chosen))
        return _mean_ratio(xp, actual * said, of_actual * actual + (1 - of_actual) * said, weight)

    return terms


def matthews(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    """The correlation of the true and the chosen class (Gorodkin 2004), by the delta method."""
    actual = _one_hot(xp, truth, task)
    said = _one_hot(xp, _decided(xp, truth, predicted, weight, task), task)
    x, y = (one - xp.sum(one * weight[:, None], 0) / xp.sum(weight) for one in (actual, said))
    xy, xx, yy = (xp.sum(a * b, 1) for a, b in ((x, y), (x, x), (y, y)))
    spread_x, spread_y = (xp.maximum(weighted_mean(xp, own, weight), 1e-9) for own in (xx, yy))
    products = xy / xp.sqrt(spread_x * spread_y)
    return products + weighted_mean(xp, products, weight) * (
        1 - xx / spread_x / 2 - yy / spread_y / 2
    )


def one_vs_rest(
    terms: Callable[[Any, Any, Any, Any], Any], otherwise: float
) -> Callable[[Any, Any, Any, Any, Task], Any]:
    """`terms(xp, inside, score, weight)` is for one class. One that no row has does not count."""

    def averaged(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
        total, present = 0.0, 0.0
        for position in range(task.outputs) if task.outputs > 2 else [task.positive]:
            inside = xp.astype(truth == position, truth.dtype)
            both = xp.sum(inside * weight) * xp.sum((1 - inside) * weight) > 0
            own = terms(xp, inside, predicted[:, position], weight / xp.sum(weight)) - otherwise
            total += xp.where(both, own, 0 * inside)
            present += xp.astype(both, truth.dtype)
        return otherwise + total / xp.maximum(present, 1)

    return averaged


def auc_placements(xp: Any, inside: Any, score: Any, weight: Any) -> Any:
    """AUC. The terms are DeLong's placement values, where a tie counts as half."""
    members, others = inside * weight, (1 - inside) * weight
    share, rest = xp.sum(members) + _TINY, xp.sum(others) + _TINY
    above = weight_from(xp, score, [members, others], ties=0.5)
    is_beaten, beats = above[0] / share, 1 - above[1] / rest
    auc = xp.sum(beats * members) / share
    return auc + inside * (beats - auc) / share + (1 - inside) * (is_beaten - auc) / rest


def average_precision(xp: Any, inside: Any, score: Any, weight: Any) -> Any:
    """Average precision. A row influences its own precision, and that of each member below it."""
    members = inside * weight
    found, flagged = (sums + _TINY for sums in weight_from(xp, score, [members, weight]))
    precision, share = found / flagged, xp.sum(members) + _TINY
    average = xp.sum(precision * members) / share
    gain, loss = weight_from(xp, -score, [members / flagged, members * precision / flagged])
    return average + (inside * (precision - average + gain) - loss) / share
