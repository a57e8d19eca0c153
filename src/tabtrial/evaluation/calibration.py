"""Calibration: temperature scaling (Guo et al. 2017), and split-conformal intervals."""

import math
from typing import Any

import numpy as np

from tabtrial.core.rows import Blocks, Targets
from tabtrial.core.store import Array
from tabtrial.evaluation.comparisons import clustered_variance
from tabtrial.models.objectives.cross_entropy import SMALLEST_PROBABILITY
from tabtrial.models.task import Task
from tabtrial.serving.uncertainty import ConformalResiduals, Reach, apply_temperature

_KNOT_UNITS, _MOST_KNOTS = 150, 8
_BAND_UNITS, _MOST_BANDS = 600, 5
_KEPT_ERRORS = 5000


def fit_temperature(truth: Targets, probabilities: Array) -> float:
    """The most likely temperature, or 1 unless the rows reject 1 at the 5% level."""
    rows = np.arange(0, len(truth), 1 + probabilities.size // 2_000_000)
    sample, labels = probabilities[rows].astype(float), truth.target[rows].astype(int)
    weight = truth.weight[rows]
    weight = weight * weight.sum() / (weight @ weight)  # To sum to as many rows as they are worth.

    def nll(temperature: float) -> float:
        likelihood = apply_temperature(sample, temperature)[np.arange(len(rows)), labels]
        return float(-np.log(np.maximum(likelihood, SMALLEST_PROBABILITY)) @ weight)

    best = float(min(np.geomspace(1 / 3, 3, 45), key=nll))
    return best if 2 * (nll(1) - nll(best)) > 3.84 else 1.0


def fit_quantile_shift(
    task: Task, truth: Targets, predicted: Array, blocks: Blocks
) -> tuple[float, float] | None:
    """A factor or an offset, whichever scores better, that puts the wanted share of rows below.

    None unless the rows reject that share at about the 5% level (after Romano et al. 2019).
    """
    level, said = task.quantile or 0.5, predicted[:, 0]
    below, not_above = truth.mean(truth.target < said), truth.mean(truth.target <= said)
    noise = clustered_variance((truth.target <= said) * truth.weight, blocks).variance ** 0.5
    if below - 2 * noise <= level <= not_above + 2 * noise:
        return None

    def quantile(values: Array) -> float:
        return float(np.quantile(values, level, weights=truth.weight, method="inverted_cdf"))

    shifts = [(1.0, quantile(truth.target - said))]
    if said.min() > 0 and (factor := quantile(truth.target / said)) > 0:
        shifts.append((factor, 0.0))
    return min(shifts, key=lambda shift: task.score(truth, predicted * shift[0] + shift[1]))


def reliability(truth: Targets, probabilities: Array, positive: int) -> tuple[Array, Array]:
    """Stated probabilities against how often they came true, in up to ten equal groups of rows.

    With two classes, that of the `positive` one; with more, that of each row's likeliest class.
    """
    is_pair = probabilities.shape[1] == 2
    about = np.full(len(truth), positive) if is_pair else probabilities.argmax(axis=1)
    stated = probabilities[np.arange(len(truth)), about]
    pairs = np.column_stack([stated, truth.target == about])
    groups = np.array_split(np.argsort(stated, kind="stable"), min(max(len(truth) // 30, 1), 10))
    stated_means, shares = np.array([truth.take(rows).mean(pairs[rows]) for rows in groups]).T
    return stated_means, shares


def roc_curve(is_event: Array, score: Array, weight: Array) -> tuple[Array, Array]:
    """False and true positive rates as the threshold falls. scikit-learn is slow to import."""
    _, level = np.unique(-score, return_inverse=True)
    false, true = (
        np.cumsum([0, *np.bincount(level, weight * hit)]) for hit in (~is_event, is_event)
    )
    return false / (false[-1] or 1), true / (true[-1] or 1)


def fit_residuals(truth: Targets, predicted: Array, blocks: Blocks) -> ConformalResiduals:
    """`predicted` (rows,) must come from fits, and shares, that never saw these rows."""
    misses, units = truth.target - predicted, len(np.unique(truth.unit))
    is_dependent = blocks.ordered or blocks.count < len(truth) / 2
    reach = _fit_reach(misses, predicted, units, is_dependent)
    below, above = reach(predicted)
    sizes = np.maximum(-misses / below, misses / above)

    bands = min(max(units // _BAND_UNITS, 1), _MOST_BANDS)
    edges = np.quantile(predicted, np.arange(1, bands) / bands)
    band = np.searchsorted(edges, predicted)
    if np.bincount(band, minlength=bands).min() < _BAND_UNITS / 2:  # Tied predictions.
        edges, band = edges[:0], 0 * band
    return ConformalResiduals(
        edges=edges,
        errors=[_evenly(sizes[band == i], truth.weight[band == i]) for i in range(len(edges) + 1)],
        reach=reach,
        doubt=_doubt(misses, sizes, blocks) if is_dependent else 0,
    )


def _fit_reach(misses: Array, predicted: Array, units: int, is_dependent: bool) -> Reach:
    knots = min(max(units // _KNOT_UNITS, 1), _MOST_KNOTS)
    order = np.argsort(predicted, kind="stable")
    points: list[Any] = []
    for rows in np.array_split(order, knots):
        below, above = np.quantile(-misses[rows], 0.9), np.quantile(misses[rows], 0.9)
        # A lopsided few errors, or a drift that they share, may point the other way next time.
        is_shaky = is_dependent or len(rows) < _KNOT_UNITS / 2
        least = max(below, above) * (0.7 if is_shaky else 0.15)
        least = least if least > 0 else np.abs(misses).mean() or 1
        points.append([np.median(predicted[rows]), max(below, least), max(above, least)])
    first, last = np.array(points[0]), np.array(points[-1])
    if last[0] > first[0]:  # Errors that grow with the prediction go on growing past the last knot.
        growth = np.maximum(last - first, 0) / (last[0] - first[0])
        points.append(last + growth * 10 * np.ptp(predicted))
    at, below, above = np.array(points).T
    return Reach(at=at, below=below, above=above)


def _evenly(sizes: Array, weight: Array) -> Array:
    """Sorted, and as many as the rows are worth, each standing for the same weight."""
    count = min(round(weight.sum() ** 2 / (weight @ weight)), _KEPT_ERRORS)
    levels = (np.arange(count) + 0.5) / count
    return np.asarray(np.quantile(sizes, levels, weights=weight, method="inverted_cdf"))


def _doubt(misses: Array, sizes: Array, blocks: Blocks) -> float:
    """Rows of a few groups, or of one period, vouch for less than their number suggests."""
    shares = [
        clustered_variance(one, blocks).variance / (one.var() or 1) for one in (sizes, misses)
    ]
    # Few blocks show their errors' sizes poorly. Half of what shifts them all is the least to fear.
    return math.sqrt(max(shares[0], shares[1] / 4))
