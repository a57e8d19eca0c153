"""The Poisson deviance with a log link, for counts. It is least at the mean."""

from typing import Any

import numpy as np

from tabtrial.config.features import NormalizerStep
from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.features.normalizers import Scaler
from tabtrial.models.objective import Objective

SMALLEST_MEAN = 1e-12
LARGEST_LOG = 30.0  # Of a prediction over the mean target. Beyond it, `exp` would soon overflow.


class Poisson(Objective):
    kind: str = "poisson"

    def loss(self, xp: Any, outputs: Any, target: Any) -> Any:
        return self.predict(xp, outputs) - target * outputs

    def predict(self, xp: Any, outputs: Any) -> Any:
        return xp.exp(xp.minimum(outputs, LARGEST_LOG))

    def loss_of_predictions(self, predicted: Array, target: Array) -> Array:
        mean = np.maximum(predicted, SMALLEST_MEAN)
        return mean - target * np.log(mean)

    def check(self, target: Array) -> None:
        if target.min() < 0:
            message = f"{self.kind} needs a target of 0 or more, and the least is {target.min():g}."
            raise ValueError(f"{message} Use rmse or mae.")

    def fit_scaler(self, chain: list[NormalizerStep], truth: Targets) -> Scaler:
        """Only by its mean, whatever the chain: a mean would not survive a root or a logarithm."""
        return Scaler(steps=[("multiply", [1 / (truth.mean(truth.target) or 1)])])

    def constant(self, truth: Targets, outputs: int) -> Array:
        return np.array([truth.mean(truth.target)])

    def xgboost(self, outputs: int) -> dict[str, Any]:
        return {"objective": "count:poisson"}


OBJECTIVE = Poisson
