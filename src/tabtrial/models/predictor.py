"""What one fit leaves: a function from inputs to outputs, as numbers and arrays."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Self

import numpy as np

from tabtrial.core.errors import Problem
from tabtrial.core.store import Array, Record


class Predictor(Record):
    """One fit's result. It is saved as it stands, so it holds only numbers, text and arrays."""

    kind: str
    witness: Array | None = None  # With foreign code: its `trial_outputs`, when trained.

    @property
    def width(self) -> int:
        """How many inputs it takes."""
        raise NotImplementedError

    def outputs(self, x: Array) -> Array:
        """(inputs, rows) -> (rows, outputs): the scaled target, or the classes' log-odds."""
        raise NotImplementedError

    @property
    def shape(self) -> Hashable:
        """Predictors of one kind and shape can be run `together`."""
        return self.width

    @classmethod
    def together(cls, predictors: Sequence[Self]) -> Callable[[Sequence[Array]], Array]:
        """From the inputs of each to all their outputs, as (predictors, rows, outputs)."""
        return lambda inputs: np.stack(
            [p.outputs(x) for p, x in zip(predictors, inputs, strict=True)]
        )

    @property
    def needs(self) -> tuple[str, ...]:
        """The packages that it imports to predict."""
        return ()

    def foreign_code(self) -> set[str]:
        """What it would run beyond tabtrial and well-known libraries. Finding out runs none."""
        return set()

    def trial_outputs(self) -> Array:
        """For some fixed inputs."""
        return self.outputs(np.random.default_rng(0).random((self.width, 8), np.float32))

    def witnessed(self) -> Self:
        """Able to tell, later, whether its foreign code still does what it did."""
        with suppress(Problem):  # It may refuse made-up inputs.
            if self.foreign_code() and np.array_equal(
                said := self.trial_outputs(), self.trial_outputs()
            ):
                return self.model_copy(update={"witness": said})
        return self

    def has_changed(self) -> bool:
        if self.witness is None:
            return False
        return not np.allclose(self.trial_outputs(), self.witness, rtol=1e-3, atol=1e-4)
