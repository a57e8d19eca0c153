"""The Tweedie deviance with a log link, for amounts that are often 0 (Jørgensen 1987)."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tabtrial.core.store import Array
from tabtrial.models.objectives.poisson import LARGEST_LOG, SMALLEST_MEAN, Poisson


class Tweedie(Poisson):
    kind: str = "tweedie"
    power: Annotated[float, Field(gt=1, lt=2)] = 1.5

    def loss(self, xp: Any, outputs: Any, target: Any) -> Any:
        low, high = 1 - self.power, 2 - self.power
        outputs = xp.clip(outputs, -LARGEST_LOG, LARGEST_LOG)
        return xp.exp(high * outputs) / high - target * xp.exp(low * outputs) / low

    def loss_of_predictions(self, predicted: Array, target: Array) -> Array:
        mean = np.maximum(predicted, SMALLEST_MEAN)
        return mean ** (1 - self.power) * (mean / (2 - self.power) - target / (1 - self.power))

    def xgboost(self, outputs: int) -> dict[str, Any]:
        return {"objective": "reg:tweedie", "tweedie_variance_power": self.power}


OBJECTIVE = Tweedie
