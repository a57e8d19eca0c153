"""What the training rows were like: enough to notice unlike rows, and to make up typical ones."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.data.names import label_key
from tabtrial.data.settings import WRITTEN
from tabtrial.features.derive import numbers
from tabtrial.features.encoders import FEWEST_ROWS, label_levels
from tabtrial.rows import Rows
from tabtrial.splitting.split import Known
from tabtrial.store import Array, Record

REFERENCE_ROWS = 16
_POOLED_ROWS = 5  # Each reference row is made from this many, so that it is none of them.
_SAMPLE_ROWS = 3000


class Usual(Record):
    """One column."""

    span: tuple[float, float] | None = None  # Of a number, or of a date in days.
    labels: list[str] = []  # Those that enough rows hold, as the user wrote them.
    # The shares of held-out rows that were empty, and out of range or unseen.
    empty: float = 0
    odd: float = 0
    reference: list[float | str | None] = []  # Its cell in each made-up row.

    @cached_property
    def _keys(self) -> set[str]:
        return set(map(label_key, self.labels))

    def is_odd(self, column: "pd.Series[Any]", margin: float = 0) -> Array:
        """`margin` widens the range, by a share of its width."""
        if column.dtype == "category":
            unseen = [
                label_key(label) not in self._keys for label in column.cat.categories.tolist()
            ]
            return np.append(np.array(unseen, bool), False)[column.cat.codes.to_numpy()]
        if self.span is None:
            return np.asarray(column.notna())
        (least, most), values = self.span, numbers(column)
        room = margin * (most - least)
        return np.asarray((values < least - room) | (values > most + room))


def describe_columns(known: Known) -> dict[str, Usual]:
    rows, folds, pools = known.rows, known.folds.folds, _pools(known.rows, known.folds.table.target)
    profile = {}
    for name, column in rows.frame.drop(columns=known.folds.table.target).items():
        kind = known.folds.table.kinds[name]
        # Held-out rows show how odd ordinary new ones are: in time, every date is out of range.
        odd = sum(
            seen_in(column.iloc[f.train], kind, rows.unit[f.train])
            .is_odd(column.iloc[f.validation])
            .sum()
            for f in folds
        )
        usual = seen_in(column, kind, rows.unit)
        profile[name] = usual.model_copy(
            update={
                "empty": float((column.isna().sum() + 1) / (len(column) + 2)),
                "odd": 1.0
                if kind == "text"
                else float((odd + 2) / (len(known.folds.validation) + 3)),
                "reference": [_typical(column.iloc[pool], usual) for pool in pools],
            }
        )
    return profile


def reference_rows(profile: dict[str, Usual], kinds: dict[str, str]) -> pd.DataFrame:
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


def seen_in(column: "pd.Series[Any]", kind: str, unit: Array) -> Usual:
    if kind == "text":  # No text is kept, so every one is new, and that is usual.
        return Usual()
    if kind == "category":
        level, _, common = label_levels(column, unit)
        first = np.unique(level, return_index=True)[1]
        return Usual(labels=sorted(column.iloc[first[common]].dropna().tolist()))
    values = numbers(column)
    values = values[~np.isnan(values)]
    return Usual(span=(values.min(), values.max()) if len(values) else None)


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


def _typical(cells: "pd.Series[Any]", usual: Usual) -> float | str | None:
    if cells.count() < FEWEST_ROWS:
        return None
    if cells.dtype == "category":
        held = cells.dropna().tolist()
        return max(sorted(set(held).intersection(usual.labels)), key=held.count, default=None)
    values = numbers(cells.dropna())
    return float(round(values.mean()) if (values % 1 == 0).all() else f"{values.mean():.10g}")
