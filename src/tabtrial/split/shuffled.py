"""Splits at random: of rows, with copies kept together, or of whole groups."""

import math
import warnings
from contextlib import suppress
from typing import ClassVar, Literal

import numpy as np

from tabtrial.core.rows import Blocks, Targets
from tabtrial.core.store import Array
from tabtrial.split.splitter import (
    Fold,
    Splitter,
    TooFew,
    fold_where,
    renumbered,
    rows_wanted,
)

_INNER_FOLDS = 10
_STRATIFIED_GROUPS = 3000  # More balance themselves, and scikit-learn takes them one at a time.


class _Shuffled(Splitter):
    stratify: bool = False

    def inner(self, rows: Targets) -> list[Fold]:
        part = renumbered(rows.unit) % _INNER_FOLDS
        return [fold_where(part != held, part == held) for held in range(part.max() + 1)]

    def _strata(self, rows: Targets, unit: Array, at_least: int) -> Array | None:
        """The class of each unit's first row. A class that is too rare joins the largest."""
        if not self.stratify:
            return None
        strata = rows.target[np.unique(unit, return_index=True)[1]].astype(int)
        counts = np.bincount(strata)
        return np.where(counts[strata] < at_least, counts.argmax(), strata)


class AtRandom(_Shuffled):
    """As scikit-learn's `train_test_split` and `KFold` would cut the units."""

    kind: Literal["random"] = "random"
    is_random: ClassVar[bool] = True

    def holdout(self, rows: Targets, size: float, seed: int) -> Fold:
        unit = renumbered(rows.unit)
        units = len(np.unique(unit))
        held = math.ceil(size * units / max(len(rows), 1) if size >= 1 else size * units)
        if units - held < 2:
            raise TooFew
        strata = self._strata(rows, unit, at_least=2)
        if strata is None or min(held, units - held) < len(set(strata)):
            # What `train_test_split` does, without the second that it takes to import.
            second, first = np.split(np.random.RandomState(seed).permutation(units), [held])
        else:
            from sklearn.model_selection import train_test_split

            first, second = train_test_split(
                np.arange(units), test_size=held, random_state=seed, stratify=strata
            )
        return Fold(train=_rows_of(first, unit), validation=_rows_of(second, unit))

    def folds(self, rows: Targets, count: int, seed: int) -> list[Fold]:
        from sklearn.model_selection import KFold, StratifiedKFold

        unit = renumbered(rows.unit)
        if len(units := np.unique(unit)) <= count:
            raise TooFew
        strata = self._strata(rows, unit, at_least=1)
        kind = KFold if strata is None or np.bincount(strata).max() < count else StratifiedKFold
        with warnings.catch_warnings(action="ignore"):  # A class may be rarer than the folds.
            cuts = list(kind(count, shuffle=True, random_state=seed).split(units, strata))
        return [Fold(train=_rows_of(a, unit), validation=_rows_of(b, unit)) for a, b in cuts]

    def blocks(self, rows: Targets) -> Blocks:
        return Blocks(number=renumbered(rows.unit), weight=rows.weight)


class ByGroup(_Shuffled):
    """Groups may be of any size, so it is the rows that are counted."""

    kind: Literal["group"] = "group"

    def holdout(self, rows: Targets, size: float, seed: int) -> Fold:
        unit = renumbered(rows.unit)
        if not unit.any() or (share := rows_wanted(size, rows) / len(rows)) >= 1:
            raise TooFew
        held = held_units(unit, share, seed, self._strata(rows, unit, at_least=2))
        return fold_where(~held, held)

    def folds(self, rows: Targets, count: int, seed: int) -> list[Fold]:
        from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

        unit = renumbered(rows.unit)
        if (groups := len(np.unique(unit))) < count:
            raise TooFew
        # Both splitters balance the rows only when they do not shuffle, so shuffle the names.
        unit = np.random.default_rng(seed).permutation(groups)[unit]
        cuts = list(GroupKFold(count).split(unit, groups=unit))
        if self.stratify and groups <= _STRATIFIED_GROUPS:
            with warnings.catch_warnings(action="ignore"), suppress(ValueError):  # Rare classes.
                even = list(StratifiedGroupKFold(count).split(unit, rows.target, unit))
                cuts = even if all(len(validation) for _, validation in even) else cuts
        return [Fold(train=train, validation=validation) for train, validation in cuts]

    def blocks(self, rows: Targets) -> Blocks:
        return Blocks(number=renumbered(rows.unit), weight=rows.weight, noun="groups")


def held_units(unit: Array, share: float, seed: int, strata: Array | None = None) -> Array:
    """Which rows to hold out: whole units, with as near `share` of each stratum as they allow."""
    sizes = np.bincount(unit)
    order = np.random.RandomState(seed).permutation(len(sizes))
    strata = np.zeros(len(sizes), int) if strata is None else strata
    held, owed = np.zeros(len(sizes), bool), 0.0
    for stratum in np.unique(strata):
        members = order[strata[order] == stratum]
        owed += share * sizes[members].sum()
        for member in members:  # Each that still fits...
            if owed < 1:
                break
            if sizes[member] <= owed:
                held[member], owed = True, owed - sizes[member]
        rest = members[~held[members]]
        if len(rest) and sizes[smallest := rest[sizes[rest].argmin()]] < 2 * owed:
            held[smallest], owed = True, owed - sizes[smallest]  # ...and one that comes nearer.
    if not held.any() or held.all():
        held = np.arange(len(sizes)) == sizes.argmin()
    return np.asarray(held[unit])


def _rows_of(units: Array, unit: Array) -> Array:
    """The rows that belong to `units`, in the order of `units`."""
    rank = np.full(unit.max() + 1, -1)
    rank[units] = np.arange(len(units))
    chosen = np.flatnonzero(rank[unit] >= 0)
    return chosen[np.argsort(rank[unit[chosen]], kind="stable")]
