"""Rows as a file or a frame holds them, before their columns are given kinds."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from tabtrial.core.errors import Problem
from tabtrial.core.store import Array
from tabtrial.data.cells import column_of, mixed_column, spelt
from tabtrial.data.names import INDEX, distinct, repeated

FRAME = "the frame"


@dataclass(frozen=True)
class Block:
    file: str
    cells: pa.Table
    lines: Array  # Each row's number in the file, for messages.
    unit: str = "line"
    separator: str | None = None
    has_header: bool = True
    progress: float | None = None  # The share of the file that has been read.
    is_page: bool = False  # Text or a sheet, where there may be more than the table.
    ragged: Mapping[int, int] = field(default_factory=dict)  # By line: its wrong count of cells.
    remarks: tuple[str, ...] = ()  # What was left out, in sentences.
    repeated: frozenset[str] = frozenset()  # The names that several columns had.

    @cached_property
    def names(self) -> list[str]:
        return list(self.cells.column_names)

    @property
    def is_typed(self) -> bool:
        """Whether text in it was stored as text, and not merely written out."""
        return not self.is_page and self.unit == "row"

    def place(self, row: int, column: str) -> str:
        return f'{self.file}, {self.unit} {self.lines[row]}, column "{column}"'

    def where(self, keep: Array) -> Self:
        if keep.all():
            return self
        return replace(self, cells=self.cells.filter(keep), lines=self.lines[keep])

    def __getitem__(self, rows: slice) -> Self:
        return replace(self, cells=self.cells[rows], lines=self.lines[rows])


def joined(blocks: Sequence[Block]) -> Block:
    return replace(
        blocks[-1],
        cells=pa.concat_tables(block.cells for block in blocks),
        lines=np.concatenate([block.lines for block in blocks]),
        ragged={line: count for block in blocks for line, count in block.ragged.items()},
        remarks=tuple(dict.fromkeys(remark for block in blocks for remark in block.remarks)),
    )


def block_of_rows(
    rows: Iterable[tuple[int, list[Any]]], names: list[str], file: str, typed: bool = False
) -> Block:
    """Rows with their line numbers. Separators past the last column are allowed; values are not."""
    width = len(names)
    lines, full, ragged = [], [], {}
    for line, cells in rows:
        past = cells[width:]
        if len(cells) < width or past.count("") < len(past):
            if cells.count("") == len(cells):
                continue
            ragged[line] = len(cells)
            cells = cells + [""] * (width - len(cells))
        lines.append(line)
        full.append(cells)
    values = ([cells[i] for cells in full] for i in range(width))
    columns = [mixed_column(cells) if typed else pa.array(cells, pa.string()) for cells in values]
    table = pa.table(columns, names=names)
    return Block(file, table, np.array(lines, np.int64), is_page=True, ragged=ragged)


def block_of_frame(frame: Any, file: str = FRAME) -> Block:
    """A pandas, Polars or Arrow table, a list of dicts, a dict of columns, or one row's dict."""
    is_arrow = hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "dtype")  # No series.
    if is_arrow and not isinstance(frame, pd.DataFrame):
        table = pa.table(frame)
        columns = list(map(_without_views, table.columns))
        names, lines = table.column_names, np.arange(len(table))
    else:
        frame = _as_pandas(frame, file)
        pairs = [*_index_columns(frame), *frame.items()]
        columns = [column_of(values) for _, values in pairs]
        names, lines = [str(name) for name, _ in pairs], frame.index.to_numpy()
    cells = pa.table(columns, names=distinct(names))
    return Block(file, cells, lines, unit="row", repeated=repeated(names))


def _index_columns(frame: pd.DataFrame) -> Iterator[tuple[Any, pd.Series[Any]]]:
    """Each level that has a name or holds dates, as the frame's file would have it."""
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None and values.inferred_type in ("datetime64", "datetime", "date", "period"):
            name = INDEX
        if name is not None and name not in frame.columns:
            yield name, pd.Series(values)


def _without_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Polars gives text and bytes as views, which Arrow cannot filter."""
    type_ = column.type
    if not re.search("(string|binary)_view", str(type_)):
        return column
    if pa.types.is_dictionary(type_):
        return column.cast(pa.dictionary(type_.index_type, pa.large_string()))
    return column.cast(pa.large_binary()) if type_ == pa.binary_view() else spelt(column)


def _as_pandas(given: Any, file: str) -> pd.DataFrame:
    """Python's values stay objects: beside a gap, pandas would round a long id to a float."""
    if isinstance(given, pd.DataFrame):
        return given
    given = given.to_dict() if isinstance(given, pd.Series) else given  # One row.
    try:
        if isinstance(given, Mapping):
            if all(map(pd.api.types.is_scalar, given.values())):
                return pd.DataFrame([dict(given)], dtype=object)
            return pd.DataFrame({name: _as_column(cells) for name, cells in given.items()})
        return pd.DataFrame(given, dtype=object if isinstance(given, list | tuple) else None)
    except (ValueError, TypeError) as error:
        raise Problem(
            f"{file}: this {type(given).__name__} is not a table ({error}). Give a data frame, "
            "a list of rows as dicts, or a dict of equally long columns."
        ) from None


def _as_column(cells: Any) -> Any:
    if isinstance(cells, Mapping):
        return pd.Series(cells, dtype=object)
    return np.fromiter(cells, object) if isinstance(cells, list | tuple) else cells
