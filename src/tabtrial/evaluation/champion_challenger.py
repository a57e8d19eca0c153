"""Set a new champion against an earlier one, on rows that neither learned from."""

from ast import literal_eval
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabtrial.core.store import Array, Record
from tabtrial.data.names import find, label_key
from tabtrial.data.table import Origin
from tabtrial.evaluation.comparisons import Gap, compare
from tabtrial.evaluation.ranking import Ranking
from tabtrial.models.evidence import gather_evidence
from tabtrial.serving.model import Model
from tabtrial.split.sets import Folds

OTHER_TARGET = "the target or its classes have changed"
_FEWEST_ROWS = 20
_BITS = 12  # Of a number: a row that was exported again with other rounding is still that row.


class Trail(Record):
    """Which rows a tested champion learned from, and its validation predictions. No target."""

    purpose: str  # What it predicts...
    split: str  # ...and what its held-out rows were.
    source: str  # The table's checksum and length.
    kinds: dict[str, str]  # Of its columns.
    positions: Array  # Of the rows that it may have learned from, in that table...
    keys: Array  # ...and a hash of each one's columns.
    groups: Array | None  # A hash of each group that they belong to.
    validated: Array  # Places among `positions`...
    predicted: Array  # ...with their predictions by fits that did not train on them.
    table_md5: str | None = None  # Finds that table in DVC's cache. No cell of it is kept here.


@dataclass(frozen=True)
class Incumbent:
    """The earlier champion. Its model and its table are fetched only if needed, and may be gone."""

    trail: Trail
    model: Callable[[], Model | None]
    table: Callable[[], pd.DataFrame | None]


@dataclass(frozen=True)
class Challenger:
    model: Model
    ranking: Ranking
    folds: Folds
    table: pd.DataFrame
    origin: Origin
    table_md5: str | None = None

    def trail(self) -> Trail:
        validated = self.folds.positions[self.folds.validation]
        positions = self.folds.positions
        rows = self.table.iloc[positions]
        return Trail(
            purpose=purpose(self.model),
            split=self._split,
            source=self._source,
            kinds=self.model.kinds,
            positions=positions,
            keys=_keys(rows[self.model.columns]),
            groups=np.unique(self._groups(rows)) if self.model.roles.group else None,
            validated=positions.searchsorted(validated),
            predicted=self.ranking.predicted,
            table_md5=self.table_md5,
        )

    def against(self, incumbent: Incumbent) -> tuple[Gap, int] | None:
        """Our score minus the holder's, and on how many of our validation rows; if any will do."""
        trail, positions = incumbent.trail, self.folds.positions[self.folds.validation]
        if trail.purpose != purpose(self.model):
            return None
        predicted = np.full(self.ranking.predicted.shape, np.nan)

        # Rows that it validated on, if held out as ours were. Of equal rows, it trained on another.
        for ours, theirs in self._row_keys(incumbent) if self._is_split_as(trail) else ():
            alone = ~pd.Index(theirs).duplicated(keep=False)[trail.validated]
            place = pd.Index(theirs[trail.validated][alone]).get_indexer(ours[positions])
            predicted[place >= 0] = trail.predicted[alone][place[place >= 0]]

        if self._has_columns_of(trail):
            unseen = self._are_unseen(positions, trail)
            if unseen.any() and (model := incumbent.model()):
                rows = self.table[model.columns].iloc[positions[unseen]]
                predicted[unseen] = model.predict_typed(rows)

        if len(fair := np.flatnonzero(~np.isnan(predicted[:, 0]))) < _FEWEST_ROWS:
            return None
        task, truth = self.ranking.task, self.ranking.truth.take(fair)
        new, old = (
            gather_evidence(task, [truth], [[p[fair]]]) for p in (self.ranking.predicted, predicted)
        )
        return compare(new, old, self.folds.splitter.blocks(truth)), len(fair)

    def new_problem(self, incumbent: Incumbent) -> str | None:
        """How the problem has changed, if so far that the holder no longer answers it."""
        trail = incumbent.trail
        if trail.purpose != purpose(self.model):
            return OTHER_TARGET
        if literal_eval(trail.split)[0] != self.folds.splitter.kind:
            return "the kind of split has changed"
        if not self._has_columns_of(trail) and self._has_other_rows(incumbent):
            return "that reads columns which this table of other rows lacks"
        return None

    def _row_keys(self, incumbent: Incumbent) -> Iterator[tuple[Array, Array]]:
        """Ways to know a row again: keys of all our rows, and of the holder's `positions`."""
        trail = incumbent.trail
        by_place = np.arange(len(self.table)), trail.positions
        if trail.source == self._source:
            yield by_place
            return
        if self._has_columns_of(trail):
            yield _keys(self.table[list(trail.kinds)]), trail.keys
        if (earlier := incumbent.table()) is not None:
            ours, theirs = _shared_keys(self.table, earlier)
            only_appended = np.array_equal(ours[: len(theirs)], theirs)
            yield by_place if only_appended else (ours, theirs[trail.positions])

    def _are_unseen(self, positions: Array, trail: Trail) -> Array:
        """Neither a row that the holder may have learned from, nor of a group that it knows."""
        rows, roles = self.table.iloc[positions], self.model.roles
        if is_same := trail.source == self._source:
            unseen = ~np.isin(positions, trail.positions)
        else:
            unseen = ~np.isin(_keys(rows[list(trail.kinds)]), trail.keys)
        if roles.group and trail.groups is not None and self._is_split_as(trail):
            return unseen & ~np.isin(self._groups(rows), trail.groups)
        if roles.group or roles.clusters:
            return unseen & (is_same and self._is_split_as(trail))
        return unseen

    def _is_split_as(self, trail: Trail) -> bool:
        """Also if the column of groups has only been renamed."""
        kind, group = literal_eval(trail.split)
        if trail.groups is None or group in self.table or not self.model.roles.group:
            return trail.split == self._split
        is_renamed = np.isin(trail.groups, self._groups(self.table)).mean() > 0.5
        return bool(is_renamed and kind == self.folds.splitter.kind)

    def _has_columns_of(self, trail: Trail) -> bool:
        return trail.kinds.items() <= self.origin.table.kinds.items()

    def _has_other_rows(self, incumbent: Incumbent) -> bool:
        """For the most part, and provably."""
        if incumbent.trail.source == self._source or (earlier := incumbent.table()) is None:
            return False
        return bool(np.isin(*_shared_keys(self.table, earlier)).mean() < 0.5)

    @property
    def _split(self) -> str:
        return repr((self.folds.splitter.kind, self.model.roles.group))

    @property
    def _source(self) -> str:
        return f"{self.origin.checksum} {self.origin.rows}"

    def _groups(self, rows: pd.DataFrame) -> Array:
        return _keys(rows[[self.model.roles.group]], bits=53)


def purpose(model: Model) -> str:
    return repr((model.table.target, model.task.classes))


def _shared_keys(ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[Array, Array]:
    """Of both tables' rows, by the columns that they share, the target included."""
    found = {name: find(name, ours.columns) for name in theirs.columns}
    shared = {
        name: own
        for name, own in found.items()
        if own and ours[own].dtype.kind == theirs[name].dtype.kind
    }
    return _keys(ours[list(shared.values())]), _keys(theirs[list(shared)])


def _keys(rows: pd.DataFrame, bits: int = _BITS) -> Array:
    keys = np.zeros(len(rows), np.uint64)
    for _, column in rows.items():
        values = column.to_numpy() if column.dtype != "category" else None
        if values is None:
            labels = np.array([*map(label_key, column.cat.categories.tolist()), ""], object)
            values = pd.util.hash_array(labels)[column.cat.codes]
        elif values.dtype == float:
            fraction, exponent = np.frexp(values)
            values = np.ldexp(np.round(fraction * 2.0**bits), exponent)
        keys = pd.util.hash_array(keys) ^ pd.util.hash_array(values)
    return keys
