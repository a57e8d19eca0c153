"""Cyclical encoding of dates."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from tabtrial.core.store import Array
from tabtrial.features.derive import numbers
from tabtrial.features.transformer import FeatureName, TrainingRows, Transformer
from tabtrial.features.view import View

_PERIODS = {1.0: "day", 7.0: "week", 30.436875: "month", 365.2425: "year"}  # In days.
_ROWS_FOR_MONTHS = 1000  # With fewer, that cycle costs more than it gives.


class CyclicalFeatures(Transformer):
    """The sine and cosine of a date's place in the day, the week, the month and the year."""

    kind: Literal["cycles"] = "cycles"
    order = 30
    column: str
    periods: list[float]

    @classmethod
    def fit(cls, training: TrainingRows) -> list[Self]:
        found = {name: _periods(training.frame[name]) for name in training.plan.columns("date")}
        return [cls(column=name, periods=periods) for name, periods in found.items() if periods]

    def transform(self, view: View) -> Array:
        angles = 2 * np.pi * view.numbers((self.column,)) / np.array(self.periods)[:, None]
        return np.nan_to_num(np.concatenate([np.sin(angles), np.cos(angles)]))

    @property
    def feature_names(self) -> list[FeatureName]:
        return [
            FeatureName(f"{self.column} {wave} {_PERIODS[period]}", (self.column,))
            for wave in ("sin", "cos")
            for period in self.periods
        ]


def _periods(dates: pd.Series[Any]) -> list[float]:
    """Only those that the dates cover and vary in."""
    days = numbers(dates.dropna())
    return [
        period
        for period, name in _PERIODS.items()
        if len(days) >= (_ROWS_FOR_MONTHS if name == "month" else 1)
        and np.ptp(days) >= period
        and np.ptp(days % period) > 0
    ]


TRANSFORMERS = [CyclicalFeatures]
