"""Rows travel whole: nothing passes a bare target, weight or group beside them."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field

from tabtrial.core.store import Array, Record


class Targets(Record):
    """All that scoring needs to know of some rows. Each field is (rows,)."""

    target: Array  # The number, or the class's position as a float (-1 for an unknown class).
    weight: Array
    unit: Array  # Rows of one group, or copies of one row, share a unit.
    time: Array | None = None  # A rank: equal times share one.
    exposure: Array | None = None  # The target is then a total over this much of it.
    original: Array | None = None  # Copies share one, where the split lets them fall apart.

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: Array | slice) -> Self:
        return self.model_copy(update=self._taken(rows))

    @staticmethod
    def joined(parts: Sequence[Targets]) -> Targets:
        fields = (name for name in Targets.model_fields if getattr(parts[0], name) is not None)
        return Targets(**{n: np.concatenate([getattr(p, n) for p in parts]) for n in fields})

    def mean(self, values: Array) -> Any:
        """The weighted mean of (rows,) or (rows, k) values."""
        return np.average(values, 0, self.weight) if self.is_weighted else values.mean(axis=0)

    def as_rates(self, degree: float = 1) -> Self:
        """For each unit of exposure. A loss of this `degree` then weighs rows as on totals."""
        if self.exposure is None:
            return self
        weight = self.weight * self.exposure**degree
        rates = {"target": self.target / self.exposure, "weight": weight / weight.mean()}
        return self.model_copy(update=rates | {"exposure": None})

    def totals(self, rates: Array) -> Array:
        """From (rows, outputs) predictions for a unit of exposure."""
        return rates if self.exposure is None else rates * self.exposure[:, None]

    @property
    def source(self) -> Array:
        """Whose rows they are. A model stores nothing that only one source holds."""
        return self.unit if self.original is None else self.original

    @property
    def is_weighted(self) -> bool:
        return bool((self.weight != 1).any())

    @property
    def truth(self) -> Targets:
        return Targets(**{name: getattr(self, name) for name in Targets.model_fields})

    def _taken(self, rows: Array | slice) -> dict[str, Any]:
        fields = ((name, getattr(self, name)) for name in Targets.model_fields)
        return {name: values[rows] for name, values in fields if values is not None}


class Rows(Targets):
    frame: Any = Field(exclude=True)  # A DataFrame of typed columns.

    def with_frame(self, frame: Any) -> Self:
        return self.model_copy(update={"frame": frame})

    def _taken(self, rows: Array | slice) -> dict[str, Any]:
        return super()._taken(rows) | {"frame": self.frame.iloc[rows]}


def independent(target: Array) -> Targets:
    """Rows that count equally, and have nothing to do with each other."""
    return Targets(target=target, weight=np.ones(len(target)), unit=np.arange(len(target)))


class Blocks(Record):
    """What counts as one independent observation among some rows."""

    number: Array  # (rows,), from 0.
    weight: Array | None = None
    ordered: bool = False  # Then they follow each other in time, and neighbours may be alike.
    noun: str = "rows"  # What one would need more of, to be surer.

    @property
    def count(self) -> int:
        return int(self.number.max(initial=-1)) + 1
