"""What a model is trained to minimize."""

from typing import Any, ClassVar

import numpy as np

from tabtrial.config.settings import Kind
from tabtrial.core.rows import Targets
from tabtrial.core.store import Array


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
        return self.loss(np, predicted, target)

    def constant(self, truth: Targets, outputs: int) -> Array:
        """(outputs,): the prediction with the least loss that knows no column."""
        raise NotImplementedError

    def xgboost(self, outputs: int) -> dict[str, Any]:
        """The parameters with which XGBoost trains for it."""
        raise NotImplementedError
