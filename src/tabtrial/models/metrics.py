"""Metrics, written once for NumPy and for the compiled loop.

Each gives a term for every row. Their weighted mean is the score, and a term's distance from it is
that row's influence, which paired comparisons use.

    xp:        an array namespace
    truth:     (rows,), the target, or the class's position as a float (-1 for an unknown class)
    predicted: (rows, 1) in the target's units, or (rows, classes) probabilities
    weight:    (rows,), 0 for padding
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tabtrial.models.decisions import decide, f1_threshold, weight_from
from tabtrial.models.objectives.cross_entropy import SMALLEST_PROBABILITY
from tabtrial.models.objectives.poisson import SMALLEST_MEAN
from tabtrial.models.objectives.quantile import pinball

if TYPE_CHECKING:
    from tabtrial.models.task import Task

_NUMBERS, _CLASSES = ("regression",), ("classification",)
_TINY = 1e-30


@dataclass(frozen=True)
class Metric:
    label: str
    meaning: str  # For someone who has never heard of it.
    terms: Callable[[Any, Any, Any, Any, Task], Any] = NotImplemented  # The user's own has none.
    tasks: tuple[str, ...] = ()
    sign: int = 1  # Times the score, lower is better.
    span: tuple[float, float] = (-math.inf, math.inf)  # Unless it is a loss or a share.
    root: bool = False
    unit: str = ""
    decides: bool = False  # It scores the class that is chosen, not the probabilities.
    needs_both: bool = False  # It means nothing on rows of a single class.
    objective: str | None = None  # The one that suits it, if that is not its task's usual one.
    on_request: bool = False  # It is reported only if it ranks.
    is_relative: bool = False  # It changes if a constant is added to the truth and the prediction.
    # For a share: (task, each class's weight, each one's predicted weight, the score) -> about how
    # many independent trials it rests on.
    trials: Callable[[Task, Any, Any, float], float] | None = None

    def score(self, xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
        mean = _mean(xp, self.terms(xp, truth, predicted, weight, task), weight)
        return xp.sqrt(mean) if self.root else mean


def _mean(xp: Any, terms: Any, weight: Any) -> Any:
    return xp.sum(terms * weight) / xp.sum(weight)


def _one_hot(xp: Any, truth: Any, task: Task) -> Any:
    positions = xp.astype(xp.arange(task.outputs), truth.dtype)
    return xp.astype(truth[:, None] == positions, truth.dtype)


def _decided(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    threshold = task.threshold
    if threshold == "f1":  # Not fitted yet, so each candidate is scored at its own best.
        inside = xp.astype(truth == task.positive, truth.dtype)
        threshold = f1_threshold(xp, inside, predicted[:, task.positive], weight)
    return xp.astype(decide(xp, predicted, task.costs, task.positive, threshold), truth.dtype)


def _squared(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    return xp.square(predicted[:, 0] - truth)


def _absolute(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    return xp.abs(predicted[:, 0] - truth)


def _explained(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    variance = _mean(xp, xp.square(truth - _mean(xp, truth, weight)), weight)
    return 1 - xp.square(predicted[:, 0] - truth) / xp.where(variance > 0, variance, variance + 1)


def _percentage(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    return xp.abs(predicted[:, 0] - truth) / xp.maximum(xp.abs(truth), SMALLEST_PROBABILITY)


def _pinball(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    return pinball(xp, truth - predicted[:, 0], task.quantile or 0.5)


def _poisson(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    mean = xp.maximum(predicted[:, 0], SMALLEST_MEAN)
    return 2 * (truth * xp.log(xp.maximum(truth, SMALLEST_MEAN) / mean) - truth + mean)


def _tweedie(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    mean, low, high = xp.maximum(predicted[:, 0], SMALLEST_MEAN), 1 - task.power, 2 - task.power
    perfect = xp.maximum(truth, 0.0) ** high / (low * high)
    return 2 * (perfect - truth * mean**low / low + mean**high / high)


def _correct(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    if task.classes:
        right = _decided(xp, truth, predicted, weight, task) == truth
    elif task.tolerance == "rounded":
        right = xp.round(predicted[:, 0]) == xp.round(truth)
    elif isinstance(task.tolerance, str):
        right = xp.abs(predicted[:, 0] - truth) <= float(task.tolerance[:-1]) / 100 * xp.abs(truth)
    else:
        right = xp.abs(predicted[:, 0] - truth) <= task.tolerance
    return xp.astype(right, truth.dtype)


def _nll(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    likelihood = xp.sum(_one_hot(xp, truth, task) * predicted, 1)
    return -xp.log(xp.maximum(likelihood, SMALLEST_PROBABILITY))


def _cost(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    wrong = 1 - _correct(xp, truth, predicted, weight, task)
    return wrong * (1 + xp.sum(_one_hot(xp, truth, task) * [c - 1 for c in task.costs or [1]], 1))


def _mean_ratio(xp: Any, above: Any, below: Any, weight: Any) -> Any:
    """Terms for the mean over classes of sum(above) / sum(below), each (rows, classes)."""
    shares = weight[:, None] / xp.sum(weight)
    total = xp.sum(below * shares, 0)
    ratio, counts = xp.sum(above * shares, 0) / (total + _TINY), xp.astype(total > 0, total.dtype)
    terms = ratio + (above - ratio * below) / (total + _TINY)
    return xp.sum(terms * counts, 1) / xp.maximum(xp.sum(counts), 1)


def _recalled(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    actual, right = _one_hot(xp, truth, task), _correct(xp, truth, predicted, weight, task)
    return _mean_ratio(xp, actual * right[:, None], actual, weight)


def _overlap(of_actual: float) -> Callable[[Any, Any, Any, Any, Task], Any]:
    """Rows that are rightly flagged, over a mix of the class's rows and the flagged rows."""

    def terms(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
        chosen = _decided(xp, truth, predicted, weight, task)
        which = slice(task.positive, task.positive + 1) if task.outputs == 2 else slice(None)
        actual, said = (_one_hot(xp, classes, task)[:, which] for classes in (truth, chosen))
        return _mean_ratio(xp, actual * said, of_actual * actual + (1 - of_actual) * said, weight)

    return terms


def _matthews(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    """The correlation of the true and the chosen class (Gorodkin 2004), by the delta method."""
    actual = _one_hot(xp, truth, task)
    said = _one_hot(xp, _decided(xp, truth, predicted, weight, task), task)
    x, y = (one - xp.sum(one * weight[:, None], 0) / xp.sum(weight) for one in (actual, said))
    xy, xx, yy = (xp.sum(a * b, 1) for a, b in ((x, y), (x, x), (y, y)))
    spread_x, spread_y = (xp.maximum(_mean(xp, own, weight), 1e-9) for own in (xx, yy))
    products = xy / xp.sqrt(spread_x * spread_y)
    return products + _mean(xp, products, weight) * (1 - xx / spread_x / 2 - yy / spread_y / 2)


def _each_against_the_rest(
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


def _ranked(xp: Any, inside: Any, score: Any, weight: Any) -> Any:
    """AUC. The terms are DeLong's placement values, where a tie counts as half."""
    members, others = inside * weight, (1 - inside) * weight
    share, rest = xp.sum(members) + _TINY, xp.sum(others) + _TINY
    above = weight_from(xp, score, [members, others], ties=0.5)
    is_beaten, beats = above[0] / share, 1 - above[1] / rest
    auc = xp.sum(beats * members) / share
    return auc + inside * (beats - auc) / share + (1 - inside) * (is_beaten - auc) / rest


def _precision(xp: Any, inside: Any, score: Any, weight: Any) -> Any:
    """Average precision. A row influences its own precision, and that of each member below it."""
    members = inside * weight
    found, flagged = (sums + _TINY for sums in weight_from(xp, score, [members, weight]))
    precision, share = found / flagged, xp.sum(members) + _TINY
    average = xp.sum(precision * members) / share
    gain, loss = weight_from(xp, -score, [members / flagged, members * precision / flagged])
    return average + (inside * (precision - average + gain) - loss) / share


def _of_classes(counts: Any, task: Task) -> float:
    """The trials behind the event's share, or behind the mean of every class's."""
    return float(counts[task.positive]) if task.outputs == 2 else _of_all_classes(counts)


def _of_all_classes(counts: Any) -> float:
    return float((counts > 0).sum() ** 2 / ((1 / counts[counts > 0]).sum() or 1))


def _pairs(task: Task, actual: Any, said: Any, auc: float) -> float:
    """From the variance of an AUC by Newcombe (2006)."""
    rows, overlap = actual.sum(), (1 - auc) / (2 - auc) + auc / (1 + auc)
    return _of_classes(actual * (rows - actual) / (1 + (rows / 2 - 1) * overlap), task)


METRICS = {
    "rmse": Metric(
        "RMSE",
        "an average of the errors in which large ones count most",
        _squared,
        _NUMBERS,
        root=True,
        unit="{target}",
    ),
    "mae": Metric(
        "MAE",
        "the average size of the errors",
        _absolute,
        _NUMBERS,
        unit="{target}",
        objective="absolute",
    ),
    "r2": Metric(
        "R²",
        "the share of the target's variation that is explained",
        _explained,
        _NUMBERS,
        sign=-1,
        span=(-math.inf, 1),
    ),
    "mse": Metric("MSE", "the average of the squared errors", _squared, _NUMBERS, unit="{target}²"),
    "mape": Metric(
        "MAPE",
        "the average size of the errors, as a share of the truth",
        _percentage,
        _NUMBERS,
        objective="percentage",
        on_request=True,
        is_relative=True,
    ),
    "pinball": Metric(
        "pinball loss",
        "the average size of the errors, weighted so that the quantile that you asked for wins",
        _pinball,
        _NUMBERS,
        unit="{target}",
        objective="quantile",
        on_request=True,
    ),
    "poisson": Metric(
        "Poisson deviance",
        "how unlikely the true counts are, given the predicted ones",
        _poisson,
        _NUMBERS,
        objective="poisson",
        on_request=True,
        is_relative=True,
    ),
    "tweedie": Metric(
        "Tweedie deviance",
        "how unlikely the true amounts are, given the predicted ones",
        _tweedie,
        _NUMBERS,
        objective="tweedie",
        on_request=True,
        is_relative=True,
    ),
    "log_loss": Metric(
        "log loss",
        "how little probability the true class was given",
        _nll,
        _CLASSES,
        unit="nats",
    ),
    "auc": Metric(
        "AUC",
        "how often a row of a class is ranked above a row outside it",
        _each_against_the_rest(_ranked, 0.5),
        _CLASSES,
        sign=-1,
        needs_both=True,
        trials=_pairs,
    ),
    "accuracy": Metric(
        "accuracy",
        "the share of predictions that are right",
        _correct,
        _NUMBERS + _CLASSES,
        sign=-1,
        decides=True,
        trials=lambda task, actual, said, _: actual.sum(),
    ),
    "average_precision": Metric(
        "average precision",
        "the share of flagged rows that are right, over all thresholds",
        _each_against_the_rest(_precision, 0),
        _CLASSES,
        sign=-1,
        needs_both=True,
        trials=lambda task, actual, said, _: _of_classes(actual, task),
    ),
    "f1": Metric(
        "F1",
        "a balance of catching a class and flagging it rightly",
        _overlap(0.5),
        _CLASSES,
        sign=-1,
        decides=True,
        needs_both=True,
        trials=lambda task, actual, said, f1: _of_classes(actual + said, task) * (1 - f1 / 2),
    ),
    "precision": Metric(
        "precision",
        "the share of flagged rows that are right",
        _overlap(0),
        _CLASSES,
        sign=-1,
        decides=True,
        needs_both=True,
        trials=lambda task, actual, said, _: _of_classes(said, task),
    ),
    "recall": Metric(
        "recall",
        "the share of a class's rows that are caught",
        _overlap(1),
        _CLASSES,
        sign=-1,
        decides=True,
        needs_both=True,
        trials=lambda task, actual, said, _: _of_classes(actual, task),
    ),
    "balanced_accuracy": Metric(
        "balanced accuracy",
        "the share that is caught, averaged over the classes",
        _recalled,
        _CLASSES,
        sign=-1,
        decides=True,
        trials=lambda task, actual, said, _: _of_all_classes(actual),
    ),
    "mcc": Metric(
        "MCC",
        "the correlation between the predicted and the true class",
        _matthews,
        _CLASSES,
        sign=-1,
        span=(-1, 1),
        decides=True,
        needs_both=True,
        on_request=True,
    ),
    "cost": Metric(
        "cost", "what the mistakes cost, for each row", _cost, _CLASSES, unit="a row", decides=True
    ),
}
