"""Turn a block's cells into values. No cell becomes NaN, or another value, in silence."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.config.data import Reading
from tabtrial.core.errors import Problem
from tabtrial.core.store import Array
from tabtrial.data import cells, dates, diagnosis, format_1, labels
from tabtrial.data.block import Block
from tabtrial.data.conventions import Clues, Conventions, Spelling, largest_bare_share
from tabtrial.data.dates import UTC, misfits, stored_zones, written_zones, zone_of
from tabtrial.data.durations import HOURS, MINUTES
from tabtrial.data.kinds import kind_of_text, kind_of_type
from tabtrial.data.names import plain_fraction, plain_numeral
from tabtrial.data.numbers import (
    ParsedNumbers,
    are_bounds,
    find_sentinel,
    offsets,
    parse_numbers,
    plain_numbers,
    proved_mark,
    two_way_number,
    unit_of,
    without_signs,
)
from tabtrial.data.workbooks import UNSAVED

_MARK_BESIDE = {";": ",", ",": "."}  # The decimal mark that goes with a separator.


class Columns:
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
        self.block, self.reading, self.target = block, reading, target
        self.notes: dict[str, str] = {}
        self.remarks: dict[str, None] = {}  # In order, and each once.
        self._learning = earlier is None
        self._known = earlier or Spelling(format=2)  # It is changed only while learning.
        self._own_markers = sorted({*self._known.missing, *map(str.strip, reading.missing)})
        self._conventions = conventions or Conventions()
        self._proved_mark = cache(lambda name: proved_mark(self._number_text(name)[0]))
        self._latest: tuple[str | None, pa.Array] = (None, None)

    @property
    def spelling(self) -> Spelling:
        """What the training table's columns have shown so far."""
        marks, orders, stated = self._conventions.decimal, self._conventions.day_first, self.reading
        shown = {
            "separator": self.block.separator,
            "decimal": stated.decimal or marks.of_table,
            "decimals": marks.by_column,
            "day_first": orders.of_table if stated.day_first is None else stated.day_first,
            "orders": orders.by_column,
            "missing": self._own_markers,
        }
        return self._known.model_copy(update=shown)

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
            if self.block.is_page and self.block.unit == "row":
                fault = "has no stored value. Open the file in a spreadsheet, and save it."
                self._refuse(name, cells.mask(pc.equal(text, UNSAVED)), fault)
        return self._latest[1]

    def _not_missing(self, name: str, text: pa.Array) -> list[str]:
        # In a feature, the missing label is as good a label as any other.
        is_class = name == self.target and labels.na_is_a_label(text, cells.MISSING)
        stated = [label for label in self.reading.not_missing if pc.index(text, label).as_py() >= 0]
        if is_class and "NA" not in (*stated, *self._own_markers):
            self._say('The target "NA" is a class. If it is a gap, use --missing NA.')
            return [*stated, "NA"]
        return stated

    def _labels(self, name: str, column: pa.ChunkedArray) -> pd.Categorical:
        text = self.text(name)
        if name == self.target and (values := plain_numbers(text)) is not None:
            text = pc.if_else(self._are_sentinels(name, values), None, text)
        encoded = pc.dictionary_encode(text)
        if (
            self._learning
            and name != self.target
            and labels.are_plain_fractions(encoded.dictionary)
        ):
            self._known.fractions.append(name)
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
        width = 0 if name == self.target and not width else width
        return labels.categorical(encoded, width, name in self._known.fractions)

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
            self._known.units[name] = HOURS
        elif cells.is_span(column.type) and self._known.units.get(name) not in (HOURS, MINUTES):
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
        if (gaps := self._are_sentinels(name, values)).any():
            values = np.where(gaps, np.nan, values)
        if self._known.format > 1:
            self._check_shares(name, values, percent)
        return values

    def _are_sentinels(self, name: str, values: Array) -> Array:
        sentinel = find_sentinel(values) if self._learning else self._known.sentinels.get(name)
        if sentinel is None or f"{sentinel:g}" in map(_plain_number, self.reading.not_missing):
            return np.zeros(len(values), bool)
        if self._learning:
            self._known.sentinels[name] = sentinel
            self._say(
                f"In {name}, {sentinel:g} lies far from all other values, so its "
                f"{np.count_nonzero(values == sentinel):,} cells are gaps. "
                f"If it is a value, use --not-missing={sentinel:g}."
            )
        return np.asarray(values == sentinel)

    def _parse_numbers(self, name: str) -> ParsedNumbers:
        text, are_bounds = self._number_text(name)
        if name == self.target:
            fault = "is a bound, and a target must be exact. Put a number there, or empty the cell."
            self._refuse(name, are_bounds, fault)
        if self._learning and (unit := unit_of(cells.sample(text))):
            self._known.units[name] = unit
        unit, mark = self._known.units.get(name, ""), self._decimal(name, text)
        parsed = parse_numbers(text, mark, unit, percent=self._known.format > 1)
        self._refuse_strays(name, "number", parsed.strays)
        if parsed.flagged.any():
            example = text[int(parsed.flagged.argmax())]
            self._say(f'In {name}, footnote marks are dropped, as from "{example}".')
        if not are_bounds.any():
            return parsed
        values, row = (
            parsed.values + offsets(self.text(name), mark),
            int(are_bounds.argmax()),
        )
        self._say(
            f'In {name}, a bound such as "{self.text(name)[row]}" is read as {values[row]:g}.'
        )
        return replace(parsed, values=values)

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

    def _number_text(self, name: str) -> tuple[pa.Array, Array]:
        """Without stored numbers or the signs of bounds; and which cells were bounds."""
        column, text = self.block.cells[name], self.text(name)
        if column.type == cells.MIXED:
            text = pc.if_else(np.isnan(self._stored(column)), text, None)
        is_bound = are_bounds(text)
        return without_signs(text) if is_bound.any() else text, is_bound

    @staticmethod
    def _stored(column: pa.ChunkedArray) -> Array:
        return np.asarray(cells.typed_numbers(column))

    def _in_text_columns[T](self, prove: Callable[[str], T]) -> list[tuple[str, T]]:
        fields = self.block.cells.schema
        names = (f.name for f in fields if cells.is_text(f.type) or f.type == cells.MIXED)
        return [(name, prove(name)) for name in names]

    def _decimal(self, name: str, text: pa.Array) -> str:
        if self.reading.decimal:
            return self.reading.decimal
        separator = self.block.separator
        # Only the countries that separate with semicolons write a thousand as 1.000.
        may_be_thousands = separator == ";" or pc.any(pc.match_substring(text, ",")).as_py()
        clues = Clues(
            self._proved_mark(name),
            partial(two_way_number, text),
            partial(self._in_text_columns, self._proved_mark),
            partial(self._problem, name),
            hint=_MARK_BESIDE.get(separator or "") if separator != self._known.separator else None,
            usual=None if may_be_thousands else ".",
        )
        return self._conventions.decimal.settle(name, self._known.decimal_of, clues) or "."

    def _dates(self, name: str, column: pa.ChunkedArray) -> Array:
        moments = cells.typed_moments(column) if cells.is_moment(column.type) else None
        first_year = self._known.first_years.get(name, dates.FIRST_YEAR)
        if moments is not None:
            zoned, local = stored_zones(column)
        else:
            day_first, text = self._order(name), self.text(name)
            zoned, local = written_zones(text)
            short = dates.first_year_of_short(text) if self._learning else None
            in_words = self._known.format > 1
            moments, strays = dates.parse_dates(text, day_first, short or first_year, in_words)
            self._refuse_strays(name, "date", strays)
            if short:
                years = pd.DatetimeIndex(moments).dropna().year
                self._say(f"In {name}, two-digit years are read as {years.min()} to {years.max()}.")
        self._check_zones(name, moments, zoned, local)
        if self._learning and (first_year := dates.first_year_around(moments)) != dates.FIRST_YEAR:
            self._known.first_years[name] = first_year
        return moments

    def _check_zones(self, name: str, moments: Array, zoned: Array, local: Array) -> None:
        if self._learning:
            self._known.zones[name] = zone_of(moments, zoned)
        if zone := self._known.zones.get(name):
            others = "other times in the column" if self._learning else "the training table's times"
            fault = f"has a zone, and {others} have none. Write the local time, without it."
        elif zoned.any():  # A model that kept no record.
            zone, others = UTC, "other times in the column"
        else:
            return
        if zone == UTC:
            fault = f"has no zone, and {others} have one. Add its offset, such as +01:00."
        self._refuse(name, misfits(zone, moments, zoned, local), fault)

    def _order(self, name: str) -> bool:
        def proved_by(other: str) -> bool | None:
            head = cells.trimmed(self.block.cells[other][:5000])
            return dates.proved_order(head.filter(dates.look_like_dates(head)))

        if self.reading.day_first is not None:
            return self.reading.day_first
        clues = Clues(
            dates.proved_order(text := self.text(name)),
            partial(dates.two_way_date, text),
            partial(self._in_text_columns, proved_by),
            partial(self._problem, name),
        )
        return bool(self._conventions.day_first.settle(name, self._known.day_first_of, clues))

    def _refuse_strays(self, name: str, kind: str, strays: Array) -> None:
        if not strays.any():
            return
        diagnosis.require_rows_in_place(self.block, name, strays)
        text = self.text(name)
        others = len(text) - text.null_count - int(strays.sum())
        unit = f" in {self._known.units[name]}" if name in self._known.units else ""
        remedy = diagnosis.remedy(self.block, name, text, strays)
        if kind == "date" and re.search(
            r":\d\d.* (?![AP]M)[A-Z]{2,5}\b", str(text.filter(strays)[0])
        ):
            remedy = "Write its zone as an offset, such as +05:30"
        if self._learning and name != self.target:
            remedy += f"; for labels, --kind {shlex.quote(f'{name}=category')} (data.kinds)"
        count = f", and {others:,} other values are" if others else ""
        self._refuse(name, strays, f"is not a {kind}{unit}{count}. {remedy}.")

    def _say(self, remark: str) -> None:
        self.remarks[remark] = None

    def _refuse(self, name: str, wrong: Array, fault: str) -> None:
        if wrong.any():
            raise self._problem(name, int(wrong.argmax()), fault)

    def _problem(self, name: str, row: int, fault: str) -> Problem:
        said = f'{self.block.place(row, name)}: "{str(self.text(name)[row])[:60]}" {fault}'
        return Problem(said.replace("\n", " "))


def _plain_number(text: str) -> str:
    return plain_fraction(plain_numeral(text.strip()))
