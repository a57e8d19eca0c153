"""Interaction features: products, ratios and differences of two numbers.

A tree cuts along one input at a time, so it needs many cuts to follow any of these.
"""

from typing import Literal, Self

import numpy as np

from tabtrial.core.store import Array
from tabtrial.features.transformer import FeatureName, TrainingRows, Transformer
from tabtrial.features.view import View

_OPERATIONS = {"*": np.multiply, "/": np.divide, "-": np.subtract}
_SAMPLED_ROWS = 5000

type Formula = tuple[str, str, str]  # A column, an operation and a column.


class ArithmeticFeatures(Transformer):
    """Each is scaled by its quartiles, and its tails are drawn in. An undefined one is 0."""

    kind: Literal["arithmetic"] = "arithmetic"
    order = 80
    formulas: list[Formula]
    centres: Array  # (formulas, 1)
    spreads: Array

    @classmethod
    def fit(cls, training: TrainingRows) -> list[Self]:
        if not (most := training.plan.arithmetic):
            return []
        sample = training.frame.iloc[:: 1 + len(training.frame) // _SAMPLED_ROWS]
        columns = [name for name in training.plan.columns("number") if sample[name].nunique() > 2]
        if not (formulas := _drawn(columns, most)):
            return []
        values = _evaluated(formulas, View(sample))
        values[np.isnan(values).all(axis=1)] = 0
        low, centres, high = np.nanquantile(values, [0.25, 0.5, 0.75], axis=1, keepdims=True)
        spreads = np.where(high > low, high - low, 1)
        return [cls(formulas=formulas, centres=centres, spreads=spreads)]

    def transform(self, view: View) -> Array:
        with np.errstate(all="ignore"):
            scaled = np.float32((_evaluated(self.formulas, view) - self.centres) / self.spreads)
            return np.asarray(np.nan_to_num(scaled / np.sqrt(1 + np.abs(scaled)), copy=False))

    @property
    def feature_names(self) -> list[FeatureName]:
        return [FeatureName(f"({a} {how} {b})", (a, b)) for a, how, b in self.formulas]


def _drawn(columns: list[str], most: int) -> list[Formula]:
    """At random, and alike in every fold. Choosing by the target would need cross-fitting."""
    firsts, seconds = np.triu_indices(len(columns), 1)
    count, operations = len(firsts) * len(_OPERATIONS), list(_OPERATIONS)
    chosen = np.random.default_rng(0).choice(count, min(most, count), replace=False)
    return [
        (columns[firsts[pair]], operations[operation], columns[seconds[pair]])
        for pair, operation in zip(*np.divmod(np.sort(chosen), len(operations)), strict=True)
    ]


def _evaluated(formulas: list[Formula], view: View) -> Array:
    """(formulas, rows), with NaN where one is undefined."""
    columns = tuple(dict.fromkeys(name for a, _, b in formulas for name in (a, b)))
    numbers = dict(zip(columns, view.numbers(columns), strict=True))
    with np.errstate(all="ignore"):
        values = np.array([_OPERATIONS[how](numbers[a], numbers[b]) for a, how, b in formulas])
    return np.where(np.isfinite(values), values, np.nan)


TRANSFORMERS = [ArithmeticFeatures]
