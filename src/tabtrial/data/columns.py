"""Turn a block's cells into values. No cell becomes NaN, or another value, in silence."""

import re
import shlex
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.data import cells, dates, format_1, labels
from tabtrial.data.block import Block
from tabtrial.data.kinds import kind_of_text, kind_of_type
from tabtrial.data.numbers import DURATION, Numbers, decimal_evidence, parse_numbers, unit_of
from tabtrial.data.reading import Reading
from tabtrial.data.spelling import Spelling, largest_bare_share
from tabtrial.errors import Problem
from tabtrial.store import Array

__all__ = ["Columns", "Spelling"]


class Columns:
    """A block's columns. What one of them leaves open, the others or an `earlier` file settle.

    Without an earlier file this is the training table, and its `spelling` is learned.
    """

    def __init__(
        self,
        block: Block,
        reading: Reading,
        earlier: Spelling | None = None,
        target: str | None = None,
    ) -> None:
        self.block, self.reading, self.target = block, reading, target
        self.notes: dict[str, str] = {}
        self.remarks: dict[str, str] = {}
        self._learning = earlier is None
        self._known = earlier or Spelling(format=2)  # It is changed only while learning.
        self._own_markers = sorted({*self._known.missing, *map(str.strip, reading.missing)})
        self._decimals: dict[str, tuple[str | None, int | None]] = {}
        self._orders: set[bool] = set()
        self._latest: tuple[str | None, pa.Array] = (None, None)

    @property
    def spelling(self) -> Spelling:
        """What the columns read so far have shown."""
        marks = {mark for mark, _ in self._decimals.values() if mark}
        shown = {
            "separator": self.block.separator,
            "decimal": self.reading.decimal or _only(marks, self._earlier_decimal),
            "day_first": self._day_first,
            "missing": self._own_markers,
        }
        return self._known.model_copy(update=shown)

    def kind(self, name: str) -> str:
        column = self.block.cells[name]
        kind, note = kind_of_type(column) or kind_of_text(self.text(name), name == self.target)
        if kind == "number" and pa.types.is_dictionary(column.type):
            return "category"
        if note:
            self.notes[name] = note
        return kind

    def values(self, name: str, kind: str) -> Any:
        """float64 for numbers and booleans, datetime64 for dates, a Categorical of text."""
        column = cells.decoded(self.block.cells[name])
        if self._known.format == 1:
            format_1.require_as_learned(self.block.file, name, column, kind, self._known)
        if kind == "category":
            return self._labels(name, column)
        if kind == "text":
            return pc.dictionary_encode(self.text(name)).to_pandas().array
        read = {"number": self._numbers, "boolean": self._booleans, "date": self._dates}[kind]
        return read(name, column)

    def frame(self, kinds: Mapping[str, str]) -> pd.DataFrame:
        columns = {name: self.values(name, kind) for name, kind in kinds.items()}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self.block.cells)), copy=False)

    def text(self, name: str) -> pa.Array:
        """Trimmed text, null where the cell says that it is missing."""
        if self._latest[0] != name:
            text = cells.trimmed(self.block.cells[name])
            if self._known.format == 1:
                text = format_1.as_learned(text, self.block.cells[name].type)
            if self._learning and (kept := self._not_missing(name, text)):
                self._known.not_missing[name] = kept
            kept = [*self._known.not_missing.get(name, ()), *self.reading.not_missing]
            markers = cells.MISSING.difference(kept).union(self._own_markers, [""])
            self._latest = name, cells.without(text, markers)
        return self._latest[1]

    def _not_missing(self, name: str, text: pa.Array) -> list[str]:
        # In a feature, the missing label is as good a label as any other.
        is_class = name == self.target and labels.na_is_a_label(text, cells.MISSING)
        stated = [label for label in self.reading.not_missing if pc.index(text, label).as_py() >= 0]
        if is_class and "NA" not in (*stated, *self._own_markers):
            self.remarks[name] = 'The target "NA" is a class. If it is a gap, use --missing NA.'
            return [*stated, "NA"]
        return stated

    def _labels(self, name: str, column: pa.ChunkedArray) -> pd.Categorical:
        encoded = pc.dictionary_encode(self.text(name))
        if self._learning and not pa.types.is_floating(column.type):
            width = labels.code_width(encoded.dictionary)
            self._known.codes.update({} if width is None else {name: width})
        width = self._known.codes.get(name)
        if width is not None and pa.types.is_floating(column.type):
            rounded = np.abs(self._stored(column)) > cells.EXACT_WHOLE
            self._refuse(name, rounded, "is a float, which rounds so long a code. Give it as text.")
        if width == 0 and cells.is_numeric(column.type):
            fault = "is a number, and in this column's codes the zeros matter. Give them as text."
            self._refuse(name, cells.mask(column.is_valid()), fault)
        return labels.categorical(encoded, 0 if name == self.target and not width else width)

    def _booleans(self, name: str, column: pa.ChunkedArray) -> Array:
        if pa.types.is_boolean(column.type):
            return self._stored(column)
        text = pc.utf8_lower(self.text(name))
        yes = np.asarray(pc.is_in(text, pa.array([*labels.YES, "1", "1.0"])))
        no = np.asarray(pc.is_in(text, pa.array([*labels.NO, "0", "0.0"])))
        self._refuse_strays(name, "boolean", ~yes & ~no & cells.mask(text.is_valid()))
        return np.select([yes, no], [1.0, 0.0], np.nan)

    def _numbers(self, name: str, column: pa.ChunkedArray) -> Array:
        values = cells.typed_numbers(column)
        percent = np.zeros(len(column), bool)
        if cells.is_span(column.type) and self._learning:
            self._known.units[name] = DURATION
        elif cells.is_span(column.type) and self._known.units.get(name) != DURATION:
            fault = "is a duration, and the training table had plain numbers. Write it as there."
            self._refuse(name, cells.mask(column.is_valid()), fault)
        if values is None or column.type == cells.MIXED:
            parsed = self._parse_numbers(name)
            percent = parsed.percent
            values = (
                parsed.values
                if values is None
                else np.where(np.isnan(values), parsed.values, values)
            )
        gaps = np.isinf(values)
        if self._own_markers:  # -999 also marks -999.0, however the number was stored.
            own = parse_numbers(pa.array(self._own_markers), self.reading.decimal or ".").values
            gaps |= np.isin(values, own)
        values = np.where(gaps, np.nan, values) if gaps.any() else values
        if self._known.format > 1:
            self._check_shares(name, values, percent)
        return values

    def _parse_numbers(self, name: str) -> Numbers:
        text = self._number_text(name)
        if self._learning and (unit := unit_of(cells.sample(text))):
            self._known.units[name] = unit
        unit = self._known.units.get(name, "")
        parsed = parse_numbers(text, self._decimal(name), unit, percent=self._known.format > 1)
        self._refuse_strays(name, "number", parsed.strays)
        if parsed.flagged.any():
            example = text[int(parsed.flagged.argmax())]
            self.remarks[name] = f'In {name}, footnote marks are dropped, as from "{example}".'
        return parsed

    def _check_shares(self, name: str, values: Array, percent: Array) -> None:
        """`12%` is 0.12, so a bare 12 in the same column is a hundred times too large."""
        shares = self._known.shares
        if self._learning and (largest := largest_bare_share(values, percent)):
            shares[name] = largest
        if name not in shares:
            fault = "is a percentage, and the training table had plain numbers. Write it as there."
            self._refuse(name, percent, fault)
        else:
            fault = "stands among percentages, where 12% is 0.12. Add its percent sign."
            self._refuse(name, ~percent & (np.abs(values) > shares[name]), fault)

    def _number_text(self, name: str) -> pa.Array:
        """Without the cells that were stored as numbers, which have no spelling."""
        column, text = self.block.cells[name], self.text(name)
        if column.type != cells.MIXED:
            return text
        return pc.if_else(np.isnan(self._stored(column)), text, None)

    @staticmethod
    def _stored(column: pa.ChunkedArray) -> Array:
        return np.asarray(cells.typed_numbers(column))

    def _evidence(self, name: str) -> tuple[str | None, int | None]:
        if name not in self._decimals:
            self._decimals[name] = decimal_evidence(self._number_text(name))
        return self._decimals[name]

    @property
    def _earlier_decimal(self) -> str | None:
        same_style = self.block.separator in (None, self._known.separator)
        return self._known.decimal if same_style else None

    @cached_property
    def _file_decimal(self) -> str | None:
        return _only({self._evidence(name)[0] for name in self._texts} - {None}, None)

    @property
    def _texts(self) -> list[str]:
        fields = self.block.cells.schema
        return [f.name for f in fields if cells.is_text(f.type) or f.type == cells.MIXED]

    def _decimal(self, name: str) -> str:
        mark, unsure = self._evidence(name)
        mark = self.reading.decimal or mark
        if mark is None and unsure is not None:
            # Only the countries that separate with semicolons write a thousand as 1.000.
            plainly_a_point = "." in str(self.text(name)[unsure]) and self.block.separator != ";"
            mark = self._file_decimal or self._earlier_decimal or ("." if plainly_a_point else None)
            if mark is None:
                raise self._problem(
                    name,
                    unsure,
                    'may hold a decimal mark or a thousands separator. Give the decimal mark, "." '
                    'or ",", with --decimal (data.decimal in params.yaml).',
                )
        return mark or "."

    def _dates(self, name: str, column: pa.ChunkedArray) -> Array:
        moments = cells.typed_moments(column) if cells.is_moment(column.type) else None
        first_year = self._known.first_years.get(name, dates.FIRST_YEAR)
        if moments is None:
            day_first, text = self._order(name), self.text(name)
            short = dates.first_year_of_short(text) if self._learning else None
            in_words = self._known.format > 1
            moments, strays = dates.parse_dates(text, day_first, short or first_year, in_words)
            self._refuse_strays(name, "date", strays)
            if short:
                years = pd.DatetimeIndex(moments).dropna().year
                self.remarks[name] = (
                    f"In {name}, two-digit years are read as {years.min()} to {years.max()}."
                )
        if self._learning and (first_year := dates.first_year_around(moments)) != dates.FIRST_YEAR:
            self._known.first_years[name] = first_year
        return moments

    @property
    def _day_first(self) -> bool | None:
        stated = self.reading.day_first
        return _only(self._orders, self._known.day_first) if stated is None else stated

    def _order(self, name: str) -> bool:
        day_first, unsure = dates.order_evidence(self.text(name))
        if day_first is not None:
            self._orders.add(day_first)
            return day_first if self.reading.day_first is None else self.reading.day_first
        if unsure is not None and self.reading.day_first is None:
            for other in self._texts:
                head = cells.trimmed(self.block.cells[other][:5000])
                order, _ = dates.order_evidence(head.filter(dates.look_like_dates(head)))
                self._orders |= set() if order is None else {order}
            if self._day_first is None:
                raise self._problem(
                    name,
                    unsure,
                    "may start with the day or the month. Say which with --day-first or "
                    "--month-first (data.day_first in params.yaml).",
                )
        return bool(self._day_first)

    def _refuse_strays(self, name: str, kind: str, strays: Array) -> None:
        if not strays.any():
            return
        text = self.text(name)
        others = len(text) - text.null_count - int(strays.sum())
        unit = f" in {self._known.units[name]}" if name in self._known.units else ""
        odd = pc.unique(text.filter(strays))[:4].to_pylist()
        markers = [cell for cell in odd if len(cell) < 20 and not re.search(r"\d", cell)]
        options = " ".join(f"--missing {shlex.quote(cell)}" for cell in markers) or "--missing"
        remedy = f"Fix the cell or, if it marks a gap, give {options} (data.missing)"
        if kind == "date" and re.search(r":\d\d.* (?![AP]M)[A-Z]{2,5}\b", odd[0]):
            remedy = "Write its zone as an offset, such as +05:30"
        if self._learning and name != self.target:
            remedy += f"; for labels, --kind {shlex.quote(f'{name}=category')} (data.kinds)"
        count = f", and {others:,} other values are" if others else ""
        self._refuse(name, strays, f"is not a {kind}{unit}{count}. {remedy}.")

    def _refuse(self, name: str, wrong: Array, fault: str) -> None:
        if wrong.any():
            raise self._problem(name, int(wrong.argmax()), fault)

    def _problem(self, name: str, row: int, fault: str) -> Problem:
        said = f'{self.block.place(row, name)}: "{str(self.text(name)[row])[:60]}" {fault}'
        return Problem(said.replace("\n", " "))


def _only(found: set[Any], otherwise: Any) -> Any:
    return next(iter(found)) if len(found) == 1 else otherwise
