"""Decide each column's kind, and turn its cells into values. No cell becomes NaN in silence."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.data.block import Block
from tabtrial.data.dates import look_like_dates, order_evidence, parse_dates
from tabtrial.data.numbers import decimal_evidence, parse_numbers
from tabtrial.data.reading import Reading
from tabtrial.errors import Problem
from tabtrial.store import Array, Record

_BLANKS = ("na", "n/a", "#n/a", "n.a.", "nan", "<na>", "nat", "null", "\\n")
_MISSING = pa.array(
    ["", "?", "NaN", "NaT", *(f(b) for b in _BLANKS for f in (str, str.upper, str.title))]
)
_YES, _NO = ("true", "yes", "y", "t"), ("false", "no", "n", "f")


class Spelling(Record):
    """How a file writes numbers and dates, as far as it shows."""

    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None


def as_text(cells: pa.ChunkedArray) -> pa.Array:
    """Trimmed text, null where the cell says that it is missing."""
    if pa.types.is_nested(cells.type):
        cells = pa.chunked_array([map(str, cells.to_pylist())], pa.string())
    text = pc.utf8_trim_whitespace(pc.cast(cells, pa.large_string()).combine_chunks())
    missing = pc.is_in(text, _MISSING)
    return pc.if_else(missing, None, text) if missing.true_count else text


class Columns:
    """A block's columns. What one of them leaves open, the others or an `earlier` file settle."""

    def __init__(self, block: Block, reading: Reading, earlier: Spelling | None = None) -> None:
        self.block, self.reading, self.earlier = block, reading, earlier or Spelling()
        self.notes: dict[str, str] = {}
        self._decimals: dict[str, tuple[str | None, int | None]] = {}
        self._orders: set[bool] = set()
        self._latest: tuple[str | None, pa.Array] = (None, None)

    @property
    def spelling(self) -> Spelling:
        """What the columns read so far have shown."""
        marks = {mark for mark, _ in self._decimals.values() if mark}
        day_first = _only(self._orders, self.earlier.day_first)
        return Spelling(
            separator=self.block.separator,
            decimal=self.reading.decimal or _only(marks, self._earlier_decimal),
            day_first=day_first if self.reading.day_first is None else self.reading.day_first,
        )

    def kind(self, name: str) -> str:
        type_ = self.block.cells[name].type
        if pa.types.is_boolean(type_):
            return "boolean"
        if _is_numeric(type_) or _is_moment(type_):
            return "number" if _is_numeric(type_) else "date"
        text = self._text(name)
        held = text.drop_null()
        sample = held.take(np.linspace(0, len(held) - 1, min(len(held), 1000)).astype(int))
        if not len(held) or pc.any(pc.match_substring_regex(sample, r"^0\d{3,}$")).as_py():
            return "category"  # Empty, or codes such as 02134.
        if _is_boolean(sample) and _is_boolean(held):
            return "boolean"
        if look_like_dates(sample).mean() > 0.5:
            return self._despite_strays(name, "date", ~look_like_dates(text))
        if min(parse_numbers(sample, mark)[1].mean() for mark in ".,") < 0.5:
            values, strays = parse_numbers(text, self._evidence(name)[0] or ".")
            if not np.isnan(values).all():
                return self._despite_strays(name, "number", strays)
        return "category"

    def values(self, name: str, kind: str) -> Any:
        """float64 for numbers and booleans, datetime64 for dates, a Categorical of text."""
        cells = self.block.cells[name]
        if kind in ("number", "boolean") and pa.types.is_boolean(cells.type):
            return np.asarray(pc.cast(cells, pa.float64()))
        if kind == "date" and _is_moment(cells.type):
            return np.asarray(pc.cast(cells, pa.timestamp("us"), safe=False))
        if kind == "number" and _is_numeric(cells.type):
            values = np.asarray(pc.cast(cells, pa.float64(), safe=False))
        elif kind == "category":
            return pc.dictionary_encode(self._text(name)).to_pandas().array
        else:
            parse = {"number": self._numbers, "boolean": self._booleans, "date": self._dates}[kind]
            values, strays = parse(name)
            if strays.any():
                raise self._stray(name, kind, strays)
        return np.where(np.isinf(values), np.nan, values) if kind == "number" else values

    def frame(self, kinds: Mapping[str, str]) -> pd.DataFrame:
        columns = {name: self.values(name, kind) for name, kind in kinds.items()}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self.block.cells)), copy=False)

    def _text(self, name: str) -> pa.Array:
        if self._latest[0] != name:
            self._latest = name, as_text(self.block.cells[name])
        return self._latest[1]

    def _despite_strays(self, name: str, kind: str, strays: Array) -> str:
        """A few odd cells are mistakes, which `values` will name. Many are labels, such as `3+`."""
        text = self._text(name)
        odd = text.filter(strays).drop_null()
        if len(odd) <= 2:
            return kind
        few_values = len(pc.unique(text)) <= 12
        if not few_values and (len(odd) < 0.1 * len(text) or len(pc.unique(odd)) <= 3):
            return kind
        self.notes[name] = f'mixes {kind}s with {len(odd):,} other cells, such as "{odd[0]}"'
        return "category"

    def _stray(self, name: str, kind: str, strays: Array) -> Problem:
        row, text = int(strays.argmax()), self._text(name)
        others = len(text) - text.null_count - int(strays.sum())
        return Problem(
            f'{self.block.place(row, name)}: "{str(text[row])[:60]}" is not a {kind}'
            + (f", and {others:,} other values are" if others else "")
            + f'. Fix the cell, or train with data.kinds.{name} set to "category" (init: --kind).'
        )

    def _evidence(self, name: str) -> tuple[str | None, int | None]:
        if name not in self._decimals:
            self._decimals[name] = decimal_evidence(self._text(name))
        return self._decimals[name]

    @property
    def _earlier_decimal(self) -> str | None:
        same_style = self.block.separator in (None, self.earlier.separator)
        return self.earlier.decimal if same_style else None

    @cached_property
    def _file_decimal(self) -> str | None:
        texts = [name for name in self.block.names if _is_text(self.block.cells[name].type)]
        return _only({self._evidence(name)[0] for name in texts} - {None}, self._earlier_decimal)

    def _numbers(self, name: str) -> tuple[Array, Array]:
        mark, unsure = self._evidence(name)
        mark = self.reading.decimal or mark
        if mark is None and unsure is not None:
            cell = str(self._text(name)[unsure])
            # Only the countries that separate with semicolons write a thousand as 1.000.
            plainly_a_point = "." in cell and self.block.separator != ";"
            mark = self._file_decimal or ("." if plainly_a_point else None)
            if mark is None:
                raise Problem(
                    f'{self.block.place(unsure, name)}: "{cell}" may hold a decimal mark or a '
                    'thousands separator. Give the decimal mark, "." or ",", with --decimal '
                    "(data.decimal in params.yaml)."
                )
        return parse_numbers(self._text(name), mark or ".")

    def _booleans(self, name: str) -> tuple[Array, Array]:
        text = pc.utf8_lower(self._text(name))
        yes = np.asarray(pc.is_in(text, pa.array([*_YES, "1", "1.0"])))
        no = np.asarray(pc.is_in(text, pa.array([*_NO, "0", "0.0"])))
        return np.select([yes, no], [1.0, 0.0], np.nan), ~yes & ~no & np.asarray(text.is_valid())

    def _dates(self, name: str) -> tuple[Array, Array]:
        day_first, unsure = order_evidence(self._text(name))
        if day_first is not None:
            self._orders.add(day_first)
        if day_first is None or self.reading.day_first is not None:
            if unsure is not None and self.reading.day_first is None:
                heads = (as_text(cells[:5000]) for cells in self.block.cells.columns)
                orders = (order_evidence(text.filter(look_like_dates(text)))[0] for text in heads)
                self._orders |= {order for order in orders if order is not None}
            day_first = self.spelling.day_first
        if day_first is None and unsure is not None:
            raise Problem(
                f'{self.block.place(unsure, name)}: "{self._text(name)[unsure]}" may start with '
                "the day or the month. Say which with --day-first or --month-first "
                "(data.day_first in params.yaml)."
            )
        return parse_dates(self._text(name), bool(day_first))


def _only(found: set[Any], otherwise: Any) -> Any:
    return next(iter(found)) if len(found) == 1 else otherwise


def _is_boolean(text: pa.Array) -> bool:
    words = set(pc.utf8_lower(pc.unique(text)).to_pylist())
    letters = {word for word in words if len(word) == 1}
    return words <= {*_YES, *_NO} and (letters <= {"y", "n"} or letters <= {"t", "f"})


def _is_text(type_: pa.DataType) -> bool:
    return bool(pa.types.is_string(type_) or pa.types.is_large_string(type_))


def _is_numeric(type_: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(test(type_) for test in tests)


def _is_moment(type_: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(type_) or pa.types.is_date(type_))
