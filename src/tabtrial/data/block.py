"""Rows as a file holds them, before their columns are given kinds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from tabtrial.data.layout import Row, distinct
from tabtrial.errors import Problem
from tabtrial.store import Array


@dataclass(frozen=True)
class Block:
    file: str
    cells: pa.Table
    lines: Array  # Each row's number in the file, for messages.
    unit: str = "line"
    separator: str | None = None
    has_header: bool = True
    progress: float | None = None  # The share of the file that has been read.

    @property
    def names(self) -> list[str]:
        return list(self.cells.column_names)

    def place(self, row: int, column: str) -> str:
        return f'{self.file}, {self.unit} {self.lines[row]}, column "{column}"'

    def where(self, keep: Array) -> Self:
        if keep.all():
            return self
        return replace(self, cells=self.cells.filter(keep), lines=self.lines[keep])


def table_of_rows(rows: Sequence[Row], names: list[str], file: str) -> tuple[pa.Table, Array]:
    """Text cells and line numbers. Separators past the last column are allowed; values are not."""
    width = len(names)
    for line, cells in rows:
        if len(cells) < width or any(cells[width:]):
            raise Problem(
                f"{file}, line {line}: this row has {len(cells)} cells, and the table has {width} "
                "columns. Fix or remove the row, or give the --separator (data.separator)."
            )
    columns = [pa.array([cells[i] for _, cells in rows], pa.string()) for i in range(width)]
    return pa.table(columns, names=names), np.array([line for line, _ in rows], np.int64)


def block_of_frame(frame: pd.DataFrame) -> Block:
    columns = []
    for _, values in frame.items():
        try:
            columns.append(pa.array(values, from_pandas=True))
        except (pa.ArrowInvalid, pa.ArrowTypeError):  # Mixed types: read them as a file's text.
            columns.append(pa.array(values.astype("str"), from_pandas=True))
    table = pa.table(columns, names=distinct(map(str, frame.columns)))
    return Block("the frame", table, frame.index.to_numpy(), unit="row")
