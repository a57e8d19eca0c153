"""What the training rows were like: enough to notice unlike rows, and to make up typical ones."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.config.data import WRITTEN
from tabtrial.core.rows import Rows
from tabtrial.core.store import Array, Record
from tabtrial.data.names import label_key
from tabtrial.data.table import Schema
from tabtrial.features.derive import numbers
from tabtrial.features.transformer import FEWEST_ROWS
from tabtrial.features.transformers.categorical import label_levels
from tabtrial.split.sets import DevSet

REFERENCE_ROWS = 16
_POOLED_ROWS = 5  # Each reference row is made from this many, so that it is none of them.
_SAMPLE_ROWS = 3000


class ColumnProfile(Record):
    """One column."""

    span: tuple[float, float] | None = None  # Of a number, or of a date in days.
    labels: list[str] = []  # Those that enough rows hold, as the user wrote them.
    keep_case: bool | None = None
    # The shares of held-out rows that were empty, and out of range or unseen.
    empty: float = 0
    odd: float = 0
    reference: list[float | str | None] = []  # Its cell in each made-up row.

    @cached_property
    def _keys(self) -> set[str]:
        return {label_key(label, self.keep_case) for label in self.labels}

    def is_odd(self, column: pd.Series[Any]) -> Array:
        if column.dtype == "category":
            labels = column.array.categories.tolist()
            unseen = [label_key(label, self.keep_case) not in self._keys for label in labels]
            return np.array([*unseen, False])[column.array.codes]
        if self.span is None:
            return np.asarray(column.notna())
        (least, most), values = self.span, numbers(column)
        return np.asarray((values < least) | (values > most))


def describe_columns(dev: DevSet) -> dict[str, ColumnProfile]:
    rows, table = dev.rows, dev.folds.table
    pools, profile = _pools(rows, table.target), {}
    for name, column in rows.frame.drop(columns=table.target).items():
        usual = seen_in(column, table, rows.source)
        profile[name] = usual.model_copy(
            update={
                "empty": float((column.isna().sum() + 1) / (len(column) + 2)),
                "odd": 1.0 if table.kinds[name] == "text" else _odd_share(column, dev),
                "reference": [_typical(column.array.take(pool), usual) for pool in pools],
            }
        )
    return profile


def _odd_share(column: pd.Series[Any], dev: DevSet) -> float:
    """Held-out rows show how odd ordinary new ones are: in time, every date is out of range."""
    odd = held = 0
    for fold in dev.folds.folds:
        usual = seen_in(column.take(fold.train), dev.folds.table, dev.rows.source[fold.train])
        odd += int(usual.is_odd(column.take(fold.validation)).sum())
        held += len(fold.validation)
    return (odd + 2) / (held + 3)


def reference_rows(profile: dict[str, ColumnProfile], kinds: dict[str, str]) -> pd.DataFrame:
    """The made-up rows, typed. Without a profile, one empty row, which a model fills in."""

    def column(name: str, kind: str) -> Any:
        cells = profile[name].reference if profile else [None]
        if kind in WRITTEN:
            return pd.Categorical(pd.array(cells, "str"))
        values = np.array(cells, float)
        if kind == "date":
            return pd.to_datetime(np.round(values * 86_400), unit="s").as_unit("us")
        return values

    return pd.DataFrame({name: column(name, kind) for name, kind in kinds.items()})


def seen_in(column: pd.Series[Any], table: Schema, unit: Array) -> ColumnProfile:
    kind, keep_case = table.kinds[str(column.name)], table.spelling.keeps_case.get(str(column.name))
    if kind == "text":  # No text is kept, so every one is new, and that is usual.
        return ColumnProfile()
    if kind == "category":
        level, _, common = label_levels(column, unit, keep_case)
        first = np.unique(level, return_index=True)[1]
        return ColumnProfile(
            labels=sorted(column.iloc[first[common]].dropna().tolist()), keep_case=keep_case
        )
    values = numbers(column)
    values = values[~np.isnan(values)]
    return ColumnProfile(span=(values.min(), values.max()) if len(values) else None)


def _pools(rows: Rows, target: str) -> list[Array]:
    """Small sets of alike rows, from all over the target's range, in an order that hides it."""
    random = np.random.default_rng(0)
    sample = random.permutation(len(rows))[:_SAMPLE_ROWS]
    frame = rows.frame.drop(columns=target).iloc[sample]
    labels = frame.select_dtypes("category")
    ranks = frame.drop(columns=list(labels)).rank(pct=True).fillna(-0.5).to_numpy(float)
    codes = labels.apply(lambda column: column.cat.codes).to_numpy()
    middles = (np.arange(REFERENCE_ROWS) + 0.5) / REFERENCE_ROWS * len(sample)
    pools = []
    for anchor in np.argsort(rows.target[sample], kind="stable")[middles.astype(int)]:
        distance = np.abs(ranks - ranks[anchor]).sum(axis=1) + (codes != codes[anchor]).sum(1) / 2
        pools.append(sample[np.argsort(distance, kind="stable")[:_POOLED_ROWS]])
    return [pools[i] for i in random.permutation(REFERENCE_ROWS)]


def _typical(cells: Any, usual: ColumnProfile) -> float | str | None:
    """`cells` are a pandas array."""
    if len(cells := cells[~cells.isna()]) < FEWEST_ROWS:
        return None
    if cells.dtype == "category":
        held = cells.tolist()
        return max(sorted(set(held).intersection(usual.labels)), key=held.count, default=None)
    values = numbers(cells)
    return float(round(values.mean()) if (values % 1 == 0).all() else f"{values.mean():.10g}")
