"""Tables with a row for each date, or for each date and entity. The target plays no part."""

from collections.abc import Collection
from itertools import combinations

import numpy as np
import pandas as pd

from tabtrial.auto.structure import vocabulary
from tabtrial.auto.structure.entities import is_coded
from tabtrial.auto.structure.sample import Source, is_whole
from tabtrial.auto.structure.timelines import Timeline
from tabtrial.core.store import Array

_FEWEST_DATES = 20  # For a series. With keys, any timeline is long enough.
_FEWEST_SINGLE = 0.97  # Of the rows: alone with their date and keys.
_FEWEST_FILLED = 0.6  # Of the dates between a key's first and last.
_FEWEST_ROWS_EACH = 4
_FEWEST_KNOWN = 0.7  # Of the latest rows: of an entity that earlier rows have.
_SINGLE_KEYS = 20
_PAIRED_KEYS = 6
_ROWS = 100_000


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
