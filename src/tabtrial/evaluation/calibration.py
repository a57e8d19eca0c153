"""How sure a classifier may be: a temperature for its probabilities."""

import numpy as np

from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.models.metrics import SMALLEST_PROBABILITY


def apply_temperature(probabilities: Array, temperature: float) -> Array:
    if temperature == 1:
        return probabilities
    odds = np.maximum(probabilities, SMALLEST_PROBABILITY) ** (1 / temperature)
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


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
