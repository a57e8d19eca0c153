"""Read a column as numbers: its decimal mark, unit, bounds, percentages and sentinels."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.core.store import Array
from tabtrial.data import cells
from tabtrial.data.column_text import ColumnText
from tabtrial.data.conventions import Clues, largest_bare_share
from tabtrial.data.durations import HOURS, MINUTES
from tabtrial.data.names import plain_fraction, plain_numeral
from tabtrial.data.numbers import (
    ParsedNumbers,
    are_bounds,
    find_sentinel,
    offsets,
    parse_numbers,
    proved_mark,
    two_way_number,
    unit_of,
    without_signs,
)

_MARK_BESIDE = {";": ",", ",": "."}  # The decimal mark that goes with a separator.


class NumberReader:
    def __init__(self, source: ColumnText) -> None:
        self._source, self._known, self._is_learning = source, source.known, source.is_learning
        self._proved_mark = cache(lambda name: proved_mark(self._number_text(name)[0]))

    def read(self, name: str, column: pa.ChunkedArray) -> Array:
        values = cells.typed_numbers(column)
        percent = np.zeros(len(column), bool)
        if (is_span := cells.is_span(column.type)) and self._is_learning:
            self._known.units[name] = HOURS
        elif is_span and self._known.units.get(name) not in (HOURS, MINUTES):
            fault = "is a duration, and the training table had plain numbers. Write it as there."
            self._source.refuse(name, cells.mask(column.is_valid()), fault)
        if values is None or column.type == cells.MIXED:
            parsed = self._parse_numbers(name)
            percent = parsed.percent
            values = (
                parsed.values
                if values is None
                else np.where(np.isnan(values), parsed.values, values)
            )
        gaps = np.isinf(values)
        if markers := self._source.own_markers:  # -999 also marks -999.0, however it was stored.
            own = parse_numbers(pa.array(markers), self._source.reading.decimal or ".")
            gaps |= np.isin(values, own.values)
        values = np.where(gaps, np.nan, values) if gaps.any() else values
        if (gaps := self.are_sentinels(name, values)).any():
            values = np.where(gaps, np.nan, values)
        if self._known.format > 1:
            self._check_shares(name, values, percent)
        return values

    def are_sentinels(self, name: str, values: Array) -> Array:
        sentinel = find_sentinel(values) if self._is_learning else self._known.sentinels.get(name)
        real_values = map(_plain_number, self._source.reading.not_missing)
        if sentinel is None or f"{sentinel:g}" in real_values:
            return np.zeros(len(values), bool)
        if self._is_learning:
            self._known.sentinels[name] = sentinel
            self._source.say(
                f"In {name}, {sentinel:g} lies far from all other values, so its "
                f"{np.count_nonzero(values == sentinel):,} cells are gaps. "
                f"If it is a value, use --not-missing={sentinel:g}."
            )
        return np.asarray(values == sentinel)

    def _parse_numbers(self, name: str) -> ParsedNumbers:
        text, are_bounds = self._number_text(name)
        if name == self._source.target:
            fault = "is a bound, and a target must be exact. Put a number there, or empty the cell."
            self._source.refuse(name, are_bounds, fault)
        if self._is_learning and (unit := unit_of(cells.sample(text))):
            self._known.units[name] = unit
        unit, mark = self._known.units.get(name, ""), self._decimal(name, text)
        parsed = parse_numbers(text, mark, unit, percent=self._known.format > 1)
        self._source.refuse_strays(name, "number", parsed.strays)
        if parsed.flagged.any():
            example = text[int(parsed.flagged.argmax())]
            self._source.say(f'In {name}, footnote marks are dropped, as from "{example}".')
        if not are_bounds.any():
            return parsed
        bounds, row = self._source.text(name), int(are_bounds.argmax())
        values = parsed.values + offsets(bounds, mark)
        self._source.say(f'In {name}, a bound such as "{bounds[row]}" is read as {values[row]:g}.')
        return replace(parsed, values=values)

    def _check_shares(self, name: str, values: Array, percent: Array) -> None:
        """`12%` is 0.12, so a bare 12 in the same column is a hundred times too large."""
        shares = self._known.shares
        if self._is_learning and (largest := largest_bare_share(values, percent)):
            shares[name] = largest
        if name not in shares:
            fault = "is a percentage, and the training table had plain numbers. Write it as there."
            self._source.refuse(name, percent, fault)
        else:
            fault = "stands among percentages, where 12% is 0.12. Add its percent sign."
            self._source.refuse(name, ~percent & (np.abs(values) > shares[name]), fault)

    def _number_text(self, name: str) -> tuple[pa.Array, Array]:
        """Without stored numbers or the signs of bounds; and which cells were bounds."""
        column, text = self._source.block.cells[name], self._source.text(name)
        if column.type == cells.MIXED:
            text = pc.if_else(np.isnan(np.asarray(cells.typed_numbers(column))), text, None)
        is_bound = are_bounds(text)
        return without_signs(text) if is_bound.any() else text, is_bound

    def _decimal(self, name: str, text: pa.Array) -> str:
        if self._source.reading.decimal:
            return self._source.reading.decimal
        separator = self._source.block.separator
        # Only the countries that separate with semicolons write a thousand as 1.000.
        may_be_thousands = separator == ";" or pc.any(pc.match_substring(text, ",")).as_py()
        clues = Clues(
            self._proved_mark(name),
            partial(two_way_number, text),
            partial(self._source.in_text_columns, self._proved_mark),
            partial(self._source.problem, name),
            hint=_MARK_BESIDE.get(separator or "") if separator != self._known.separator else None,
            usual=None if may_be_thousands else ".",
        )
        return self._source.conventions.decimal.settle(name, self._known.decimal_of, clues) or "."


def _plain_number(text: str) -> str:
    return plain_fraction(plain_numeral(text.strip()))
