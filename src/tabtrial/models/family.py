"""What a family of models provides: its settings, its training and its predictor."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny

from tabtrial.config.features import Chain
from tabtrial.config.settings import BadSetting, Count, Seed, Settings, is_number, rule
from tabtrial.core.errors import suggest
from tabtrial.core.store import Array
from tabtrial.features.normalizers import check_target_chain
from tabtrial.models.fold_data import FitSpec, FoldData
from tabtrial.models.member import Member
from tabtrial.models.objective import Objective
from tabtrial.models.objectives import all_objectives, parse_objective
from tabtrial.models.predictor import Predictor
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
    return value in ("auto", "climb") or (is_number(value) and value > 0)


Rate = Annotated[float | str, rule(_is_rate, "a number above 0, auto or climb")]


class Seeded(FamilySettings):
    learning_rate: Rate | None = None
    normalize_target: Annotated[Chain, AfterValidator(check_target_chain)] | None = None
    seeds: Annotated[int, Field(ge=1, le=1000)] = 1
    seed: Seed = 0


class EarlyStopping(Settings):
    patience: Count
    metric: str | None = None


class Iterative(Seeded):
    loss: Annotated[SerializeAsAny[Objective], BeforeValidator(parse_objective)] | None = None
    early_stopping: EarlyStopping | None = None
    evaluate_every: Count | None = None

    def stop_metric(self, task: Task) -> str:
        return (self.early_stopping and self.early_stopping.metric) or task.built_in.metric


@dataclass(frozen=True)
class Checkpoints:
    """The lengths at which an early-stopped fit could have stopped."""

    losses: dict[int, float]  # By length: the stopping metric on its fold, signed as a loss.
    predictor_at: Callable[[int], Predictor]


@dataclass(frozen=True)
class Fit:
    """One training of a variant, on one fold with one seed."""

    member: Member | None  # None if it diverged. A rate search needs none either...
    score: float = 0  # ...but only this, on the scored validation rows. NaN if it diverged.
    curve: Array = field(default_factory=lambda: np.empty((0, 3)))  # Length, and the two scores.
    length: int | None = None  # At which early stopping kept it.
    checkpoints: Checkpoints | None = None  # If `FoldData.wants_checkpoints`.
    # `run_job` adds these.
    predicted: Array = field(default_factory=lambda: np.empty((0, 1)))  # For all validation rows.
    seconds: float = 0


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
    takes_any_objective: ClassVar[bool] = False  # Otherwise it minimizes the task's usual one.

    def claim(self, model: str) -> int:
        """How surely the setting `model` means this family. 0 if it does not."""
        return int(bool(model) and model == self.name)

    def fit(
        self, settings: Any, data: FoldData, specs: Sequence[FitSpec], report: Report
    ) -> list[Fit]:
        return [self.fit_one(settings, data, spec, report) for spec in specs]

    def fit_one(self, settings: Any, data: FoldData, spec: FitSpec, report: Report) -> Fit:
        raise NotImplementedError

    def together(self, settings: Any, data: FoldData) -> int:
        """How many fits it takes at once."""
        return 1

    def program(self, settings: Any, data: FoldData) -> Hashable:
        """Jobs for which this is equal mostly share what they compile."""
        return str(settings.model)

    def can_be_monotone(self, settings: Any) -> bool:
        """Whether its fits keep to `FoldData.monotone`, at any value."""
        return False

    def verify(self, settings: Any) -> None:
        """Import what the settings name. Raise `BadSetting`, with a key among them."""

    def check(self, settings: Any, size: Size) -> int:
        """Raise `BadSetting` if they do not suit the table. Gives the weights that a fit keeps."""
        if isinstance(settings, Iterative):
            size.task.require(settings.stop_metric(size.task), "early_stopping.metric")
            if settings.loss and settings.loss.task != (kind := size.task.kind):
                suited = [name for name, one in all_objectives().items() if one.task == kind]
                message = f"{settings.loss.kind} is not for {kind}. Use {' or '.join(suited)}."
                raise BadSetting("loss", message)
        return 0


def bad_argument(owner: str, name: str, known: Sequence[str]) -> BadSetting:
    remedy = suggest(name, known) if known else "It takes none."
    return BadSetting(f"settings.{name}", f'{owner} has no "{name}". {remedy}')
