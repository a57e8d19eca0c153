"""A study's inputs, as `normalize` hands them to `train`."""

from tabtrial.features.feature_set import Features
from tabtrial.normalizers import Step
from tabtrial.rows import Truth
from tabtrial.scoring.task import Task
from tabtrial.store import Array, Record


class Inputs(Record):
    """One feature set. Its rows go fold by fold: training rows, then validation rows."""

    name: str
    without: str | None
    fitted: list[Features]  # One for each fold.
    x: Array  # (rows, inputs), float32. A fold with fewer inputs is padded with zeros.


class Prepared(Record):
    task: Task
    normalize_target: list[Step]
    sizes: list[tuple[int, int]]  # Each fold's training and validation rows.
    truth: Truth  # In the order of `Inputs.x`.
    sets: list[Inputs]
