"""One fit as a member of a model, and the one way from its inputs to its predictions."""

from collections.abc import Callable, Hashable, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo

from tabtrial.config.settings import one_of, require_known
from tabtrial.core.store import Array, Record
from tabtrial.features.normalizers import Scaler, scaling
from tabtrial.models.families import predictors
from tabtrial.models.objective import Objective
from tabtrial.models.objectives import all_objectives, parse_objective
from tabtrial.models.predictor import Predictor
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
    objective: Annotated[str, one_of("objective", *all_objectives())] | None = None  # Its link.
    span: tuple[float, float] | None = None  # The least and the greatest number that it trained on.
    keeps_sign: bool = True  # If they were all on one side of 0, so are its predictions.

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

    @property
    def shape(self) -> Hashable:
        """Members for which this is equal can be `Stacked`."""
        finish = self.objective, self.target.formula, self.span is None
        return self.predictor.kind, self.predictor.shape, finish


class Stacked:
    """One member in validation, or many in a model. Predictions are (members, rows, outputs)."""

    def __init__(self, members: Sequence[Member], task: Task) -> None:
        own = [member.predictor for member in members]
        self._outputs, self._width = own[0].together(own), own[0].width
        objective = parse_objective(members[0].objective or task.usual_objective)
        self._finish = from_outputs([member.target for member in members], objective)
        ends = [(*m.span, *m.limits) for m in members if m.span and m.limits]
        self._ends = np.array(ends).T[..., None, None] if ends else None

    def predict_unclipped(self, inputs: Sequence[Array]) -> Array:
        """From each member's (inputs, rows). Another fold may have had more inputs."""
        width = self._width
        padded = [
            x if len(x) == width else np.pad(x, [(0, width - len(x)), (0, 0)]) for x in inputs
        ]
        with np.errstate(all="ignore"):  # Wild inputs or weights overflow, and the result shows it.
            return self._finish(self._outputs(padded))

    def clip(self, predicted: Array) -> Array:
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


def from_outputs(targets: Sequence[Scaler], objective: Objective) -> Callable[[Array], Array]:
    """A function from (fits, rows, outputs) to the target's own units, or to probabilities."""
    unscale, has_classes = scaling(targets, inverse=True), objective.task == "classification"

    def finish(outputs: Array) -> Array:
        predicted = objective.predict(np, outputs.astype(float))
        return predicted if has_classes else unscale(predicted[..., 0])[..., None]

    return finish
