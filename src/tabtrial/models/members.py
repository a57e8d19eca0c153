"""The result of one fit, as it predicts from a feature set's inputs."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo

from tabtrial.config.settings import require_known
from tabtrial.core.store import Array, Record
from tabtrial.features.normalizers import Scaler
from tabtrial.models.family import Predictor
from tabtrial.models.outputs import finish
from tabtrial.models.table import predictors
from tabtrial.models.task import Task


def _of_its_kind(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(given, dict):
        return given
    kind = predictors()[require_known(given["kind"], "predictor", predictors())]
    return kind.model_validate(given, context=info.context)


class Member(Record):
    predictor: Annotated[SerializeAsAny[Predictor], BeforeValidator(_of_its_kind)]
    target: Scaler
    fold: int
    span: tuple[float, float] | None = None  # The least and the greatest number that it trained on.
    keeps_sign: bool = True  # If they were all on one side of 0, so are its predictions.

    def unbounded(self, x: Array, task: Task) -> Array:
        """(inputs, rows) -> (rows, 1) in the target's units, or (rows, classes)."""
        with np.errstate(all="ignore"):  # Wild inputs or weights overflow, and the result shows it.
            outputs = self.predictor.outputs(widened(x, self.predictor.width))
            return finish(outputs, self.target, task)

    def bound(self, predicted: Array) -> Array:
        return Bounds([self]).hold(predicted[None])[0]

    @property
    def limits(self) -> tuple[float, float] | None:
        """The span, widened by its own width on each side to leave room for a trend."""
        if self.span is None:
            return None
        least, most = self.span
        low, high = 2 * least - most, 2 * most - least
        if not self.keeps_sign:
            return low, high
        return max(low, 0) if least >= 0 else low, min(high, 0) if most <= 0 else high


class Bounds:
    """For the predictions of some members, as (members, rows, outputs)."""

    def __init__(self, members: Sequence[Member]) -> None:
        ends = [(*m.span, *m.limits) for m in members if m.span and m.limits]
        self._ends = np.array(ends).T[..., None, None] if ends else None

    def hold(self, predicted: Array) -> Array:
        """An overflow says nothing, so it becomes the middle of what is possible."""
        if self._ends is None:
            return np.nan_to_num(predicted, nan=1 / predicted.shape[-1])
        _, _, low, high = self._ends
        return np.where(np.isnan(predicted), (low + high) / 2, np.clip(predicted, low, high))

    def are_wild(self, predicted: Array) -> Array:
        """(members, rows): which lie far off, and not just across 0."""
        if self._ends is None:
            return np.isnan(predicted[..., 0])
        least, most, _, _ = self._ends
        return ~(np.abs(predicted - (least + most) / 2) <= 1.5 * (most - least))[..., 0]


def widened(x: Array, inputs: int) -> Array:
    """Another fold may have had more inputs."""
    return x if len(x) == inputs else np.pad(x, [(0, inputs - len(x)), (0, 0)])
