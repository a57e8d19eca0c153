"""Read a column as dates: the order of day and month, short years, and zones."""

from functools import partial

import pandas as pd
import pyarrow as pa

from tabtrial.core.store import Array
from tabtrial.data import cells, dates
from tabtrial.data.column_text import ColumnText
from tabtrial.data.conventions import Clues
from tabtrial.data.dates import UTC, misfits, stored_zones, written_zones, zone_of


class DateReader:
    def __init__(self, source: ColumnText) -> None:
        self._source, self._known, self._is_learning = source, source.known, source.is_learning

    def read(self, name: str, column: pa.ChunkedArray) -> Array:
        moments = cells.typed_moments(column) if cells.is_moment(column.type) else None
        first_year = self._known.first_years.get(name, dates.FIRST_YEAR)
        if moments is not None:
            zoned, local = stored_zones(column)
        else:
            day_first, text = self._order(name), self._source.text(name)
            zoned, local = written_zones(text)
            short = dates.first_year_of_short(text) if self._is_learning else None
            in_words = self._known.format > 1
            moments, strays = dates.parse_dates(text, day_first, short or first_year, in_words)
            self._source.refuse_strays(name, "date", strays)
            if short:
                years = pd.DatetimeIndex(moments).dropna().year
                self._source.say(
                    f"In {name}, two-digit years are read as {years.min()} to {years.max()}."
                )
        self._check_zones(name, moments, zoned, local)
        if self._is_learning and (own := dates.first_year_around(moments)) != dates.FIRST_YEAR:
            self._known.first_years[name] = own
        return moments

    def _check_zones(self, name: str, moments: Array, zoned: Array, local: Array) -> None:
        if self._is_learning:
            self._known.zones[name] = zone_of(moments, zoned)
        if zone := self._known.zones.get(name):
            others = (
                "other times in the column" if self._is_learning else "the training table's times"
            )
            fault = f"has a zone, and {others} have none. Write the local time, without it."
        elif zoned.any():  # A model that kept no record.
            zone, others = UTC, "other times in the column"
        else:
            return
        if zone == UTC:
            fault = f"has no zone, and {others} have one. Add its offset, such as +01:00."
        self._source.refuse(name, misfits(zone, moments, zoned, local), fault)

    def _order(self, name: str) -> bool:
        def proved_by(other: str) -> bool | None:
            head = cells.trimmed(self._source.block.cells[other][:5000])
            return dates.proved_order(head.filter(dates.look_like_dates(head)))

        if self._source.reading.day_first is not None:
            return self._source.reading.day_first
        clues = Clues(
            dates.proved_order(text := self._source.text(name)),
            partial(dates.two_way_date, text),
            partial(self._source.in_text_columns, proved_by),
            partial(self._source.problem, name),
        )
        orders = self._source.conventions.day_first
        return bool(orders.settle(name, self._known.day_first_of, clues))
