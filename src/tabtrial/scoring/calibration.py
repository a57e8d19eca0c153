"""How sure a model may be: a temperature for probabilities, and conformal intervals for numbers."""

import math

import numpy as np

from tabtrial.errors import Problem
from tabtrial.scoring.metrics import SMALLEST_PROBABILITY
from tabtrial.store import Array, Record

_BAND_ROWS = 600
_MOST_BANDS = 5
_KEPT_RESIDUALS = 5000


def temper(probabilities: Array, temperature: float) -> Array:
    if temperature == 1:
        return probabilities
    odds = np.maximum(probabilities, SMALLEST_PROBABILITY) ** (1 / temperature)
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def fit_temperature(truth: Array, probabilities: Array) -> float:
    """The most likely temperature, or 1 unless the rows reject 1 at the 5% level."""
    rows = np.arange(0, len(truth), 1 + probabilities.size // 2_000_000)
    sample, labels = probabilities[rows].astype(float), truth[rows].astype(int)

    def surprise(temperature: float) -> float:
        likelihood = temper(sample, temperature)[np.arange(len(rows)), labels]
        return float(-np.log(np.maximum(likelihood, SMALLEST_PROBABILITY)).sum())

    best = float(min(np.geomspace(1 / 3, 3, 45), key=surprise))
    return best if 2 * (surprise(1) - surprise(best)) > 3.84 else 1.0


def reliability(truth: Array, probabilities: Array) -> tuple[Array, Array]:
    """Stated probabilities against how often they came true, in up to ten equal groups of rows.

    With two classes, that of the second; with more, that of each row's likeliest class.
    """
    about = probabilities.argmax(axis=1) if probabilities.shape[1] > 2 else np.ones(len(truth), int)
    stated = probabilities[np.arange(len(truth)), about]
    groups = np.array_split(np.argsort(stated, kind="stable"), min(max(len(truth) // 30, 1), 10))
    stated_means, shares = np.array(
        [(stated[g].mean(), (truth[g] == about[g]).mean()) for g in groups]
    ).T
    return stated_means, shares


class Residuals(Record):
    """Absolute validation errors, in bands of the prediction: large values often err more."""

    edges: Array  # (bands - 1,)
    errors: list[Array]  # Sorted, for each band.

    def bounds(self, predicted: Array, level: float) -> tuple[Array, Array]:
        if not 0 < level < 1:
            raise Problem(f"The interval {level} is not between 0 and 1. Try 0.9.")
        fewest = min(map(len, self.errors))
        if math.ceil(level * (fewest + 1)) > fewest:
            raise Problem(
                f"{fewest} validation rows cannot vouch for an interval of {level}. "
                f"Ask for at most {math.floor(1e4 * fewest / (fewest + 1)) / 1e4}."
            )
        radii = np.array([band[math.ceil(level * (len(band) + 1)) - 1] for band in self.errors])
        radius = radii[np.searchsorted(self.edges, predicted)]
        return predicted - radius, predicted + radius


def fit_residuals(truth: Array, predicted: Array) -> Residuals:
    bands = min(max(len(truth) // _BAND_ROWS, 1), _MOST_BANDS)
    edges = np.quantile(predicted, np.arange(1, bands) / bands)
    band = np.searchsorted(edges, predicted)
    if np.bincount(band, minlength=bands).min() < _BAND_ROWS / 2:  # Tied predictions.
        edges, band = edges[:0], 0 * band
    errors = [np.abs(truth - predicted)[band == i] for i in range(len(edges) + 1)]
    return Residuals(
        edges=edges, errors=[np.sort(e[:: 1 + len(e) // _KEPT_RESIDUALS]) for e in errors]
    )
