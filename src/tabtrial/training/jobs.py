"""The unit of work: a few fits of one recipe on one pool of rows. It runs here or on a worker."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tabtrial.features.prepare import Inputs, Prepared
from tabtrial.limits import SCORED_TRAINING_ROWS, SCORED_VALIDATION_ROWS
from tabtrial.model.forward import Architecture
from tabtrial.model.members import Member
from tabtrial.normalizers import AUTO_TARGET, Scaler, Step, fit_scaler
from tabtrial.params.recipe import Recipe
from tabtrial.scoring.metrics import Task
from tabtrial.store import Array

_STACK_WIDTH = 5
_STACKED_PRODUCTS = 400_000  # Multiplications in a step; above this, stacking gains nothing.


@dataclass(frozen=True)
class Pool:
    """One feature set's rows, fold after fold, with the target scaled for training."""

    task: Task
    x: Array  # (rows, inputs)
    y: Array  # (rows,)
    truth: Array
    numbers: int  # How many of the first inputs are normalized numbers.
    train: list[slice]  # For each fold.
    validation: list[slice]
    targets: list[Scaler]
    cache: dict[Any, Any] = field(default_factory=dict)  # What a process derives from it once.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": {}}

    def scored(self, fold: int) -> tuple[Array, Array]:
        """The training and validation rows on which a fit is followed."""
        return (
            spaced(self.train[fold], SCORED_TRAINING_ROWS),
            spaced(self.validation[fold], SCORED_VALIDATION_ROWS),
        )

    def architecture(self, recipe: Recipe) -> Architecture:
        sigmoid = self.task.outputs == 2 and recipe.output == "sigmoid"
        return Architecture(
            inputs=self.x.shape[1],
            hidden=tuple(recipe.hidden),
            outputs=1 if sigmoid else self.task.outputs,
            activation=recipe.activation,
            embedded=self.numbers if recipe.embedding else 0,
            bins=recipe.embedding,
        )

    def shape(self, recipe: Recipe) -> Hashable:
        """Jobs for which this is equal mostly share a compiled program."""
        return recipe.method, self.architecture(recipe), self.batch_size(recipe), recipe.dropout > 0

    def batch_size(self, recipe: Recipe) -> int:
        return min(recipe.batch_size, self.training_rows)

    @property
    def training_rows(self) -> int:
        return max(rows.stop - rows.start for rows in self.train)

    @cached_property
    def target_range(self) -> float:
        return float(np.ptp(self.truth))

    def stack_width(self, recipe: Recipe) -> int:
        """Fixed for a shape, because a fit's last bits depend on the width of its stack."""
        products = sum(self.architecture(recipe).sizes) * self.batch_size(recipe)
        return _STACK_WIDTH if recipe.model == "network" and products < _STACKED_PRODUCTS else 1


def make_pool(prepared: Prepared, inputs: Inputs, chain: list[Step]) -> Pool:
    train, validation, targets = [], [], []
    y, start = prepared.truth.astype(np.float32), 0
    for training_rows, validation_rows in prepared.sizes:
        middle, end = start + training_rows, start + training_rows + validation_rows
        steps = [] if prepared.task.classes else chain
        target = fit_scaler(steps, prepared.truth[start:middle], AUTO_TARGET)
        y[start:end] = target.apply(prepared.truth[start:end])
        train.append(slice(start, middle))
        validation.append(slice(middle, end))
        targets.append(target)
        start = end
    numbers = min(len(features.numbers) for features in inputs.fitted)
    return Pool(prepared.task, inputs.x, y, prepared.truth, numbers, train, validation, targets)


def spaced(rows: slice, most: int) -> Array:
    return (
        np.linspace(rows.start, rows.stop - 1, min(rows.stop - rows.start, most))
        .round()
        .astype(int)
    )


@dataclass(frozen=True)
class Fit:
    rate: float
    seed: int
    fold: int
    search: bool = False  # A search draws from other streams, so the final seeds are fresh.

    def random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.fold, self.search, purpose])


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    fits: tuple[Fit, ...]


def make_jobs(recipe: Recipe, pool: Pool, fits: list[Fit]) -> list[Job]:
    width = pool.stack_width(recipe)
    return [Job(recipe, tuple(fits[i : i + width])) for i in range(0, len(fits), width)]


@dataclass(frozen=True)
class Outcome:
    member: Member
    score: float  # On the scored validation rows; NaN if it diverged.
    curve: Array  # (evaluations, 3): the step, and the training and validation scores.
    predicted: Array | None = None  # On all the fold's validation rows. A search needs none.
    seconds: float = 0.0
