"""Columns that may say when each row happened, and panels: a row for each date and entity."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.auto.structure import vocabulary
from tabtrial.auto.structure.entities import is_coded
from tabtrial.auto.structure.sample import TEST_SHARE, Source, as_numbers, is_whole
from tabtrial.core.store import Array

_FEWEST_MOMENTS = 5
_MOST_MISSING = 0.05
_FEWEST_STEADY = 0.6  # Of the steps. Working days have 0.8.
_LIFETIME = pd.Timedelta(days=25 * 365)
_RANGES = {"year": (1000, 2999), "month": (1, 12), "day": (1, 31)}

_FEWEST_DATES = 20  # For a series. With keys, any timeline is long enough.
_FEWEST_SINGLE = 0.97  # Of the rows: alone with their date and keys.
_FEWEST_FILLED = 0.6  # Of the dates between a key's first and last.
_FEWEST_ROWS_EACH = 4
_FEWEST_KNOWN = 0.7  # Of the latest rows: of an entity that earlier rows have.
_SINGLE_KEYS = 20
_PAIRED_KEYS = 6
_ROWS = 100_000


@dataclass(frozen=True)
class Timeline:
    columns: list[str]
    moment: Array  # (rows,): the rank of each row's date, or -1 where it has none.
    count: int
    is_steady: bool  # Whether the dates come at even steps.

    @property
    def tested(self) -> Array:
        """The latest rows, with all that share a date with them."""
        return self.moment >= max(np.quantile(self.moment, 1 - TEST_SHARE, method="lower"), 1)


def timeline(frame: pd.DataFrame, columns: list[str]) -> Timeline:
    first, *finer = (as_numbers(frame[name]) for name in columns)
    if finer:
        months = first * 12 + finer[0]
        first = months * 31 + finer[1] if finer[1:] else months
    moment, values = pd.factorize(first, sort=True)
    steps = np.diff(values)
    # Months differ in length by a tenth.
    is_steady = (
        len(steps) > 0 and np.isclose(steps, np.median(steps), 0.12).mean() >= _FEWEST_STEADY
    )
    return Timeline(columns, moment, len(values), bool(is_steady))


def find_timelines(source: Source, barred: Collection[str]) -> Iterator[Timeline]:
    """The likeliest first."""
    survey = source.survey
    names = [name for name in survey if name not in barred and not vocabulary.names_a_birth(name)]
    dates = [[name] for name in names if _is_a_date(survey[name])]
    dates.sort(key=lambda columns: not vocabulary.names_the_rows_own_time(columns[0]))
    calendars = list(_calendars(survey[names]))
    # A year beside a date is only a coarser copy of it.
    for columns in dates + [parts for parts in calendars if parts[1:] or not dates]:
        if survey[columns].isna().any(axis=1).mean() > _MOST_MISSING:
            continue
        found = timeline(source.frame, columns)
        if found.count >= _FEWEST_MOMENTS and not _looks_like_births(survey[columns[0]], found):
            yield found


def _is_a_date(column: pd.Series[Any]) -> bool:
    """Also a number such as 20240131, or seconds since 1970, under a name that says so."""
    if column.dtype.kind == "M":
        return True
    is_number = column.dtype.kind in "fiu"
    return is_number and vocabulary.names_a_date(str(column.name)) and column.min() >= 10_000


def _looks_like_births(column: pd.Series[Any], found: Timeline) -> bool:
    """Dates scattered over decades, under a name that does not make them the row's own."""
    if column.dtype.kind != "M" or vocabulary.names_the_rows_own_time(str(column.name)):
        return False
    return column.max() - _LIFETIME > column.min() and not found.is_steady


def _calendars(survey: pd.DataFrame) -> Iterator[list[str]]:
    """Each year, with the month and the day that are named like it."""
    months, days = _parts(survey, "month"), _parts(survey, "day")
    for stem, year in _parts(survey, "year").items():
        if stem in months:
            yield [year, months[stem], *([days[stem]] if stem in days else [])]
        elif vocabulary.names_the_rows_own_time(year):
            yield [year]


def _parts(survey: pd.DataFrame, part: str) -> dict[frozenset[str], str]:
    return {
        stem: name
        for name in reversed(survey.columns)
        if (stem := vocabulary.calendar_stem(name, part)) is not None
        and is_whole(survey[name])
        and survey[name].dropna().between(*_RANGES[part]).all()
    }


def find_keys(source: Source, line: Timeline) -> list[str] | None:
    """The columns that, with the date, tell one row from another. None if it is no such table."""
    rows = _first_dates(line)
    moment = line.moment[rows]
    if line.count >= _FEWEST_SINGLE * (line.moment >= 0).sum():
        return [] if line.is_steady and line.count >= _FEWEST_DATES else None
    names = _possible_keys(source, line.columns)
    codes = {name: pd.factorize(source.frame[name].iloc[rows])[0] + 1 for name in names}
    for keys in (*combinations(names, 1), *combinations(names[:_PAIRED_KEYS], 2)):
        key = codes[keys[0]] if len(keys) == 1 else _paired(*(codes[name] for name in keys))
        if _fills_the_dates(key, moment):
            return list(keys)
    return None


def carries_on(unit: Array, line: Timeline) -> bool:
    """Whether the latest rows are mostly of entities that were there before."""
    tested = line.tested
    is_known = np.bincount(unit[~tested], minlength=unit.max() + 1) > 0
    return bool(tested.any() and is_known[unit[tested]].mean() >= _FEWEST_KNOWN)


def is_a_label(source: Source, name: str) -> bool:
    """Whether a key names things, as a store's number does, and an hour or a depth does not."""
    if vocabulary.names_an_entity(name) or vocabulary.names_a_place_or_type(name):
        return True
    column = source.survey[name]
    return not vocabulary.names_a_measure(name) and (column.dtype == "category" or is_coded(column))


def _first_dates(line: Timeline) -> Array:
    """All rows of as many dates as are quick to read."""
    dated = line.moment >= 0
    dates = np.cumsum(np.bincount(line.moment[dated])).searchsorted(_ROWS)
    return np.flatnonzero(dated & (line.moment <= max(dates, 2 * _FEWEST_ROWS_EACH)))


def _possible_keys(source: Source, barred: Collection[str]) -> list[str]:
    survey = source.survey
    names = [
        name
        for name in survey
        if name not in barred
        and (survey[name].dtype == "category" or is_whole(survey[name]))
        and survey[name].nunique() > 1
    ]
    names.sort(
        key=lambda name: (not vocabulary.names_an_entity(name), not is_a_label(source, name))
    )
    return names[:_SINGLE_KEYS]


def _paired(first: Array, second: Array) -> Array:
    return pd.factorize(first * (second.max() + 1) + second)[0]


def _fills_the_dates(key: Array, moment: Array) -> bool:
    if _paired(key, moment).max() + 1 < _FEWEST_SINGLE * len(key):
        return False
    dates = pd.Series(moment).groupby(key)
    lifetimes = dates.max() - dates.min() + 1
    return bool(
        len(key) >= _FEWEST_ROWS_EACH * len(lifetimes)
        and len(key) >= _FEWEST_FILLED * lifetimes.sum()
    )
