"""The `champion` section: how the model that ships is chosen, and how it decides."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from tabtrial.config.settings import BadSetting, Name, Positive, Settings, is_number, rule
from tabtrial.core.errors import suggest
from tabtrial.data.names import positions
from tabtrial.models.task import Task


def _is_threshold(value: Any) -> bool:
    return value == "f1" or (is_number(value) and 0 < value < 1)


Threshold = Annotated[float | str, rule(_is_threshold, "a probability between 0 and 1, or f1")]


class Champion(Settings):
    blend: Annotated[int, Field(ge=1, le=10)] = 4
    test_all: bool = False
    refit: bool | None = None  # By default, only in time.
    variant: Name | None = None
    costs: dict[Name, Positive] = {}
    threshold: Threshold | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.costs and self.threshold:
            raise ValueError("costs and threshold both decide the prediction. Remove one.")
        return self

    def deciding(self, task: Task) -> Task:
        """`task`, with the rule that turns its probabilities into a class."""
        if self.threshold and len(task.classes) != 2:
            raise BadSetting("champion.threshold", "it is for two classes. Remove it.")
        if self.costs and not task.classes:
            raise BadSetting("champion.costs", "they are for classes. Remove them.")
        costs, places = np.ones(len(task.classes)), positions(self.costs, task.classes)
        for (label, cost), place in zip(self.costs.items(), places, strict=True):
            if place < 0:
                message = f'unknown class "{label}". {suggest(label, task.classes)}'
                raise BadSetting("champion.costs", message)
            costs[place] = cost
        rule = {"costs": tuple(costs.tolist()) if self.costs else (), "threshold": self.threshold}
        return task.model_copy(update=rule)
