"""Categories: one-hot encoding of the common labels and, where there are many, target encoding."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.data.names import label_key
from tabtrial.features.transformer import (
    FEWEST_ROWS,
    FeatureName,
    TrainingRows,
    Transformer,
    storable,
)
from tabtrial.features.view import View, label_keys

_ONE_HOT_LEVELS = 32
_PRIOR_ROWS = 0.5, 10  # The least and the most smoothing of a label's mean, in rows.


class Levels(NamedTuple):
    """A column's labels, numbered."""

    of_rows: Array  # (rows,)
    keys: Array  # (levels,), as `label_key` spells them.
    common: Array  # The levels that may be stored, the commonest first.


def label_levels(column: pd.Series[Any], unit: Array, keep_case: bool | None) -> Levels:
    """A label that only one group has would name that group, and no row to come shares it."""
    codes, keys = label_keys(column, keep_case)
    level, labels = pd.factorize(keys, sort=True)
    return Levels(level[codes], labels, storable(level[codes], unit, len(labels)))


def _levels(training: TrainingRows, column: str) -> Levels:
    cells, unit, keep_case = (
        training.frame[column],
        training.rows.source,
        training.keeps_case(column),
    )
    return training.view.once((Levels, column), lambda: label_levels(cells, unit, keep_case))


class _CategoryEncoder(Transformer):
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


class OneHotEncoder(_CategoryEncoder):
    """A rare or unseen label is all zeros."""

    kind: Literal["one_hot"] = "one_hot"
    order = 40

    @classmethod
    def fit(cls, training: TrainingRows) -> list[Self]:
        fitted = []
        for name in training.plan.columns("category"):
            of_rows, keys, common = _levels(training, name)
            if of_rows.any():
                levels = list(keys[common[:_ONE_HOT_LEVELS]])
                fitted.append(cls(column=name, levels=levels, keep_case=training.keeps_case(name)))
        return fitted

    def transform(self, view: View) -> Array:
        return np.asarray(self.positions(view) == np.arange(len(self.levels))[:, None])

    @property
    def feature_names(self) -> list[FeatureName]:
        return [FeatureName(f"{self.column}={level}", (self.column,)) for level in self.levels]

    @classmethod
    def estimated_inputs(cls, frame: pd.DataFrame, kinds: Mapping[str, str], located: bool) -> int:
        """With the two of a target encoding."""
        categories = (name for name, kind in kinds.items() if kind == "category")
        return sum(min(frame[name].nunique(), _ONE_HOT_LEVELS + 2) for name in categories)


class TargetEncoder(_CategoryEncoder):
    """Each label's mean target, shrunk toward the overall mean (Micci-Barreca 2001), and the
    logarithm of its count."""

    kind: Literal["label_means"] = "label_means"
    order = 50
    table: Array  # (means + 1, levels + 1); the last column is for unseen labels.

    @classmethod
    def fit_transform(cls, training: TrainingRows) -> tuple[list[Self], Array | None]:
        fitted, inputs, count = [], [], len(training.rows)
        for name in training.plan.columns("category"):
            level, _, common = _levels(training, name)
            if len(common) <= _ONE_HOT_LEVELS:
                continue
            fitted.append(cls._fit(training, name, count))
            inputs.append(np.zeros((len(fitted[-1].table), count), np.float32))
            signal = training.signal()
            for fold in (fold for fold in training.inner if len(fold.train)):
                table = _table(level, signal, training.rows.truth, fold.train, count)
                inputs[-1][:, fold.validation] = table[:, level[fold.validation]]
        return fitted, np.concatenate(inputs) if inputs else None

    @classmethod
    def _fit(cls, training: TrainingRows, column: str, count: int) -> Self:
        level, keys, common = _levels(training, column)
        table = _table(level, training.signal(), training.rows.truth, np.arange(len(level)), count)
        return cls(
            column=column,
            levels=list(keys[common]),
            keep_case=training.keeps_case(column),
            table=table[:, [*common, -1]],
        )

    def for_all_folds(self, everything: TrainingRows) -> Self:
        count = len(everything.dev.folds.folds[-1].train)
        key = type(self), self.column
        return everything.once(key, lambda: self._fit(everything, self.column, count))

    def transform(self, view: View) -> Array:
        return self.table[:, self.positions(view)]

    @property
    def feature_names(self) -> list[FeatureName]:
        names = [*(f"mean target {i}" for i in range(1, len(self.table))), "count"]
        return [FeatureName(f"{self.column} {name}", (self.column,)) for name in names]


def _table(level: Array, signal: Array, truth: Targets, among: Array, count: int) -> Array:
    """From the rows `among`. Counts are scaled to `count` rows, as the model's fits saw them."""
    truth, width, level = truth.take(among), level.max() + 2, level[among]
    size, mass = np.bincount(level, minlength=width), np.bincount(level, truth.weight, width)
    centred = signal[among] - truth.mean(signal[among])
    means = [_shrunk_means(level, y, truth.weight, mass) for y in centred.T]
    frequency = np.log1p(size * count / len(among)) / 4
    # One heavy row among light ones would be given away as a lone row would.
    is_mixed = mass**2 >= 1.5 * np.bincount(level, truth.weight**2, width)
    return np.array([*means, frequency], np.float32) * ((size >= FEWEST_ROWS) & is_mixed)


def _shrunk_means(level: Array, y: Array, weight: Array, mass: Array) -> Array:
    """Empirical Bayes: the smoothing is the variance within labels over that between them."""
    totals, labels = np.bincount(level, weight * y, len(mass)), np.count_nonzero(mass)
    explained = (totals[mass > 0] ** 2 / mass[mass > 0]).sum()
    within = (weight @ y**2 - explained) / max(len(y) - labels, 1)
    between = (explained - labels * within) / mass.sum()
    prior = within / between if between > 0 and len(y) > labels else np.inf
    return np.asarray(totals / (mass + np.clip(prior, *_PRIOR_ROWS)))


TRANSFORMERS = [OneHotEncoder, TargetEncoder]
