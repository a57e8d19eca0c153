"""The rows whose target may be read, cut down to a size that is quick to learn from."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.core.store import Array
from tabtrial.data import screening
from tabtrial.split.shuffled import held_units

TEST_SHARE = 0.2
FEWEST_ROWS = 40  # In a sample that anything is concluded from.
_SEED = 0
_ROWS = 3000
_SURVEYED_ROWS = 5000
_FEWEST_UNITS = 60  # Large entities are thinned, so that a sample still holds this many.


@dataclass(frozen=True)
class Source:
    """The whole table, of which only `Source.training` hands out the target."""

    frame: pd.DataFrame
    target: str
    with_units: Collection[str] = ()  # The numbers that were written with one.

    @cached_property
    def survey(self) -> pd.DataFrame:
        """Some rows without the target, to rule columns out before all rows are read."""
        rows = _at_most(np.arange(len(self.frame)), _SURVEYED_ROWS)
        return self.frame.iloc[rows].drop(columns=self.target)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The survey's ranks, with mean 0 and variance 1, to compare many columns at once."""
        ranks = pd.DataFrame({name: as_ranks(column) for name, column in self.survey.items()})
        ranks = ranks.sample(frac=1, random_state=_SEED)  # Adjacent rows may be alike anyway.
        return ((ranks - ranks.mean()) / ranks.std()).fillna(0).astype("float32")

    @cached_property
    def _tested_at_random(self) -> Array:
        return tested_units(np.arange(len(self.frame)))

    def training(self, tested: Array, unit: Array | None = None) -> Array:
        """Some rows that neither a candidate, which has `tested`, nor a random split would test."""
        rows = np.flatnonzero(~tested & ~self._tested_at_random)
        if unit is None or len(rows) <= _ROWS:
            return _at_most(rows, _ROWS)
        sizes = np.bincount(unit[rows])
        order = np.random.default_rng(_SEED).permutation(np.flatnonzero(sizes))
        fitting = np.cumsum(sizes[order]).searchsorted(_ROWS)
        chosen = np.zeros(len(sizes), bool)
        chosen[order[: max(fitting, _FEWEST_UNITS)]] = True
        return _at_most(rows[chosen[unit[rows]]], _ROWS)


def tested_units(unit: Array) -> Array:
    return held_units(unit, TEST_SHARE, _SEED)


def fair_features(rows: pd.DataFrame, target: str) -> pd.DataFrame:
    """Without the target, ids, row numbers, constants and columns that give the target away."""
    kinds = {name: _kind(column) for name, column in rows.items() if name != target}
    rows = rows.drop(columns=list(screening.identifiers(rows, kinds)))
    return rows.drop(columns=[target, *screening.useless_or_leaking(rows, target)])


def as_numbers(column: pd.Series[Any]) -> Array:
    """Labels as their codes, and dates in order. Missing values are NaN."""
    if column.dtype == "category":
        return np.where(column.isna(), np.nan, column.cat.codes)
    if column.dtype.kind == "M":
        return (column - column.min()).dt.total_seconds().to_numpy(float)
    return column.to_numpy(float)


def as_ranks(column: pd.Series[Any]) -> Array:
    """The place of each value among the distinct ones, or -1 where it is missing."""
    return pd.factorize(as_numbers(column), sort=True)[0]


def as_outputs(column: pd.Series[Any], most_labels: int) -> Array:
    """(rows, outputs): a flag for each common label, or the number with its outliers drawn in."""
    if column.dtype == "category":
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        common = np.argsort(-np.bincount(codes), kind="stable")[:most_labels]
        return (codes[:, None] == common).astype(float)
    values = as_numbers(column)
    if np.isnan(values).all():
        return np.zeros((len(values), 1))
    low, middle, high = np.nanquantile(values, [0.005, 0.5, 0.995])
    values = np.nan_to_num(values.clip(low, high) - middle)
    return values[:, None] / (high - low or 1)


def is_whole(column: pd.Series[Any]) -> bool:
    if column.dtype.kind not in "fiu":
        return False
    values = column.dropna().to_numpy()
    return len(values) > 0 and bool((values == values.round()).all())


def _kind(column: pd.Series[Any]) -> str:
    if column.dtype == "category":
        return "category"
    return "date" if column.dtype.kind == "M" else "number"


def _at_most(rows: Array, count: int) -> Array:
    if len(rows) <= count:
        return rows
    return np.sort(np.random.default_rng(_SEED).choice(rows, count, replace=False))
