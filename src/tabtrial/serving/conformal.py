"""Conformal intervals for numbers, shaped like the validation errors."""

import math
from typing import Any

import numpy as np

from tabtrial.core.errors import Problem
from tabtrial.core.rows import Blocks, Targets
from tabtrial.core.store import Array, Record

_KNOT_UNITS, _MOST_KNOTS = 150, 8
_BAND_UNITS, _MOST_BANDS = 600, 5
_KEPT_ERRORS = 5000


class Reach(Record):
    """How far the truth tends to lie below and above a prediction, at some predictions."""

    at: Array
    below: Array
    above: Array

    def __call__(self, predicted: Array) -> tuple[Array, Array]:
        return np.interp(predicted, self.at, self.below), np.interp(predicted, self.at, self.above)


class ConformalResiduals(Record):
    """The sizes of validation errors, in units of `reach`, in bands of the prediction."""

    edges: Array  # (bands - 1,)
    errors: list[Array]  # Sorted, for each band.
    reach: Reach | None = None
    doubt: float = 0  # How far off a share of these rows may be, in units of one row's deviation.

    def bounds(self, predicted: Array, level: float) -> tuple[Array, Array]:
        if not 0 < level < 1:
            raise Problem(f"The interval {level} is not between 0 and 1. Try 0.9.")
        fewest = min(map(len, self.errors))
        if math.ceil(level * (fewest + 1)) > fewest:
            raise Problem(
                f"{fewest} validation rows cannot vouch for an interval of {level}. "
                f"Ask for at most {math.floor(1e4 * fewest / (fewest + 1)) / 1e4}."
            )
        level += min(self.doubt * math.sqrt(level * (1 - level)), 0.75 * (1 - level))
        radii = [
            band[min(math.ceil(level * (len(band) + 1)), len(band)) - 1] for band in self.errors
        ]
        radius = np.array(radii)[np.searchsorted(self.edges, predicted)]
        below, above = self.reach(predicted) if self.reach else (1, 1)
        return predicted - radius * below, predicted + radius * above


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
    from tabtrial.evaluation.comparisons import clustered_variance  # Predicting is spared SciPy.

    shares = [
        clustered_variance(one, blocks).variance / (one.var() or 1) for one in (sizes, misses)
    ]
    # Few blocks show their errors' sizes poorly. Half of what shifts them all is the least to fear.
    return math.sqrt(max(shares[0], shares[1] / 4))
