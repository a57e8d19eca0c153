"""Set a new champion against an earlier one, on rows that neither learned from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabtrial.data.names import label_key
from tabtrial.data.table import Origin
from tabtrial.model.model import Model
from tabtrial.results.ranking import Ranking
from tabtrial.scoring.compare import Gap, compare
from tabtrial.scoring.evidence import weigh
from tabtrial.splitting.split import Folds
from tabtrial.store import Array, Record

_FEWEST_ROWS = 20
_BITS = 12  # Of a number: a row that was exported again with other rounding is still that row.


class Trail(Record):
    """Which rows a champion learned from, and what it said of each before it did. No target."""

    purpose: str  # What it predicts...
    split: str  # ...and what its held-out rows were.
    source: str  # The table's checksum and length.
    kinds: dict[str, str]  # Of its columns.
    positions: Array  # Of the rows that it may have learned from, in that table...
    keys: Array  # ...and a hash of each one's columns.
    groups: Array | None  # A hash of each group that they belong to.
    validated: Array  # Places among `positions`...
    predicted: Array  # ...with their predictions by fits that did not train on them.


@dataclass(frozen=True)
class Contender:
    model: Model
    ranking: Ranking
    folds: Folds
    table: pd.DataFrame
    origin: Origin

    def trail(self) -> Trail:
        validated = self.folds.positions[self.folds.validation]
        positions = np.arange(len(self.table)) if self.model.refitted_on else self.folds.positions
        rows = self.table.iloc[positions]
        return Trail(
            purpose=self._purpose,
            split=self._split,
            source=self._source,
            kinds=self.model.kinds,
            positions=positions,
            keys=_keys(rows[self.model.columns]),
            groups=np.unique(self._groups(rows)) if self.model.roles.group else None,
            validated=positions.searchsorted(validated),
            predicted=self.ranking.predicted,
        )

    def against(self, trail: Trail, holder: Callable[[], Model | None]) -> tuple[Gap, int] | None:
        """Our score minus the holder's, and on how many of our validation rows; if any will do."""
        positions = self.folds.positions[self.folds.validation]
        rows = self.table.iloc[positions]
        has_columns = trail.kinds.items() <= self.origin.table.kinds.items()
        if trail.purpose != self._purpose or not (has_columns or trail.source == self._source):
            return None
        is_same = trail.source == self._source
        ours = pd.Index(positions if is_same else _keys(rows[list(trail.kinds)]))
        theirs = pd.Index(trail.positions if is_same else trail.keys)
        predicted = np.full(self.ranking.predicted.shape, np.nan)

        # Rows that it validated on, if held out as ours were. Of equal rows, it trained on another.
        alone = ~theirs.duplicated(keep=False)[trail.validated] & (trail.split == self._split)
        place = theirs[trail.validated][alone].get_indexer(ours)
        predicted[place >= 0] = trail.predicted[alone][place[place >= 0]]

        unseen = ~ours.isin(theirs)
        if self.model.roles.group and trail.groups is not None and trail.split == self._split:
            unseen &= ~np.isin(self._groups(rows), trail.groups)
        elif self.model.roles.group or self.model.roles.clusters:  # It may know these groups.
            unseen &= is_same and trail.split == self._split
        if has_columns and unseen.any() and (model := holder()):
            predicted[unseen] = model.predict_typed(rows[model.columns][unseen])

        if len(fair := np.flatnonzero(~np.isnan(predicted[:, 0]))) < _FEWEST_ROWS:
            return None
        task, truth = self.ranking.task, self.ranking.truth.take(fair)
        new, old = (weigh(task, [truth], [[p[fair]]]) for p in (self.ranking.predicted, predicted))
        return compare(new, old, self.folds.splitter.blocks(truth)), len(fair)

    @property
    def _purpose(self) -> str:
        return repr((self.model.table.target, self.model.task.classes))

    @property
    def _split(self) -> str:
        return repr((self.folds.splitter.kind, self.model.roles.group))

    @property
    def _source(self) -> str:
        return f"{self.origin.checksum} {self.origin.rows}"

    def _groups(self, rows: pd.DataFrame) -> Array:
        return _keys(rows[[self.model.roles.group]], bits=53)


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
