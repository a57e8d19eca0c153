"""Huber's loss (1964): squared for errors within `delta`, and absolute beyond."""

from typing import Any

import numpy as np

from tabtrial.config.settings import Positive
from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.models.objective import Objective


class Huber(Objective):
    kind: str = "huber"
    delta: Positive = 1

    def loss(self, xp: Any, outputs: Any, target: Any) -> Any:
        error, delta = xp.abs(outputs - target), self.delta
        return xp.where(error <= delta, error * error / 2, delta * (error - delta / 2))

    def constant(self, truth: Targets, outputs: int) -> Array:
        from scipy.optimize import brentq

        def slope(guess: float) -> float:
            return truth.mean(np.clip(guess - truth.target, -self.delta, self.delta))

        return np.array([brentq(slope, truth.target.min(), truth.target.max())])

    def xgboost(self, outputs: int) -> dict[str, Any]:
        return {"objective": "reg:pseudohubererror", "huber_slope": self.delta}


OBJECTIVE = Huber
