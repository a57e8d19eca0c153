"""The pinball loss, which is least at a quantile (Koenker and Bassett 1978)."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tabtrial.config.features import NormalizerStep
from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.features.normalizers import Scaler
from tabtrial.models.objective import Objective


class Quantile(Objective):
    kind: str = "quantile"
    quantile: Annotated[float, Field(gt=0, lt=1)] = 0.5

    def loss(self, xp: Any, outputs: Any, target: Any) -> Any:
        return pinball(xp, target - outputs, self.quantile)

    def fit_scaler(self, chain: list[NormalizerStep], truth: Targets) -> Scaler:
        """A quantile survives any rising transform, such as a logarithm."""
        if (scaler := super().fit_scaler(chain, truth)).direction < 0:
            raise ValueError("a negative factor would turn the quantile around. Remove it.")
        return scaler

    def constant(self, truth: Targets, outputs: int) -> Array:
        level = [self.quantile]
        return np.quantile(truth.target, level, weights=truth.weight, method="inverted_cdf")

    def xgboost(self, outputs: int) -> dict[str, Any]:
        return {"objective": "reg:quantileerror", "quantile_alpha": self.quantile}


def pinball(xp: Any, error: Any, quantile: float) -> Any:
    """`error` is the truth minus the prediction."""
    return xp.abs(error) / 2 + (quantile - 0.5) * error


OBJECTIVE = Quantile
