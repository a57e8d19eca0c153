"""Turn a block's cells into values. No cell becomes NaN, or another value, in silence."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.config.data import Reading
from tabtrial.core.store import Array
from tabtrial.data import cells, format_1, labels
from tabtrial.data.block import Block
from tabtrial.data.column_text import ColumnText
from tabtrial.data.conventions import Conventions, Spelling
from tabtrial.data.date_columns import DateReader
from tabtrial.data.kinds import kind_of_text, kind_of_type
from tabtrial.data.number_columns import NumberReader
from tabtrial.data.numbers import (
    plain_numbers,
)


class Columns(ColumnText):
    """A block's columns. What one of them leaves open, the others or an `earlier` file settle.

    Without an earlier file this is the training table, and its `spelling` is learned. The blocks of
    one file share their `conventions`.
    """

    def __init__(
        self,
        block: Block,
        reading: Reading,
        earlier: Spelling | None = None,
        target: str | None = None,
        conventions: Conventions | None = None,
    ) -> None:
        super().__init__(block, reading, earlier, target, conventions)
        self.notes: dict[str, str] = {}
        self._numbers, self._dates = NumberReader(self), DateReader(self)

    def kind(self, name: str) -> str:
        column = self.block.cells[name]
        is_target = name == self.target
        kind, note = kind_of_type(column, is_target) or kind_of_text(self.text(name), is_target)
        if kind == "number" and pa.types.is_dictionary(column.type):
            return "category"
        if note:
            self.notes[name] = note
        return kind

    def values(self, name: str, kind: str) -> Any:
        """float64 for numbers and booleans, datetime64 for dates, a Categorical of text."""
        column = cells.decoded(self.block.cells[name])
        if self.known.format == 1:
            format_1.require_as_learned(self.block.file, name, column, kind, self.known)
        if kind == "category":
            return self._labels(name, column)
        if kind == "text":
            return pc.dictionary_encode(self.text(name)).to_pandas().array
        readers = {
            "number": self._numbers.read,
            "boolean": self._booleans,
            "date": self._dates.read,
        }
        return readers[kind](name, column)

    def frame(self, kinds: Mapping[str, str]) -> pd.DataFrame:
        columns = {name: self.values(name, kind) for name, kind in kinds.items()}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self.block.cells)), copy=False)

    def _labels(self, name: str, column: pa.ChunkedArray) -> pd.Categorical:
        text = self.text(name)
        if name == self.target and (values := plain_numbers(text)) is not None:
            text = pc.if_else(self._numbers.are_sentinels(name, values), None, text)
        encoded = pc.dictionary_encode(text)
        if (
            self.is_learning
            and name != self.target
            and labels.are_plain_fractions(encoded.dictionary)
        ):
            self.known.fractions.append(name)
        if self.is_learning and not pa.types.is_floating(column.type):
            width = labels.code_width(encoded.dictionary)
            self.known.codes.update({} if width is None else {name: width})
        width = self.known.codes.get(name)
        if width is not None and pa.types.is_floating(column.type):
            rounded = np.abs(np.asarray(cells.typed_numbers(column))) > cells.EXACT_WHOLE
            self.refuse(name, rounded, "is a float, which rounds so long a code. Give it as text.")
        if width == 0 and cells.is_numeric(column.type):
            fault = "is a number, and in this column's codes the zeros matter. Give them as text."
            self.refuse(name, cells.mask(column.is_valid()), fault)
        width = 0 if name == self.target and not width else width
        return labels.categorical(encoded, width, name in self.known.fractions)

    def _booleans(self, name: str, column: pa.ChunkedArray) -> Array:
        if pa.types.is_boolean(column.type):
            return np.asarray(cells.typed_numbers(column))
        text = pc.utf8_lower(self.text(name))
        yes = np.asarray(pc.is_in(text, pa.array([*labels.YES, "1", "1.0"])))
        no = np.asarray(pc.is_in(text, pa.array([*labels.NO, "0", "0.0"])))
        self.refuse_strays(name, "boolean", ~yes & ~no & cells.mask(text.is_valid()))
        return np.select([yes, no], [1.0, 0.0], np.nan)
