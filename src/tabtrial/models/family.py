"""What a family of models provides: its settings, its training and its predictor."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from tabtrial.config.settings import BadSetting, Count, Seed, Settings, is_number, rule
from tabtrial.core.errors import Problem, suggest
from tabtrial.core.store import Array, Record
from tabtrial.features.normalizers import Scaler, TargetChain
from tabtrial.models.fold_data import FitSpec, FoldData
from tabtrial.models.metrics import MetricName
from tabtrial.models.task import Task

Report = Callable[[float], None]  # Hears what share of the work is done.


class FamilySettings(Settings):
    model: str

    def reads(self, task: str | None) -> set[str]:
        """The settings that have an effect, given the others. Any further one is an error.

        `task` is None until the table has been read.
        """
        return set(type(self).model_fields) - (
            {"normalize_target"} if task == "classification" else set()
        )

    def in_effect(self, task: str | None) -> dict[str, Any]:
        read = self.reads(task)
        return {name: value for name, value in self if name in read and value not in (None, {})}

    @property
    def method(self) -> str:
        """What tells it from its neighbours in a grid."""
        return self.model

    @property
    def label(self) -> str:
        """The same, in a variant's name."""
        return self.method

    @property
    def free(self) -> set[str]:
        """The settings that rival optimizers may differ in. None, where there is no optimizer."""
        return set()

    @property
    def needs(self) -> tuple[str, ...]:
        """The import paths of what trains it."""
        return ()

    @property
    def note(self) -> str | None:
        """Something surprising, for the user to hear."""
        return None


def _is_rate(value: Any) -> bool:
    return value == "auto" or (is_number(value) and value > 0)


Rate = Annotated[float | str, rule(_is_rate, "a number above 0, or auto")]


class Seeded(FamilySettings):
    learning_rate: Rate | None = None
    normalize_target: TargetChain | None = None
    seeds: Annotated[int, Field(ge=1, le=1000)] = 1
    seed: Seed = 0


class EarlyStopping(Settings):
    patience: Count
    metric: MetricName | None = None


class Iterative(Seeded):
    early_stopping: EarlyStopping | None = None
    evaluate_every: Count | None = None

    def stop_metric(self, task: Task) -> str:
        return (self.early_stopping and self.early_stopping.metric) or task.metric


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


@dataclass(frozen=True)
class Learned:
    predictor: Predictor | None  # A search needs none...
    score: float = 0  # ...but only this, on the scored validation rows. NaN if it diverged.
    curve: Array = field(default_factory=lambda: np.empty((0, 3)))  # Length, and the two scores.
    length: int | None = None  # At which early stopping kept it.
    target: Scaler | None = None  # Undoes its outputs, if the pool's does not.


@dataclass(frozen=True)
class Size:
    """What is known of a job before its inputs are made."""

    task: Task
    inputs: int
    training_rows: int
    scored_rows: int
    is_weighted: bool


class Family:
    name: ClassVar[str] = ""  # In params.yaml. Empty if its models go by their import paths.
    Settings: ClassVar[type[FamilySettings]] = FamilySettings
    Predictor: ClassVar[type[Predictor]]
    unit: ClassVar[str] = ""  # What its curves count.
    baseline: ClassVar[str | None] = None  # How findings name it, if champions are set beside it.
    learns: ClassVar[bool] = True  # From the columns.

    def claim(self, model: str) -> int:
        """How surely the setting `model` means this family. 0 if it does not."""
        return int(bool(model) and model == self.name)

    def fit(
        self, settings: Any, data: FoldData, fits: Sequence[FitSpec], report: Report
    ) -> list[Learned]:
        return [self.fit_one(settings, data, fit, report) for fit in fits]

    def fit_one(self, settings: Any, data: FoldData, fit: FitSpec, report: Report) -> Learned:
        raise NotImplementedError

    def together(self, settings: Any, data: FoldData) -> int:
        """How many fits it takes at once."""
        return 1

    def program(self, settings: Any, data: FoldData) -> Hashable:
        """Jobs for which this is equal mostly share what they compile."""
        return str(settings.model)

    def verify(self, settings: Any) -> None:
        """Import what the settings name. Raise `BadSetting`, with a key among them."""

    def check(self, settings: Any, size: Size) -> int:
        """Raise `BadSetting` if they do not suit the table. Gives the weights that a fit keeps."""
        if isinstance(settings, Iterative):
            size.task.require(settings.stop_metric(size.task), "early_stopping.metric")
        return 0


def bad_argument(owner: str, name: str, known: Sequence[str]) -> BadSetting:
    remedy = suggest(name, known) if known else "It takes none."
    return BadSetting(f"settings.{name}", f'{owner} has no "{name}". {remedy}')
