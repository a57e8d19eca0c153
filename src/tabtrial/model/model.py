"""A saved model: everything between raw rows and predictions."""

from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabtrial import store
from tabtrial.data.block import Block, block_of_frame
from tabtrial.data.columns import Columns, Spelling
from tabtrial.data.reading import Reading
from tabtrial.data.table import Schema, conform
from tabtrial.errors import Problem
from tabtrial.features.derive import with_derived
from tabtrial.features.feature_set import Features
from tabtrial.model.members import Member
from tabtrial.scoring.calibration import temper
from tabtrial.scoring.intervals import Residuals
from tabtrial.scoring.task import Task
from tabtrial.store import Array, Record

FORMAT = 2
_BLOCK_ROWS = 65_536


class Part(Record):
    """The fits that share one fitted feature set, each with its share of the prediction."""

    features: Features
    members: list[tuple[float, Member]]


class Model(Record):
    format: int = FORMAT  # First in every format, so that it is read without the rest.
    name: str
    task: Task
    table: Schema
    columns: list[str]  # Those of the table that it needs.
    derive: dict[str, str]
    parts: list[Part]
    temperature: float = 1.0
    residuals: Residuals | None = None
    refitted_on: int = 0  # The rows of its last training, if that came after the folds.

    def __repr__(self) -> str:
        kinds = Counter(member.predictor.kind for member in self.members)
        classes = f"one of {_some(self.task.classes)}" if self.task.classes else "a number"
        return (
            f"tabtrial model: {self.name}\n"
            f"  predicts {self.table.target}, {classes}\n"
            f"  from {len(self.columns):,} columns: {_some(self.columns)}\n"
            f"  as the average of {kinds.total():,} fits ({_some([*kinds])})"
        )

    __str__ = __repr__

    def save(self, folder: str | PathLike[str]) -> None:
        """For `tabtrial.load` and `tabtrial predict --model`."""
        store.save(Path(folder), self)

    @property
    def members(self) -> list[Member]:
        return [member for part in self.parts for _, member in part.members]

    @property
    def needs(self) -> list[str]:
        """The import paths that it needs to predict, beyond what tabtrial itself imports."""
        return sorted({path for member in self.members for path in member.predictor.needs})

    def predict(self, frame: Any, interval: float | None = None) -> pd.DataFrame:
        """A row for each row of `frame`: a pandas, Polars or Arrow table, or a dict for one row.

        The columns are `prediction`, then `probability_<class>` for each class or, with an
        `interval` such as 0.9, `lower` and `upper`.
        """
        block = conform(block_of_frame(frame), self.table, self.columns)
        typed, _ = self.read(block, Reading(), self.table.spelling)
        answers = self.present(self.predict_typed(typed), interval)
        return answers.set_axis(frame.index) if isinstance(frame, pd.DataFrame) else answers

    def read(
        self, block: Block, reading: Reading, earlier: Spelling
    ) -> tuple[pd.DataFrame, Spelling]:
        """A conformed block's needed columns, typed, and what it showed of the file's spelling."""
        columns = Columns(block, reading, earlier)
        typed = columns.frame({name: self.table.kinds[name] for name in self.columns})
        return typed, columns.spelling

    def predict_typed(self, frame: pd.DataFrame) -> Array:
        """(rows, 1) in the target's units, or (rows, classes) probabilities."""
        frame = with_derived(frame, self.derive)
        total = np.zeros((len(frame), self.task.outputs))
        for start in range(0, len(frame), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            total[rows] = average(self.parts, frame.iloc[rows], self.task)
        return temper(total, self.temperature)

    def present(
        self, predicted: Array, interval: float | None, as_written: bool = False
    ) -> pd.DataFrame:
        """`as_written` keeps labels as the text that the training file had."""
        columns: dict[str, Any] = {"prediction": predicted[:, 0]}
        if self.task.classes:
            columns["prediction"] = self._labels(as_written)[self.task.decide(predicted)]
            names = (f"probability_{label}" for label in self.task.classes)
            columns |= dict(zip(names, predicted.T, strict=True))
        if interval is not None:
            columns["lower"], columns["upper"] = self.bounds(predicted[:, 0], interval)
        return pd.DataFrame(columns)

    def bounds(self, predicted: Array, level: float) -> tuple[Array, Array]:
        if self.residuals is None:
            raise Problem("Intervals are for regression. For classes, use the probabilities.")
        lower, upper = self.residuals.bounds(predicted, level)
        if limits := [member.limits for member in self.members if member.limits]:
            lower, upper = np.clip([lower, upper], np.min(limits), np.max(limits))
        return lower, upper

    def _labels(self, as_written: bool) -> Array:
        text = np.array(self.task.classes, object)
        if as_written:
            return text
        if self.table.label_type == "boolean":
            return np.char.lower(text.astype(str)) == "true"
        return text.astype({"integer": int, "float": float}.get(self.table.label_type, object))


def _some(names: Sequence[str]) -> str:
    return ", ".join(name[:30] for name in names[:6]) + ", ..." * (len(names) > 6)


def average(parts: list[Part], frame: pd.DataFrame, task: Task) -> Array:
    total = np.zeros((len(frame), task.outputs))
    for part in parts:
        x = part.features.transform(frame)
        for share, member in part.members:
            total += share * member.predict(x, task)
    return total
