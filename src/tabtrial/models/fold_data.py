"""What a family trains on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tabtrial.config.features import NormalizerStep
from tabtrial.core.limits import SCORED_TRAINING_ROWS, SCORED_VALIDATION_ROWS
from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.features.normalizers import AUTO_TARGET, Scaler, fit_scaler
from tabtrial.models.member import Member, from_outputs
from tabtrial.models.predictor import Predictor
from tabtrial.models.task import Task

if TYPE_CHECKING:  # Checking the settings needs a family, and none of pandas.
    from tabtrial.features.feature_set import Features
    from tabtrial.split.sets import DevSet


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
    """One feature set's rows, fold after fold, with the target scaled for training."""

    task: Task
    x: Array  # (rows, inputs)
    y: Array  # (rows,)
    truth: Targets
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
            evenly_spaced(self.train[fold], SCORED_TRAINING_ROWS),
            evenly_spaced(self.validation[fold], SCORED_VALIDATION_ROWS),
        )

    def member(self, predictor: Predictor, fold: int) -> Member:
        return Member(predictor=predictor, target=self.targets[fold], fold=fold)

    def score(self, outputs: Array, rows: Array, fold: int, metric: str | None = None) -> float:
        """Of a fit's (rows, outputs), while it trains."""
        [predicted] = from_outputs([self.targets[fold]], self.task)(outputs[None])
        return self.task.score(self.truth.take(rows), predicted, metric)

    def weights(self, rows: slice) -> Array | None:
        """For a library's `sample_weight`."""
        return self.truth.weight[rows] if self.is_weighted else None

    @property
    def training_rows(self) -> int:
        return max(rows.stop - rows.start for rows in self.train)

    @cached_property
    def is_weighted(self) -> bool:
        return self.truth.is_weighted

    @cached_property
    def target_range(self) -> float:
        return float(np.ptp(self.truth.target))


def fold_data(
    task: Task, dev: DevSet, fitted: list[Features], x: Array, chain: list[NormalizerStep]
) -> FoldData:
    """`x` are the inputs that `fitted` gave, and `chain` normalizes the target."""
    truth = dev.rows.truth.take(dev.folds.stacked)
    train, validation, targets = [], [], []
    y, start = truth.target.astype(np.float32), 0
    for fold in dev.folds.folds:
        middle = start + len(fold.train)
        end = middle + len(fold.validation)
        target = fit_scaler([] if task.classes else chain, truth.target[start:middle], AUTO_TARGET)
        y[start:end] = target.transform(truth.target[start:end])
        train.append(slice(start, middle))
        validation.append(slice(middle, end))
        targets.append(target)
        start = end
    numbers = min(len(features.numbers) for features in fitted)
    return FoldData(task, x, y, truth, numbers, train, validation, targets)


def evenly_spaced(rows: slice, most: int) -> Array:
    count = min(rows.stop - rows.start, most)
    return np.linspace(rows.start, rows.stop - 1, count).round().astype(int)
