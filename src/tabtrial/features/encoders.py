"""Encoders turn one column into a model's inputs. Each gives (inputs, rows), never NaN."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from tabtrial.core.rows import Rows
from tabtrial.core.store import Array, Record
from tabtrial.data.names import label_key
from tabtrial.features.derive import numbers
from tabtrial.features.normalizers import Scaler, Step, fit_scaler
from tabtrial.features.view import View, label_keys
from tabtrial.split.splitter import Fold, Splitter

ONE_HOT_LEVELS = 32
FEWEST_ROWS = 3  # No label, and no mean target, is stored for fewer.
MOST_RATIOS = 8
_ROWS_FOR_EXTRAS = 1000  # With fewer, ratios and the month cost more than they give.
_GROWING_TOGETHER = 0.8  # A rank correlation.
_PRIOR_ROWS = 0.5, 10  # A label's mean target is pulled to the overall one as if by some rows.
_CYCLES = {"day": 1.0, "week": 7.0, "month": 30.436875, "year": 365.2425}  # In days.


@dataclass(frozen=True)
class TrainingRows:
    """A fold's training rows: all that an encoder may learn from."""

    rows: Rows
    signal: Array  # (rows, k): the standardized target, or a 0/1 column for each common class.
    splitter: Splitter
    keeps_case: Mapping[str, bool]  # By column, where it differs from the usual.

    @property
    def frame(self) -> pd.DataFrame:
        return self.rows.frame

    @cached_property
    def inner(self) -> list[Fold]:
        """A row's inputs may draw only on targets that would be known if it were held out."""
        return self.splitter.inner(self.rows.truth)


class NumericFeature(Record):
    """This and `MissingIndicator` are applied many at a time, by `Numbers`."""

    kind: Literal["number"] = "number"
    column: str
    per: str | None = None  # A column to divide it by.
    scaler: Scaler
    fill: float

    def scaled(self, frame: pd.DataFrame) -> Array:
        return self.scaler.apply(_values(frame, self.column, self.per))


class MissingIndicator(Record):
    """Whether a number is missing."""

    kind: Literal["gap"] = "gap"
    number: NumericFeature


class CyclicalFeatures(Record):
    """A date's place in the day, the week, the month and the year, each as a point on a circle."""

    kind: Literal["cycles"] = "cycles"
    column: str
    periods: list[float]

    def encode(self, view: View) -> Array:
        angles = 2 * np.pi * view.numbers((self.column,)) / np.array(self.periods)[:, None]
        return np.nan_to_num(np.concatenate([np.sin(angles), np.cos(angles)]))


class _Labels(Record):
    column: str
    levels: list[str]  # As `label_key` spells them; "" is the missing label.
    keep_case: bool | None = None

    @cached_property
    def _index(self) -> dict[str, int]:
        return {label_key(level, self.keep_case): i for i, level in enumerate(self.levels)}

    def positions(self, view: View) -> Array:
        """Each row's place in `levels`, or -1."""
        codes, keys = view.labels(self.column, self.keep_case)
        return np.asarray(np.array([self._index.get(key, -1) for key in keys], int)[codes])


class OneHotEncoder(_Labels):
    """A rare or unseen label is all zeros."""

    kind: Literal["one_hot"] = "one_hot"

    def encode(self, view: View) -> Array:
        return np.asarray(self.positions(view) == np.arange(len(self.levels))[:, None])


class TargetEncoder(_Labels):
    """For a category with many labels: each one's mean target, and how common it is."""

    kind: Literal["label_means"] = "label_means"
    table: Array  # (k + 1, levels + 1); the last column is for unseen labels.

    def encode(self, view: View) -> Array:
        return self.table[:, self.positions(view)]


def fit_number(
    column: str, chain: Sequence[Step], rows: TrainingRows, per: str | None = None
) -> list[NumericFeature | MissingIndicator]:
    values = _values(rows.frame, column, per)
    scaler = fit_scaler(chain, values)
    values = np.sort(values)
    if not np.nanmax(values, initial=-np.inf) > values[0]:  # Nothing was learned of other values.
        only = float(np.nan_to_num(values[0]))
        scaler = Scaler(steps=[("clip", [only, only]), *scaler.steps])
    scaled = scaler.apply(values)  # In order, quantiles are looked up ten times as fast.
    present = scaled[~np.isnan(scaled)]
    number = NumericFeature(
        column=column, per=per, scaler=scaler, fill=np.median(present) if len(present) else 0
    )
    return (
        [number] if len(present) in (0, len(values)) else [number, MissingIndicator(number=number)]
    )


def fit_ratios(columns: list[str], rows: TrainingRows) -> list[NumericFeature | MissingIndicator]:
    """Amounts that grow together, such as rooms and households, say most as one per the other."""
    sample = rows.frame[columns].iloc[:: 1 + len(rows.frame) // 3000]
    amounts = sample.loc[:, (sample.min() >= 0) & ((sample > 0).mean() > 0.9) & (sample.skew() > 1)]
    if amounts.shape[1] < 2 or len(sample) < _ROWS_FOR_EXTRAS:
        return []
    ranks = amounts.rank()
    together = np.triu(np.corrcoef(ranks.fillna(ranks.mean()), rowvar=False), 1)
    closest = np.argsort(-together, axis=None, kind="stable")[:MOST_RATIOS]
    quantile = [Step.model_validate("quantile")]
    return [
        fit_number(amounts.columns[a], quantile, rows, per=amounts.columns[b])[0]
        for a, b in zip(*np.unravel_index(closest, together.shape), strict=True)
        if together[a, b] > _GROWING_TOGETHER
    ]


def fit_cycles(column: str, rows: TrainingRows) -> list[CyclicalFeatures]:
    """Only the cycles that the training dates cover and vary in."""
    days = numbers(rows.frame[column].dropna())
    periods = [
        period
        for name, period in _CYCLES.items()
        if len(days) >= (_ROWS_FOR_EXTRAS if name == "month" else 1)
        and np.ptp(days) >= period
        and np.ptp(days % period) > 0
    ]
    return [CyclicalFeatures(column=column, periods=periods)] if periods else []


def fit_category(
    column: str, rows: TrainingRows
) -> list[tuple[OneHotEncoder | TargetEncoder, Array | None]]:
    """The encoders, each with the training rows' own inputs where those are special."""
    keep_case = rows.keeps_case.get(column)
    level, labels, common = label_levels(rows.frame[column], rows.rows.unit, keep_case)
    if not level.any():
        return []
    one_hot = OneHotEncoder(
        column=column, levels=list(labels[common[:ONE_HOT_LEVELS]]), keep_case=keep_case
    )
    if len(common) <= ONE_HOT_LEVELS:
        return [(one_hot, None)]
    means = fit_label_means(column, rows, len(level))
    own = np.zeros((len(means.table), len(level)), np.float32)
    for fold in rows.inner:
        if len(fold.train):
            table = _label_table(level, rows, fold.train, len(level))
            own[:, fold.validation] = table[:, level[fold.validation]]
    return [(one_hot, None), (means, own)]


def fit_label_means(column: str, rows: TrainingRows, count: int) -> TargetEncoder:
    """`count` is the number of rows that the model's fits trained on."""
    keep_case = rows.keeps_case.get(column)
    level, labels, common = label_levels(rows.frame[column], rows.rows.unit, keep_case)
    table = _label_table(level, rows, np.arange(len(level)), count)
    levels, table = list(labels[common]), table[:, [*common, -1]]
    return TargetEncoder(column=column, levels=levels, keep_case=keep_case, table=table)


def label_levels(
    column: pd.Series[Any], unit: Array, keep_case: bool | None
) -> tuple[Array, Array, Array]:
    """Each row's level, each level's key, and the levels that may be stored, commonest first.

    A label that only one group has would name that group, and no row to come shares it.
    """
    codes, keys = label_keys(column, keep_case)
    level, labels = pd.factorize(keys, sort=True)
    level = level[codes]
    return level, labels, storable(level, unit, len(labels))


def storable(level: Array, unit: Array, levels: int) -> Array:
    """The levels that enough rows hold, of more than one unit; the commonest first."""
    counts, last = np.bincount(level, minlength=levels), np.zeros(levels, unit.dtype)
    last[level] = unit
    is_shared = np.bincount(level, unit != last[level], levels) > 0
    by_count = np.argsort(-counts, kind="stable")
    return by_count[((counts >= FEWEST_ROWS) & is_shared)[by_count]]


def _label_table(level: Array, rows: TrainingRows, among: Array, count: int) -> Array:
    """(k + 1, levels + 1): each level's means and frequency. The last is for unseen labels."""
    truth, width, level = rows.rows.truth.take(among), level.max() + 2, level[among]
    size, mass = np.bincount(level, minlength=width), np.bincount(level, truth.weight, width)
    centred = rows.signal[among] - truth.mean(rows.signal[among])
    means = [_shrunk_means(level, y, truth.weight, mass) for y in centred.T]
    frequency = np.log1p(size * count / len(among)) / 4
    # One heavy row among light ones would be given away as a lone row would.
    is_mixed = mass**2 >= 1.5 * np.bincount(level, truth.weight**2, width)
    return np.array([*means, frequency], np.float32) * ((size >= FEWEST_ROWS) & is_mixed)


def _shrunk_means(level: Array, y: Array, weight: Array, mass: Array) -> Array:
    """The more the labels differ, beside the noise within each, the less they are shrunk."""
    totals, labels = np.bincount(level, weight * y, len(mass)), np.count_nonzero(mass)
    explained = (totals[mass > 0] ** 2 / mass[mass > 0]).sum()
    within = (weight @ y**2 - explained) / max(len(y) - labels, 1)
    between = (explained - labels * within) / mass.sum()
    prior = within / between if between > 0 and len(y) > labels else np.inf
    return np.asarray(totals / (mass + np.clip(prior, *_PRIOR_ROWS)))


def _values(frame: pd.DataFrame, column: str, per: str | None) -> Array:
    values = numbers(frame[column])
    return values if per is None else ratio(values, numbers(frame[per]))


def ratio(values: Array, per: Array) -> Array:
    with np.errstate(all="ignore"):
        found = values / per
    return np.where(np.isfinite(found), found, np.nan)
