"""Penalized regression on a design whose columns have been made orthogonal."""

from dataclasses import dataclass

import numpy as np

from tabtrial.core.store import Array
from tabtrial.models.objectives.cross_entropy import probabilities

_LOGISTIC_STEPS = 30


@dataclass(frozen=True)
class DesignMatrix:
    columns: Array  # (rows, n), orthogonal under the weights.
    sizes: Array  # (n, 1): each one's weighted sum of squares.
    rotation: Array  # From their coefficients to those of the original columns.
    weight: Array  # (rows, 1)

    @classmethod
    def of(cls, columns: Array, weight: Array) -> DesignMatrix:
        weighted = columns * np.sqrt(weight)[:, None]
        sizes, rotation = np.linalg.eigh(weighted.T @ weighted)
        return cls(columns @ rotation, np.maximum(sizes, 0)[:, None], rotation, weight[:, None])

    def ridge(self, y: Array, penalty: float) -> Array:
        return np.asarray(self.columns.T @ (self.weight * y) / (self.sizes + penalty))

    def left_out_errors(self, y: Array, penalties: Array) -> Array:
        """For each penalty: the squared error if every row were predicted from all the others."""
        leverages = self.weight * (np.square(self.columns) @ (1 / (self.sizes + penalties)))
        moments, errors = self.columns.T @ (self.weight * y), []
        for penalty, leverage in zip(penalties, leverages.T, strict=True):
            missed = y - self.columns @ (moments / (self.sizes + penalty))
            missed /= np.maximum(1 - leverage, 1e-3)[:, None]
            errors.append((self.weight * missed * missed).sum())
        return np.array(errors)

    def logistic(self, chosen: Array, penalty: float, base: Array) -> Array:
        """chosen: (rows, outputs), 0 or 1. The coefficients add to the log-odds `base`.

        Conjugate gradients, with a Newton step along each direction (Minka 2003).
        """
        outputs, columns = chosen.shape[1], self.columns.astype(np.float32)
        found = direction = before = np.zeros((len(self.sizes), outputs))
        odds, size = np.tile(base, (len(chosen), 1)), np.inf
        for _ in range(_LOGISTIC_STEPS):
            shares = probabilities(np, odds)[:, -outputs:]
            gradient = columns.T @ np.float32(self.weight * (shares - chosen)) + penalty * found
            scaled = gradient / (self.sizes * chosen.var(axis=0).mean() / 2 + penalty)
            direction = max(np.vdot(scaled, gradient - before) / size, 0) * direction - scaled
            before, size = gradient, np.vdot(scaled, gradient) + 1e-300
            moved = columns @ np.float32(direction)
            spread = (shares * moved * moved).sum(axis=1) - (shares * moved).sum(axis=1) ** 2
            curvature = spread @ self.weight[:, 0] + penalty * np.vdot(direction, direction)
            step = -np.vdot(gradient, direction) / (curvature + 1e-300)
            found, odds = found + step * direction, odds + step * moved
        return found
