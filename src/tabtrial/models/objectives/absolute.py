"""Absolute error, which is least at the median."""

from typing import Any

import numpy as np

from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.models.objective import Objective


class Absolute(Objective):
    kind: str = "absolute"

    def loss(self, xp: Any, outputs: Any, target: Any) -> Any:
        return xp.abs(outputs - target)

    def constant(self, truth: Targets, outputs: int) -> Array:
        if not truth.is_weighted:
            return np.array([np.median(truth.target)])
        return np.quantile(truth.target, [0.5], weights=truth.weight, method="inverted_cdf")

    def xgboost(self, outputs: int) -> dict[str, Any]:
        return {"objective": "reg:absoluteerror"}


OBJECTIVE = Absolute
