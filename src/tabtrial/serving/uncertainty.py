"""What calibration left in a model: conformal intervals for numbers, a temperature for classes."""

import math

import numpy as np

from tabtrial.core.errors import Problem
from tabtrial.core.store import Array, Record
from tabtrial.models.objectives.cross_entropy import SMALLEST_PROBABILITY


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


def apply_temperature(probabilities: Array, temperature: float) -> Array:
    if temperature == 1:
        return probabilities
    odds = np.maximum(probabilities, SMALLEST_PROBABILITY) ** (1 / temperature)
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
