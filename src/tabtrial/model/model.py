"""A saved model: everything between raw rows and predictions."""

from typing import Any

import numpy as np
import pandas as pd

from tabtrial.data.block import Block, block_of_frame
from tabtrial.data.columns import Columns, Spelling
from tabtrial.data.reading import Reading
from tabtrial.data.table import Schema, conform
from tabtrial.errors import Problem
from tabtrial.features.derive import with_derived
from tabtrial.features.feature_set import Features
from tabtrial.model.members import Member
from tabtrial.scoring.calibration import Residuals, temper
from tabtrial.scoring.metrics import Task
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

    def predict(self, frame: pd.DataFrame, interval: float | None = None) -> pd.DataFrame:
        """A row for each row of `frame`, under the same index.

        The columns are `prediction`, then `probability_<class>` for each class or, with an
        `interval` such as 0.9, `lower` and `upper`.
        """
        frame = pd.DataFrame(frame)
        block = conform(block_of_frame(frame), self.table, self.columns)
        typed, _ = self.read(block, Reading(), self.table.spelling)
        return self.present(self.predict_typed(typed), interval).set_axis(frame.index)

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
            columns["prediction"] = self._labels(as_written)[predicted.argmax(axis=1)]
            names = (f"probability_{label}" for label in self.task.classes)
            columns |= dict(zip(names, predicted.T, strict=True))
        if interval is not None:
            if self.residuals is None:
                raise Problem("Intervals are for regression. For classes, use the probabilities.")
            columns["lower"], columns["upper"] = self.residuals.bounds(predicted[:, 0], interval)
        return pd.DataFrame(columns)

    def _labels(self, as_written: bool) -> Array:
        text = np.array(self.task.classes, object)
        if as_written:
            return text
        if self.table.label_type == "boolean":
            return np.char.lower(text.astype(str)) == "true"
        return text.astype({"integer": int, "float": float}.get(self.table.label_type, object))


def average(parts: list[Part], frame: pd.DataFrame, task: Task) -> Array:
    total = np.zeros((len(frame), task.outputs))
    for part in parts:
        x = part.features.transform(frame)
        for share, member in part.members:
            total += share * member.predict(x, task)
    return total
