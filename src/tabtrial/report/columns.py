"""The table's columns: statistics of each split, shifts between them, and histograms."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from tabtrial.core.store import Array
from tabtrial.data.tokenize import mean_words
from tabtrial.evaluation.ranking import Ranking
from tabtrial.evaluation.summary import figure
from tabtrial.features.derive import numbers
from tabtrial.features.transformer import FEWEST_ROWS

MOST_COLUMNS = 500
_MOST_SETS = 5
_SAMPLE_ROWS = 20_000
_BINS = 24
_NOTABLE_SHIFT = 0.1  # The share of rows that would have to move.


@dataclass(frozen=True)
class Statistics:
    column: str
    by_split: dict[str, list[str]]  # Missing, mean, deviation, minimum, median, maximum; or a text.
    shifts: list[str]  # The splits that differ from the training rows.


@dataclass(frozen=True)
class Histogram:
    heights: list[int]  # From 0 to 30.
    low: str
    high: str


def statistics(
    splits: Mapping[str, pd.DataFrame], columns: list[str], kinds: Mapping[str, str]
) -> list[Statistics]:
    """The first split is the training rows. The shifted columns come first."""
    training, *others = splits
    level = 0.01 / max(len(columns) * len(others), 1)  # For all the tests together.
    found = [
        Statistics(
            column,
            {name: _describe(rows[column], kinds[column]) for name, rows in splits.items()},
            [n for n in others if _shifted(splits[training][column], splits[n][column], level)],
        )
        for column in columns[:MOST_COLUMNS]
    ]
    return sorted(found, key=lambda one: not one.shifts)


def histograms(ranking: Ranking, training: pd.DataFrame) -> dict[str, dict[str, Histogram]]:
    """By column: as it is, then under each feature set that changes it."""
    rows = _sample(training)
    sets = [(name, summary) for name, summary in ranking.feature_sets.items() if not summary.is_raw]
    widest = sorted(sets, key=lambda pair: -len(pair[1].columns))[:_MOST_SETS]
    found: dict[str, dict[str, Histogram]] = {}
    for name, summary in widest:
        for number in [number for number in summary.numbers if number.per is None][:MOST_COLUMNS]:
            column = rows[number.column]
            if number.column not in found:
                found[number.column] = {"": _histogram(numbers(column), column.dtype.kind == "M")}
            found[number.column][name] = _histogram(number.scaler.transform(numbers(column)))
    return found


def _sample(rows: Any) -> Any:
    return rows.iloc[:: 1 + len(rows) // _SAMPLE_ROWS]


def _spelt(value: float, is_date: bool) -> str:
    return str(np.datetime64(int(value), "D")) if is_date else figure(value)


def _describe(column: pd.Series[Any], kind: str) -> list[str]:
    missing, present = f"{column.isna().mean():.1%}", column.dropna()
    if not len(present):
        return [missing, ""]
    if kind == "text":
        return [missing, f"text, of {mean_words(_sample(present).tolist()):,.0f} words on average"]
    if kind == "category":
        shares = present.value_counts(normalize=True)
        # A rarer one may be a person.
        shown = shares[shares * len(present) > FEWEST_ROWS - 0.5][:3]
        common = ", ".join(f"{str(label)[:30]} {share:.0%}" for label, share in shown.items())
        return [missing, f"{(shares > 0).sum():,} labels: {common or 'all rare'}"]
    values, is_date = numbers(present), column.dtype.kind == "M"
    mean, *quantiles = (
        _spelt(v, is_date) for v in (values.mean(), *np.quantile(values, [0, 0.5, 1]))
    )
    return [missing, mean, figure(values.std()) + " days" * is_date, *quantiles]


def _shifted(a: pd.Series[Any], b: pd.Series[Any], level: float) -> bool:
    """A chi-squared test on ten bins, or on the commonest labels, and a size that matters."""
    a, b = _sample(a), _sample(b)
    if a.dtype == "category":
        labels = pd.Index(pd.concat([a, b]).value_counts().index[:10].tolist())
        bins = [labels.get_indexer(side.astype(object)) + 1 for side in (a, b)]
    else:
        edges = np.nanquantile(np.append(numbers(a), 0), np.linspace(0.1, 0.9, 9))
        bins = [np.where(s.isna(), 10, np.searchsorted(edges, numbers(s))) for s in (a, b)]
    counts = np.array([np.bincount(side, minlength=11) for side in bins])
    counts = counts[:, counts.sum(axis=0) >= 10]
    if counts.shape[1] < 2 or not counts.sum(axis=1).all():
        return False
    moved = np.abs(np.subtract(*(counts / counts.sum(axis=1, keepdims=True)))).sum() / 2
    if moved <= _NOTABLE_SHIFT:
        return False
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return bool(chdtrc(counts.shape[1] - 1, ((counts - expected) ** 2 / expected).sum()) < level)


def _histogram(values: Array, is_date: bool = False) -> Histogram:
    values = values[np.isfinite(values)]
    if not len(values):
        return Histogram([], "", "")
    low, high = values.min(), values.max()
    counts = np.bincount(((values - low) / (high - low or 1) * (_BINS - 1e-9)).astype(int))
    heights = np.ceil(30 * counts / counts.max()).astype(int).tolist()
    return Histogram(heights, _spelt(low, is_date), _spelt(high, is_date))
