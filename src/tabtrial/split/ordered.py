"""Splits in time: every held-out row is later than the rows that predict it."""

import math
from typing import Literal

import numpy as np

from tabtrial.core.rows import Blocks, Targets
from tabtrial.core.store import Array
from tabtrial.split.shuffled import ByGroup
from tabtrial.split.splitter import (
    Fold,
    Splitter,
    TooFew,
    fold_where,
    renumbered,
    rows_wanted,
)

_VALIDATED = 0.5  # The latest share of the rows, which the folds divide among them.
_INNER_FOLDS, _FINER = 16, 4
_BLOCKS = 60


class InTime(Splitter):
    kind: Literal["time"] = "time"

    def holdout(self, rows: Targets, size: float, seed: int) -> Fold:
        later = _latest(rows, rows_wanted(size, rows))
        order = np.argsort(_time(rows), kind="stable")
        return Fold(train=order[~later[order]], validation=order[later[order]])

    def folds(self, rows: Targets, count: int, seed: int) -> list[Fold]:
        folds, earlier = [], np.arange(len(rows))
        for _ in range(count):
            cut = self.holdout(rows.take(earlier), math.ceil(_VALIDATED * len(rows) / count), seed)
            folds.append(Fold(train=earlier[cut.train], validation=earlier[cut.validation]))
            earlier = folds[-1].train
        return folds[::-1]

    def inner(self, rows: Targets) -> list[Fold]:
        stretch = _stretches(rows, _INNER_FOLDS * _FINER)
        # The first stretch is cut finer, so that few rows are left with no past at all.
        stretch = np.where(stretch < _FINER, stretch, _FINER - 1 + stretch // _FINER)
        return [fold_where(stretch < now, stretch == now) for now in range(stretch.max() + 1)]

    def blocks(self, rows: Targets) -> Blocks:
        if not (stretch := _stretches(rows, _BLOCKS)).any():  # One moment: only its rows vary.
            return Blocks(number=renumbered(rows.unit), weight=rows.weight)
        return Blocks(number=stretch, weight=rows.weight, ordered=True, noun="dates")

    def sample(self, rows: Targets, count: int, seed: int) -> Array:
        return np.argsort(_time(rows), kind="stable")[-count:]


class GroupsInTime(InTime):
    """Held-out rows are both later and of other groups. Rows that are only one are left out."""

    kind: Literal["groups in time"] = "groups in time"  # type: ignore[assignment]

    def holdout(self, rows: Targets, size: float, seed: int) -> Fold:
        """Groups that come and go need a late cut; groups that carry on need an earlier one."""
        wanted = rows_wanted(size, rows)
        earliest = min(1.2 * math.sqrt(wanted * len(rows)), max(wanted, 0.7 * len(rows)))
        cuts = [
            _newest_groups(rows, _latest(rows, count), wanted, seed)
            for count in np.linspace(wanted, earliest, 8)
        ]
        best = max(cuts, key=lambda cut: len(cut.train) * (len(cut.validation) >= 0.8 * wanted))
        if len(best.train) < 2:
            raise TooFew
        return best

    def folds(self, rows: Targets, count: int, seed: int) -> list[Fold]:
        later = _latest(rows, _VALIDATED * len(rows) / 2)
        recent = np.flatnonzero(later)
        folds = []
        for cut in ByGroup().folds(rows.take(recent), count, seed):
            held = np.isin(rows.unit, rows.unit[recent[cut.validation]])
            folds.append(fold_where(~held & ~later, held & later))
        if min(len(fold.train) for fold in folds) < 2:
            raise TooFew
        return folds

    def inner(self, rows: Targets) -> list[Fold]:
        folds = []
        for stretch in super().inner(rows):
            for side in (renumbered(rows.unit) % 3 == part for part in range(3)):
                now = stretch.validation[side[stretch.validation]]
                if len(now):
                    folds.append(Fold(train=stretch.train[~side[stretch.train]], validation=now))
        return folds

    def blocks(self, rows: Targets) -> Blocks:
        return ByGroup().blocks(rows)


def _time(rows: Targets) -> Array:
    assert rows.time is not None
    return rows.time


def _latest(rows: Targets, wanted: float) -> Array:
    """At least the `wanted` latest rows, if that leaves others. Equal times stay together."""
    times = np.sort(_time(rows))
    if wanted > len(rows) - 2 or times[0] == times[-1]:
        raise TooFew
    return np.asarray(_time(rows) >= max(times[-math.ceil(wanted)], times[0] + 1))


def _stretches(rows: Targets, count: int) -> Array:
    """Each row's stretch of time, of at most `count` with about equally many rows."""
    before = np.searchsorted(np.sort(_time(rows)), _time(rows))
    return np.asarray(np.unique(before * count // max(len(rows), 1), return_inverse=True)[1])


def _newest_groups(rows: Targets, later: Array, wanted: float, seed: int) -> Fold:
    """Hold out the `later` rows of those groups that have the least part in the earlier ones."""
    unit = renumbered(rows.unit)
    late = np.bincount(unit, later)
    luck = np.random.default_rng(seed).random(len(late))
    order = np.lexsort([luck, -np.round(late / np.bincount(unit), 1)])
    order = order[late[order] > 0]
    enough = np.abs(np.cumsum(late[order]) - wanted).argmin() + 1
    held = np.isin(unit, order[:enough])
    return fold_where(~held & ~later, held & later)
