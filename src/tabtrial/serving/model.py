"""A saved model: everything between raw rows and predictions."""

import warnings
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from tabtrial.config.data import Reading
from tabtrial.core.errors import Problem, UnlikeTraining
from tabtrial.core.store import Array, Record
from tabtrial.data.block import Block
from tabtrial.data.columns import Columns
from tabtrial.data.conventions import Conventions
from tabtrial.data.frames import FrameReader
from tabtrial.data.table import Schema
from tabtrial.features.derive import with_derived
from tabtrial.models.ensemble import Ensemble, Part
from tabtrial.models.member import Member
from tabtrial.models.task import Task
from tabtrial.serving.answers import PredictOptions, answer
from tabtrial.serving.drift import DriftMonitor, TableProfile
from tabtrial.serving.profile import ColumnProfile
from tabtrial.serving.uncertainty import ConformalResiduals, apply_temperature

FORMAT = 3
TESTED = "tested.json"


class ReferenceScores(Record):
    """What was expected of a model when it was trained."""

    rows: str  # On which, such as "4,128 test rows".
    scores: dict[str, float]
    interval: tuple[float, float] | None = None  # Of the first score.
    coverage: float | None = None


class Roles(Record):
    """The columns that are more than inputs."""

    position: list[str] = []
    weight: str | None = None
    group: str | None = None
    time: list[str] = []
    clusters: list[str] = []
    monotone: dict[str, int] = {}  # 1 if the prediction never falls as the column rises; or -1.


class Model(Record):
    format: int = FORMAT  # First in every format, so that it is read without the rest.
    name: str
    task: Task
    table: Schema
    columns: list[str]  # Those of the table that it needs.
    derive: dict[str, str]
    parts: list[Part]
    temperature: float = 1.0
    quantile_shift: tuple[float, float] | None = None  # A factor and an offset.
    residuals: ConformalResiduals | None = None
    refitted_on: int = 0  # The rows of its last training, if that came after the folds.
    roles: Roles = Roles()
    profile: dict[str, ColumnProfile] = {}
    validated: ReferenceScores | None = None
    # In a file of its own, so that no test row has a part in the model's bytes.
    tested: ReferenceScores | None = Field(default=None, exclude=True)

    def predict(
        self,
        frame: Any,
        interval: float | None = None,
        *,
        threshold: float | None = None,
        explain: bool = False,
    ) -> pd.DataFrame:
        """A row for each row of `frame`: a pandas, Polars or Arrow table, or a dict for one row.

        The columns are `prediction`, then `probability_<class>` for each class or, with an
        `interval` such as 0.9, `lower` and `upper`. `explain` adds `base` and each column's
        `contribution_<column>`. `threshold` overrules the model's own, for two classes.
        """
        monitor = DriftMonitor(self.table_profile)
        answers = answer(
            self, self._reader(frame), PredictOptions(interval, threshold, explain), monitor
        )
        if remarks := monitor.remarks():
            warnings.warn(" ".join(remarks), UnlikeTraining, stacklevel=2)
        return answers.set_axis(frame.index) if isinstance(frame, pd.DataFrame) else answers

    def save(self, folder: str | PathLike[str]) -> None:
        """For `tabtrial.load` and `tabtrial predict --model`."""
        super().save(Path(folder))
        Path(folder, TESTED).unlink(missing_ok=True)
        if self.tested:
            Path(folder, TESTED).write_text(self.tested.model_dump_json(), "utf-8")

    def __repr__(self) -> str:
        kinds = Counter(member.predictor.kind for member in self.members)
        classes = f"one of {_some(self.task.classes)}" if self.task.classes else "a number"
        return (
            f"tabtrial model: {self.name}\n"
            f"  predicts {self.table.target}, {classes}\n"
            f"  from {len(self.columns):,} columns: {_some(self.columns)}\n"
            f"  as the average of {kinds.total():,} fits ({_some(kinds)})"
        )

    __str__ = __repr__

    @property
    def members(self) -> list[Member]:
        return [member for part in self.parts for _, member in part.members]

    @property
    def needs(self) -> list[str]:
        """The import paths that it needs to predict, beyond what tabtrial itself imports."""
        return sorted({path for member in self.members for path in member.predictor.needs})

    @property
    def kinds(self) -> dict[str, str]:
        return {name: self.table.kinds[name] for name in self.columns}

    @cached_property
    def table_profile(self) -> TableProfile:
        return TableProfile(self.profile)

    def reading(self, given: Reading) -> Reading:
        """For a file of new rows, which may mark missing values as the training file did."""
        return given.model_copy(update={"missing": [*given.missing, *self.table.spelling.missing]})

    def read(self, block: Block, reading: Reading, conventions: Conventions) -> pd.DataFrame:
        """A conformed block's needed columns, typed."""
        columns = Columns(block, reading, self.table.spelling, conventions=conventions)
        return columns.frame(self.kinds)

    def predict_typed(self, frame: pd.DataFrame, monitor: DriftMonitor | None = None) -> Array:
        """(rows, 1) in the target's units, or (rows, classes) probabilities."""
        total, bounded = self._ensemble.predict(with_derived(frame, self.derive))
        if monitor:
            monitor.see(frame, bounded)
        return self._bound(self.calibrated(total))

    def calibrated(self, predicted: Array) -> Array:
        """From the ensemble's own predictions."""
        if self.quantile_shift:
            factor, offset = self.quantile_shift
            return predicted * factor + offset
        return apply_temperature(predicted, self.temperature)

    def bounds(self, predicted: Array, level: float) -> tuple[Array, Array]:
        if self.residuals is None:
            raise Problem("Intervals are for regression. For classes, use the probabilities.")
        lower, upper = map(self._bound, self.residuals.bounds(predicted, level))
        return lower, upper

    def _bound(self, values: Array) -> Array:
        return np.clip(values, *self._limits)

    @cached_property
    def _limits(self) -> tuple[float, float]:
        ends = [end for member in self.members for end in member.limits or ()]
        if self.task.exposure:  # The members' limits are those of rates.
            return 0, np.inf
        return min(ends, default=-np.inf), max(ends, default=np.inf)

    @cached_property
    def _ensemble(self) -> Ensemble:
        return Ensemble(self.parts, self.task)

    @cached_property
    def _reader(self) -> FrameReader:
        return FrameReader(self.table, self.kinds)


def _some(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(name[:30] for name in names[:6]) + ", ..." * (len(names) > 6)
