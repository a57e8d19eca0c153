"""What a family trains on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tabtrial.core.limits import SCORED_TRAINING_ROWS, SCORED_VALIDATION_ROWS
from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.features.normalizers import Scaler
from tabtrial.models.member import Member, from_outputs
from tabtrial.models.objective import Objective
from tabtrial.models.predictor import Predictor
from tabtrial.models.task import Task

if TYPE_CHECKING:  # Checking the settings needs a family, and none of pandas.
    from tabtrial.features.transformer import FeatureName


@dataclass(frozen=True)
class FitSpec:
    """Which fit to make."""

    rate: float | None
    seed: int
    fold: int
    search: bool = False  # A search draws from other streams, so the final seeds are fresh.
    length: int | None = None  # Stop here, in place of early stopping.

    def random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.fold, self.search, purpose])

    @property
    def state(self) -> int:
        """A seed for another library."""
        return int(self.random(0).integers(2**31))


@dataclass(frozen=True)
class FoldData:
    """One feature set's rows, fold after fold, as a family trains on them for one objective."""

    task: Task  # Its metric is a built-in one.
    objective: Objective
    x: Array  # (rows, inputs)
    y: Array  # (rows,): the scaled target.
    weight: Array  # (rows,): of each row's loss.
    truth: Targets  # What a fit is followed by. With an exposure, it holds rates.
    numbers: int  # How many of the first inputs are normalized numbers.
    train: list[slice]  # For each fold.
    validation: list[slice]
    targets: list[Scaler]
    names: list[list[FeatureName]] = field(default_factory=list)
    monotone: list[Array] = field(default_factory=list)  # From `Monotone.on_inputs`, if asked for.
    cache: dict[Any, Any] = field(default_factory=dict)  # What a process derives from it once.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": {}}

    def scored(self, fold: int) -> tuple[Array, Array]:
        """The training and validation rows on which a fit is followed."""
        return (
            evenly_spaced(self.train[fold], SCORED_TRAINING_ROWS),
            evenly_spaced(self.validation[fold], SCORED_VALIDATION_ROWS),
        )

    def wants_checkpoints(self, spec: FitSpec) -> bool:
        """Whether other folds will choose where this fit stops, if it stops early."""
        return len(self.train) > 1 and not (spec.search or spec.length)

    def member(self, predictor: Predictor, fold: int) -> Member:
        target, kind = self.targets[fold], self.objective.kind
        return Member(predictor=predictor, target=target, fold=fold, objective=kind)

    def score(self, outputs: Array, rows: Array, fold: int, metric: str | None = None) -> float:
        """Of a fit's (rows, outputs), while it trains."""
        [predicted] = from_outputs([self.targets[fold]], self.objective)(outputs[None])
        return self.task.score(self.truth.take(rows), predicted, metric)

    def weights(self, rows: slice) -> Array | None:
        """For a library's `sample_weight`."""
        return self.weight[rows] if self.is_weighted else None

    def constrained(self, fold: int) -> tuple[Array, list[int]]:
        """For trees: the training inputs, with those zeroed that must have no effect, and the sign
        that each one's effect must have on the scaled target."""
        x = self.x[self.train[fold]]
        if not self.monotone:
            return x, []
        signs = self.monotone[fold] * self.targets[fold].direction
        return x * ~np.isnan(signs), np.nan_to_num(signs).astype(int).tolist()

    @property
    def training_rows(self) -> int:
        return max(rows.stop - rows.start for rows in self.train)

    @cached_property
    def is_weighted(self) -> bool:
        return bool((self.weight != 1).any())

    @cached_property
    def target_range(self) -> float:
        return float(np.ptp(self.truth.target))


def evenly_spaced(rows: slice, most: int) -> Array:
    count = min(rows.stop - rows.start, most)
    return np.linspace(rows.start, rows.stop - 1, count).round().astype(int)
