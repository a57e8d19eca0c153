"""Squared error, which is least at the mean."""

from typing import Any

import numpy as np

from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.models.objective import Objective


class Squared(Objective):
    kind: str = "squared"

    def loss(self, xp: Any, outputs: Any, target: Any) -> Any:
        return xp.square(outputs - target)

    def constant(self, truth: Targets, outputs: int) -> Array:
        return np.array([truth.mean(truth.target)])

    def xgboost(self, outputs: int) -> dict[str, Any]:
        return {"objective": "reg:squarederror"}


OBJECTIVE = Squared
