"""How alike the rows of one group are."""

from typing import Any

import numpy as np
import pandas as pd

from tabtrial.auto.structure.sample import as_outputs
from tabtrial.core.store import Array

HARDLY_VARIES = 0.9
CONSTANT = 0.99
_LABELS = 10
_PAIRS = 400
_RANGES = 8  # A few ranges of a quantity tell nearly as much as its values.
_VALUES_IN_A_RANGE = 6
_RARE = 0.9  # A column with one value in this share of the rows is constant in groups by chance.


def intraclass_correlation(column: pd.Series[Any], unit: Array) -> float:
    """The share of the column's variance that lies between units: 0 by chance, 1 if constant."""
    values, unit = as_outputs(column, _LABELS), pd.factorize(unit)[0]
    freedom = len(unit) - unit.max() - 1
    if freedom < 10 or not (total := values.var(axis=0, ddof=1).sum()):
        return 0.0
    within = np.square(values - _means(values, unit)[unit]).sum() / freedom
    return float(max(0, 1 - within / total))


def intraclass_correlations(rows: pd.DataFrame, unit: Array) -> pd.Series[float]:
    """For each column that varies enough to tell, the most alike first."""
    found = {
        name: intraclass_correlation(column, unit)
        for name, column in rows.items()
        if _varies(column)
    }
    return pd.Series(found, dtype=float).sort_values(ascending=False, kind="stable")


def rough_correlations(scores: pd.DataFrame, name: str) -> pd.Series[float]:
    """Of all other columns of `Source.scores` in one quick pass, to shortlist in a wide table."""
    values = scores[name].to_numpy()
    order = np.argsort(values, kind="stable")
    are_mates = np.diff(values[order]) == 0
    first, second = order[:-1][are_mates][:_PAIRS], order[1:][are_mates][:_PAIRS]
    table = scores.to_numpy()
    products = np.einsum("ij,ij->j", table[first], table[second]) / max(len(first), 1)
    return pd.Series(products, scores.columns).drop(name)


def follows(column: pd.Series[Any], number: pd.Series[float]) -> bool:
    """Whether near numbers go with like values of `column`, as they do for a quantity."""
    unit = pd.factorize(number, sort=True)[0]
    ranges = np.clip((unit.max() + 1) // _VALUES_IN_A_RANGE, 2, _RANGES)
    if (
        intraclass_correlation(column, unit * ranges // (unit.max() + 1))
        >= intraclass_correlation(column, unit) / 2
    ):
        return True
    means = _means(as_outputs(column, _LABELS), unit)
    # Von Neumann's ratio: 2 for values in no order, and near 0 along a smooth curve.
    return bool(np.square(np.diff(means, axis=0)).mean() < means.var(axis=0).mean())


def _means(values: Array, unit: Array) -> Array:
    sums = np.column_stack([np.bincount(unit, output) for output in values.T])
    return sums / np.bincount(unit)[:, None]


def _varies(column: pd.Series[Any]) -> bool:
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    return bool(np.bincount(codes).max() < _RARE * len(codes))
