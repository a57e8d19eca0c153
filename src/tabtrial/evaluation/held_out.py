"""Predictions for a fold's validation rows, from the fits that never trained on them."""

import pandas as pd

from tabtrial.core.store import Array
from tabtrial.evaluation.calibration import apply_temperature
from tabtrial.features.derive import with_derived
from tabtrial.models.parts import Average
from tabtrial.serving.model import Model


class OwnFits:
    """One fold's share of a model."""

    def __init__(self, model: Model, fold: int) -> None:
        parts = [part for part in model.parts if part.members[0][1].fold == fold]
        self._model, self._average = model, Average(parts, model.task)
        self._share = sum(share for part in parts for share, _ in part.members)

    def predict(self, frame: pd.DataFrame) -> Array:
        total, _ = self._average(with_derived(frame, self._model.derive))
        return apply_temperature(total / self._share, self._model.temperature)
