"""Measure how much harder held-out groups, or later rows, are for a small forest."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabtrial.auto.structure.entities import Grouping
from tabtrial.auto.structure.sample import (
    FEWEST_ROWS,
    Source,
    as_outputs,
    as_ranks,
    fair_features,
)
from tabtrial.core.store import Array

# A ratio of root mean squared errors, and the standard errors that it takes to believe it.
_CLEARLY = {1.05: 3.5, 1.2: 2.5}
_FOLDS = 3
_LATER_SHARE = 0.3
_TREES = 40
_COLUMNS = 30
_CLASSES = 30


@dataclass(frozen=True)
class Difficulty:
    """The errors of the same rows when held out strictly, against when held out at random."""

    ratio: float
    standard_errors: float

    @property
    def is_clear(self) -> bool:
        return any(
            self.ratio >= ratio and self.standard_errors >= needed
            for ratio, needed in _CLEARLY.items()
        )


def probe_groups(source: Source, found: Grouping) -> Difficulty:
    rows, column = found.rows, found.columns[0] if found.is_named else None
    table = source.frame.iloc[rows]
    # A number stays: if it is a quantity after all, its held-out values are no harder.
    is_label = column is not None and table[column].dtype == "category"
    x, y = _inputs(table.drop(columns=[column] if is_label else []), source.target)
    unit = pd.factorize(found.unit[rows])[0]
    by_group, at_random = _folds(unit), _folds(np.arange(len(rows)))
    strict, loose = np.zeros((2, len(rows)))
    for fold in range(_FOLDS):
        held = by_group == fold
        strict[held] = _errors(x, y, ~held, held)
        held = at_random == fold
        # A model that is split at random would learn each named group's mean.
        known = x if column is None else np.column_stack([x, _group_means(y, unit, ~held)])
        loose[held] = _errors(known, y, ~held, held)
    return _gap(strict, loose, np.arange(len(rows)))


def probe_time(source: Source, rows: Array, moment: Array, unit: Array | None) -> Difficulty | None:
    """`moment` and `unit` have a number for each of `rows`. Units are kept apart on both sides."""
    if len(rows) < FEWEST_ROWS or moment.min() == moment.max():
        return None
    later = moment > min(np.quantile(moment, 1 - _LATER_SHARE), np.unique(moment)[-2])
    x, y = _inputs(source.frame.iloc[rows], source.target)
    x = np.column_stack([x, pd.factorize(moment, sort=True)[0]])
    unit = np.arange(len(rows)) if unit is None else pd.factorize(unit)[0]
    folds = _folds(unit)
    shuffled = np.random.default_rng(0).permutation(len(rows))
    strict, loose = np.zeros((2, len(rows)))
    for fold in range(_FOLDS):
        held, others = later & (folds == fold), folds != fold
        earlier = others & ~later
        if not held.any() or not earlier.any():
            continue
        as_many = shuffled[others[shuffled]][: earlier.sum()]
        strict[held], loose[held] = _errors(x, y, earlier, held), _errors(x, y, as_many, held)
    return _gap(strict[later], loose[later], unit[later])


def _inputs(table: pd.DataFrame, target: str) -> tuple[Array, Array]:
    """x: (rows, columns) as ranks, and y: (rows, outputs)."""
    y = as_outputs(table[target], _CLASSES)
    # Screening is the slow step, so a wide table is narrowed before it, and again after.
    table = table[[*_most_correlated(table.drop(columns=target), y, 2 * _COLUMNS), target]]
    features = fair_features(table, target)
    columns = [as_ranks(features[name]) for name in _most_correlated(features, y, _COLUMNS)]
    return np.column_stack(columns or [np.zeros(len(table))]), y


def _most_correlated(features: pd.DataFrame, y: Array, count: int) -> list[str]:
    names = list(features)
    if len(names) <= count:
        return names
    x = np.column_stack([as_ranks(features[name]) for name in names])
    covariances = x.T @ (y - y.mean(axis=0))
    strength = np.linalg.norm(covariances, axis=1) / np.maximum(x.std(axis=0), 1e-9)
    return [names[i] for i in np.argsort(-strength, kind="stable")[:count]]


def _folds(unit: Array) -> Array:
    """Each row's fold. Units are dealt out by size, so that the folds are about as large."""
    sizes = np.bincount(unit)
    order = np.lexsort([np.random.default_rng(0).random(len(sizes)), sizes])
    return np.argsort(order)[unit] % _FOLDS


def _group_means(y: Array, unit: Array, train: Array) -> Array:
    """(rows, outputs). A training row's own comes from other training rows."""
    from sklearn.model_selection import KFold
    from sklearn.preprocessing import TargetEncoder

    encoder = TargetEncoder(target_type="continuous", cv=KFold(5, shuffle=True, random_state=0))
    outputs = y.T[:1] if y.shape[1] <= 2 else y.T[:3]  # The commonest classes are enough.
    means = np.zeros((len(y), len(outputs)))
    for i, output in enumerate(outputs):
        means[train, i] = encoder.fit_transform(unit[train, None], output[train])[:, 0]
        means[~train, i] = encoder.transform(unit[~train, None])[:, 0]
    return means


def _errors(x: Array, y: Array, train: Array, held: Array) -> Array:
    """The squared error of each held row, which for classes is the Brier score."""
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(_TREES, min_samples_leaf=3, max_features=0.7, random_state=0)
    forest.fit(x[train], y[train] if y.shape[1] > 1 else y[train, 0])
    return np.square(forest.predict(x[held]).reshape(y[held].shape) - y[held]).sum(axis=1)


def _gap(strict: Array, loose: Array, unit: Array) -> Difficulty:
    """Rows that share a `unit` count as one observation."""
    tiny = 1e-12  # Either side may make no error at all.
    extra = np.bincount(pd.factorize(unit)[0], strict - loose)
    return Difficulty(
        ratio=float(np.sqrt((strict.mean() + tiny) / (loose.mean() + tiny))),
        standard_errors=float(extra.mean() / (extra.std() / np.sqrt(len(extra)) + tiny)),
    )
