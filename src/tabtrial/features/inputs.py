"""A study's feature sets: as `normalize` saves them, and as inputs to train on."""

from dataclasses import dataclass

from tabtrial.core.rows import Targets
from tabtrial.core.store import Array, Record
from tabtrial.features.encoding import Features
from tabtrial.features.normalizers import Step
from tabtrial.models.task import Task


class FittedSet(Record):
    """One feature set, for each fold. Most inputs are quicker to make again than to store."""

    name: str
    without: str | None
    derive: dict[str, str]
    fitted: list[Features]
    # By encoder's place: the training rows' inputs that come from other rows' targets.
    own: list[dict[int, Array]]


class Normalized(Record):
    task: Task
    normalize_target: list[Step]
    sets: list[FittedSet]


@dataclass(frozen=True)
class Inputs:
    """One feature set. Its rows go fold by fold: training rows, then validation rows."""

    name: str
    without: str | None
    fitted: list[Features]  # One for each fold.
    x: Array  # (rows, inputs), float32. A fold with fewer inputs is padded with zeros.


@dataclass(frozen=True)
class Prepared:
    task: Task
    normalize_target: list[Step]
    sizes: list[tuple[int, int]]  # Each fold's training and validation rows.
    truth: Targets  # In the order of `Inputs.x`.
    sets: list[Inputs]
