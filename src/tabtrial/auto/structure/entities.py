"""Columns that look as if they name entities: patients, stores, machines."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.auto.structure import vocabulary
from tabtrial.auto.structure.intraclass_correlation import (
    CONSTANT,
    HARDLY_VARIES,
    follows,
    intraclass_correlation,
    intraclass_correlations,
    rough_correlations,
)
from tabtrial.auto.structure.sample import (
    FEWEST_ROWS,
    Source,
    fair_features,
    is_whole,
    tested_units,
)
from tabtrial.core.store import Array
from tabtrial.data import screening
from tabtrial.split.clusters import number_groups

_FEWEST_NAMED = 8  # Fewer groups cannot fill a test set and five folds.
_FEWEST_UNNAMED = 12
_MANY = 25
_MOST_MISSING = 0.3
_FEWEST_WITH_MATES = 0.3  # Of the rows.
_LARGEST = 0.5  # Of the rows, in one group.
_LARGEST_UNNAMED = 0.25
_EVEN = 2.5  # The largest group against the median. Natural categories are far less even.
_MARKED = 0.5  # An intraclass correlation.
_SOMEWHAT = 0.25
_SEVERAL = 3  # Columns.
_GROUPS_PER_CLASS = 3
_EXAMINED_COLUMNS = 12
_COMPARED_COLUMNS = 60

_NUMBER = r"[$€£]?\d[\d.,]*"
_OPEN_BAND = (
    rf"(?:[<>≤≥]=?|under|over|up to|below|above|less than|more than) ?{_NUMBER}\D*"
    rf"|{_NUMBER}\D{{0,3}}\+\D*"
)
_WITH_UNIT = rf"{_NUMBER} ?(?:[^\W\d]{{2,}}|[%°kmglw])\D*|[$€£]\d[\d.,]*"
_RANGE = r"^[(\[$€£]*(\d+(?:\.\d+)?)\D{0,3}? ?(?:[-–]|to| ) ?[$€£]?(\d+(?:\.\d+)?)\D*$"
_MOSTLY = 0.7


@dataclass(frozen=True)
class Grouping:
    """One way to put the rows in groups."""

    columns: list[str]
    is_named: bool  # Whether its one column's values are the groups. If not, they are clusters.
    unit: Array  # (rows,): each row's group.
    count: int
    rows: Array  # The positions of the sample whose target may be read.
    target_correlation: float

    @property
    def fixes_the_target(self) -> bool:
        return self.target_correlation >= CONSTANT

    @property
    def is_open_ended(self) -> bool:
        """A category's labels are soon all seen. New entities keep coming, with few rows each."""
        return self.count >= _MANY and self.count**2 >= len(self.unit)


def grouping(source: Source, columns: list[str], unit: Array, *, is_named: bool) -> Grouping:
    """Rows whose unit is -1 were not examined, and stay out of the sample."""
    examined = unit >= 0
    tested = ~examined
    tested[examined] = tested_units(unit[examined])
    rows = source.training(tested, unit)
    alike = (
        intraclass_correlation(source.frame[source.target].iloc[rows], unit[rows])
        if len(rows)
        else 0.0
    )
    return Grouping(columns, is_named, unit, int(unit.max()) + 1, rows, alike)


def by_column(source: Source, name: str) -> Grouping:
    return grouping(source, [name], number_groups(source.frame[name]), is_named=True)


def find_entities(source: Source, barred: Collection[str]) -> Iterator[Grouping]:
    """The likeliest first."""
    names = [name for name in source.survey if name not in barred and _may_name(source, name)]
    names.sort(key=lambda name: _priority(source, name), reverse=True)
    for name in names[:_EXAMINED_COLUMNS]:
        is_said = vocabulary.names_an_entity(name)
        unit = number_groups(source.frame[name])
        if not repeats(unit, is_said=is_said):
            continue
        found = grouping(source, [name], unit, is_named=True)
        is_trusted = vocabulary.names_a_known_entity(name) or (is_said and found.is_open_ended)
        if can_be_held_out(source, found) and (is_trusted or shows_in_values(source, found)):
            yield found


def repeats(unit: Array, *, is_said: bool = False) -> bool:
    """Whether the groups are many, and hold enough of the rows to matter."""
    sizes = np.bincount(unit)
    return bool(
        (sizes > 1).sum() >= (_FEWEST_NAMED if is_said else _FEWEST_UNNAMED)
        and sizes[sizes > 1].sum() >= _FEWEST_WITH_MATES * len(unit)
        and sizes.max() <= (_LARGEST if is_said else _LARGEST_UNNAMED) * len(unit)
    )


def can_be_held_out(source: Source, found: Grouping) -> bool:
    """Not if the groups are the classes over again: a held-out class cannot be learned."""
    target = source.frame[source.target].iloc[found.rows]
    if len(target) < FEWEST_ROWS or target.nunique() < 2:
        return False
    if target.dtype != "category" or found.target_correlation < HARDLY_VARIES:
        return True
    return found.count >= _GROUPS_PER_CLASS * target.nunique()


def shows_in_values(source: Source, found: Grouping) -> bool:
    """Whether the groups behave as entities, and not as a category or a quantity."""
    name = found.columns[0]
    known = found.rows[source.frame[name].iloc[found.rows].notna()]
    rows, unit = source.frame.iloc[known], found.unit[known]
    if len(rows) < FEWEST_ROWS or are_places(rows, unit):
        return False
    others = list(source.survey.columns.drop(name))
    if len(others) > _COMPARED_COLUMNS:
        others = list(rough_correlations(source.scores, name).nlargest(_COMPARED_COLUMNS).index)
    alike = intraclass_correlations(rows[others], unit)
    marks = _marks(rows, source.target, unit, alike)

    if rows[name].dtype != "category" and not vocabulary.names_an_entity(name):
        witnesses = [*marks, source.target] if found.target_correlation >= _MARKED else marks
        following = sum(follows(rows[other], rows[name]) for other in witnesses)
        if not witnesses or following > len(witnesses) / 2:
            return False
    if found.fixes_the_target and found.count >= _MANY:
        return True
    if is_coded(source.survey[name]):
        return bool(marks) or (found.is_open_ended and found.target_correlation >= _MARKED)

    # Words are more often a category, so more is asked of them.
    steady = int((alike[marks] >= HARDLY_VARIES).sum())
    if steady >= _SEVERAL:
        return True
    if found.is_open_ended and (steady or found.target_correlation >= HARDLY_VARIES):
        return True
    # A steady column or two may be just a category's parents, as a department is an aisle's.
    others_differ = alike[alike < HARDLY_VARIES].mean() >= _SOMEWHAT
    sizes = np.bincount(pd.factorize(unit)[0])
    is_even = sizes.max() <= _EVEN * np.median(sizes)
    return bool(is_even and others_differ and (steady or len(marks) >= _SEVERAL))


def are_places(rows: pd.DataFrame, unit: Array) -> bool:
    """Rows lie close together on the map, though not at one spot as those of a station do."""
    position = screening.coordinates(rows, dict.fromkeys(rows.select_dtypes("number"), "number"))
    return position is not None and all(
        _MARKED <= intraclass_correlation(rows[name], unit) < 1 - 1e-9 for name in position
    )


def is_coded(column: pd.Series[Any]) -> bool:
    """Whether values look handed out, as 17, P017 and 40000961 do, unlike words and amounts."""
    values = pd.Series(column.dropna().unique())
    if column.dtype == "category":
        return bool(values[:200].astype("str").str.contains(r"\d|@").mean() >= 0.9)
    if not is_whole(values) or values.min() < 0:
        return False
    is_serial = len(values) >= 0.7 * (values.max() - values.min() + 1)
    is_round = (values % 10 == 0).mean() > 0.5
    # Amounts crowd together or trail off. Codes have one width, or fill their range evenly.
    has_one_width = len(f"{values.min():.0f}") == len(f"{values.max():.0f}")
    fills_range = 0.35 < values.median() / max(values.max(), 1) < 0.65
    is_long = values.median() >= 1000 and (has_one_width or fills_range)
    return bool(is_serial or (is_long and not is_round) or values.min() >= 1e9)


def _may_name(source: Source, name: str) -> bool:
    column = source.survey[name]
    if vocabulary.names_a_place_or_type(name) or column.isna().mean() > _MOST_MISSING:
        return False
    if not (column.dtype == "category" or is_whole(column)) or column.nunique() < _FEWEST_NAMED:
        return False
    if is_a_quantity(source, name):
        return False
    if vocabulary.names_an_entity(name):
        return True
    if vocabulary.names_a_measure(name):
        return False
    return column.dtype == "category" or is_coded(column) or len(column) < len(source.frame) / 10


def _priority(source: Source, name: str) -> tuple[bool, float]:
    """A wide table has too many columns to examine them all."""
    alike = rough_correlations(source.scores, name).to_numpy().max(initial=0)
    is_label = source.survey[name].dtype == "category"
    return vocabulary.names_an_entity(name), alike + _SOMEWHAT * is_label


def _marks(rows: pd.DataFrame, target: str, unit: Array, alike: pd.Series[float]) -> list[str]:
    """The columns that set the groups apart, without being the groups or the target over again."""
    likeliest = alike.index[:_EXAMINED_COLUMNS]
    marks = [name for name in likeliest if alike[name] >= _MARKED]
    marks = [name for name in marks if not _is_alias(rows[name], unit)]
    fair = fair_features(rows[[*likeliest, target]], target) if marks else ()
    return [name for name in marks if name in fair]


def _is_alias(column: pd.Series[Any], unit: Array) -> bool:
    is_label = column.dtype == "category" or (is_whole(column) and is_coded(column))
    pairs = len(set(zip(pd.factorize(column)[0], unit, strict=True)))
    return is_label and pairs == column.nunique() == len(np.unique(unit))


def is_a_quantity(source: Source, name: str) -> bool:
    column = source.survey[name].dropna()
    if name in source.with_units:
        return True
    if vocabulary.names_an_entity(name) and not vocabulary.may_name_a_size(name):
        return False
    if column.dtype == "category":
        return _are_amounts(pd.Series(column.unique()[:200], dtype="str"))
    # `Engine` is an entity if it is numbered 1, 2, 3, and a size if it is 998, 1197, 1248.
    is_sparse = column.nunique() < (column.max() - column.min()) / 10
    return vocabulary.may_name_a_size(name) and bool(is_sparse and column.max() > 2 * column.min())


def _are_amounts(labels: pd.Series[Any]) -> bool:
    ends = labels.str.replace(",", "").str.extract(_RANGE).astype(float).dropna().sort_values(0)
    low, high = ends.to_numpy().T
    # Bands follow each other. The two halves of an id, as in `17-203`, do not.
    bands = len(ends) * bool((low < high).all() and (high[:-1] <= low[1:]).all())
    amounts = labels.str.fullmatch(f"{_OPEN_BAND}|{_WITH_UNIT}", case=False).sum()
    return bool(amounts + bands > _MOSTLY * len(labels))
