"""Clusters that no column names: an id's stems, shared attributes, or near-duplicate rows."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from tabtrial.auto.structure import vocabulary
from tabtrial.auto.structure.entities import (
    Grouping,
    are_places,
    can_be_held_out,
    grouping,
    repeats,
    shows_in_values,
)
from tabtrial.auto.structure.intraclass_correlation import CONSTANT, intraclass_correlation
from tabtrial.auto.structure.sample import Source, as_numbers
from tabtrial.core.store import Array
from tabtrial.split.clusters import FEWEST_CLUSTERS, central_rows, find_clusters, stems

_CLUSTERED_ROWS = 20_000
_FIRST_ROWS = 10_000  # Whose order is looked at.
_MOST_COLUMNS = 100
_FEWEST_MEASUREMENTS = 3  # Two may well be a position, whose clusters are towns.
_FEWEST_WITH_MATES = 0.6  # Of the rows.
_MOST_EQUAL_BY_CHANCE = 0.2
_STILL = 0.1  # The usual step from one row to the next, against the step to any other.
_KEYS = 3
_SHORTEST_RUN = 5  # Rows, on average.


def find_unnamed(source: Source, barred: Collection[str]) -> Iterator[Grouping]:
    survey = source.survey.drop(columns=list(barred), errors="ignore")
    for name in _stemmed_ids(survey):
        unit = find_clusters(source.frame[[name]])
        if repeats(unit):
            found = grouping(source, [name], unit, is_named=False)
            if can_be_held_out(source, found) and shows_in_values(source, found):
                yield found

    measured = _measurements(survey)
    choices = [measured, _still(source.frame, measured), _attributes(survey, measured)]
    choices = [columns for columns in choices if _tell_rows_apart(survey[columns])]
    choices.append(_in_runs(source.frame, list(survey)))
    for columns in dict.fromkeys(map(tuple, choices)):
        if columns and (clustered := _near(source, list(columns))):
            yield clustered


def _stemmed_ids(survey: pd.DataFrame) -> Iterator[str]:
    for name in survey.select_dtypes("category"):
        ids = survey[name].dropna()
        if ids.nunique() > 0.9 * len(survey) and ids[:200].astype("str").str.len().max() <= 60:
            stem = stems(ids)
            if stem.nunique() >= FEWEST_CLUSTERS and stem.duplicated().any():
                yield name


def _measurements(survey: pd.DataFrame) -> list[str]:
    """Numbers with many values. With few, rows fall on a grid, whose cells are no clusters."""
    names = []
    for name in survey.select_dtypes("number"):
        counts = survey[name].value_counts(dropna=False)
        is_varied = len(counts) >= FEWEST_CLUSTERS and counts.max() < len(survey) / 2
        is_row_number = len(counts) == len(survey) and survey[name].is_monotonic_increasing
        if is_varied and not is_row_number and not vocabulary.names_an_entity(name):
            names.append(name)
    return names[:_MOST_COLUMNS]


def _tell_rows_apart(measurements: pd.DataFrame) -> bool:
    """Not if they are so coarse that rows would often be equal by chance."""
    if measurements.shape[1] < _FEWEST_MEASUREMENTS:
        return False
    unrelated = np.random.default_rng(0).permuted(measurements.to_numpy(), axis=0)
    return bool(pd.DataFrame(unrelated).duplicated().mean() <= _MOST_EQUAL_BY_CHANCE)


def _still(frame: pd.DataFrame, measured: list[str]) -> list[str]:
    """Those that hardly move from row to row. Among the others, their clusters would be lost."""
    rows = frame.iloc[:_FIRST_ROWS][measured]
    steps, spread = rows.diff().abs().median(), (rows - rows.median()).abs().median()
    still = [name for name in measured if steps[name] < _STILL * spread[name]]
    return [name for name in still if not _is_sorted(rows[name].diff().dropna().to_numpy())]


def _is_sorted(steps: Array) -> bool:
    """Most steps go one way, also in a column that is sorted only within another."""
    return bool(abs(np.sign(steps).sum()) > np.count_nonzero(steps) / 2)


def _attributes(survey: pd.DataFrame, measured: list[str]) -> list[str]:
    """Those that repeat together, as a person's height, weight and income do at each visit."""
    values = survey[measured].nunique()
    keys = values[values <= len(survey) / 2].nlargest(_KEYS).index
    together = (
        [name for name in measured if intraclass_correlation(survey[name], unit) >= CONSTANT]
        for unit in (pd.factorize(survey[key])[0] for key in keys)
    )
    return max(together, key=len, default=[])


def _in_runs(frame: pd.DataFrame, names: list[str]) -> list[str]:
    """Those that stay for a run of rows and change together, as each subject's age and sex do."""
    changes = {}
    for name in names[:_MOST_COLUMNS]:
        column = frame[name].iloc[:_FIRST_ROWS]
        codes = pd.factorize(column, sort=True, use_na_sentinel=False)[0]
        steps = np.diff(codes)
        by_chance = 1 - np.square(np.bincount(codes) / len(codes)).sum()
        if 0 < (steps != 0).mean() <= by_chance / _SHORTEST_RUN and not _is_sorted(steps):
            changes[name] = steps != 0
    if len(changes) < 2:
        return []
    runs = 1 + np.any(list(changes.values()), axis=0).sum()
    distinct = len(frame.iloc[:_FIRST_ROWS][list(changes)].drop_duplicates())
    # In a grid of settings, or through the seasons, the same values come round again.
    return list(changes) if runs <= 1.5 * distinct else []


def _near(source: Source, columns: list[str]) -> Grouping | None:
    frame = source.frame
    axes = np.column_stack([as_numbers(frame[name]) for name in columns[:_FEWEST_MEASUREMENTS]])
    rows = central_rows(axes, _CLUSTERED_ROWS)
    table = frame.iloc[rows].drop(columns=source.target)
    clusters = find_clusters(table[columns])
    has_mate = np.bincount(clusters)[clusters] > 1
    if not repeats(clusters) or has_mate.mean() < _FEWEST_WITH_MATES:
        return None
    if _are_places_or_types(table, clusters):
        return None
    unit = np.full(len(frame), -1)
    unit[rows] = clusters
    found = grouping(source, columns, unit, is_named=False)
    return found if can_be_held_out(source, found) else None


def _are_places_or_types(table: pd.DataFrame, clusters: Array) -> bool:
    """Whether the clusters are little more than the values of a column such as a suburb."""
    return are_places(table, clusters) or any(
        table[name].nunique() >= clusters.max() / 2
        and intraclass_correlation(table[name], clusters) >= 0.8
        for name in table
        if vocabulary.names_a_place_or_type(name)
    )
