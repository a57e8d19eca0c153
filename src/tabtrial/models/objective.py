"""What a model is trained to minimize."""

from typing import Any, ClassVar

import numpy as np

from tabtrial.config.features import NormalizerStep
from tabtrial.config.settings import Kind
from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.features.normalizers import AUTO_TARGET, Scaler, fit_scaler


class Objective(Kind):
    """A loss with its link. Its fields are its settings. A new one is a file in `objectives/`.

    `xp` is an array namespace: NumPy, or TensorFlow in the compiled loop.
    """

    kind: str
    task: ClassVar[str] = "regression"

    def loss(self, xp: Any, outputs: Any, target: Any) -> Any:
        """(fits, outputs, rows), (fits, 1, rows) -> (fits, 1, rows)"""
        raise NotImplementedError

    def predict(self, xp: Any, outputs: Any) -> Any:
        """The inverse link, on (..., rows, outputs)."""
        return outputs

    def loss_of_predictions(self, predicted: Array, target: Array) -> Array:
        """(..., rows), for the blend. For classes, `predicted` is the true one's probability."""
        return self.loss(np, predicted, target) * self.sample_weight(target)

    def sample_weight(self, target: Array) -> Array | float:
        """A factor on each row's `loss`, from the target in its own units."""
        return 1.0

    def check(self, target: Array) -> None:
        """Raise `ValueError` if it is not defined for these."""

    def fit_scaler(self, chain: list[NormalizerStep], truth: Targets) -> Scaler:
        """How the target is scaled for it."""
        return fit_scaler(chain, truth.target, AUTO_TARGET)

    def constant(self, truth: Targets, outputs: int) -> Array:
        """(outputs,): the prediction with the least loss that knows no column."""
        raise NotImplementedError

    def xgboost(self, outputs: int) -> dict[str, Any]:
        """The parameters with which XGBoost trains for it."""
        raise NotImplementedError
