"""Absolute percentage error: absolute error, with each row weighted by one over its target."""

import numpy as np

from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.models.objectives.absolute import Absolute


class Percentage(Absolute):
    kind: str = "percentage"

    def sample_weight(self, target: Array) -> Array:
        return 1 / np.abs(target)

    def check(self, target: Array) -> None:
        if zeros := np.count_nonzero(target == 0):
            raise ValueError(f"the target is 0 in {zeros:,} rows, so it has no percent. Use mae.")

    def constant(self, truth: Targets, outputs: int) -> Array:
        weight = truth.weight * self.sample_weight(truth.target)
        return super().constant(truth.model_copy(update={"weight": weight}), outputs)


OBJECTIVE = Percentage
