"""From the table's columns to each row's weight, unit, time and exposure."""

import math

import numpy as np
import pandas as pd

from tabtrial.config.data import Data
from tabtrial.config.settings import BadSetting
from tabtrial.config.split import Split
from tabtrial.core.rows import Rows
from tabtrial.core.store import Array
from tabtrial.data.names import require
from tabtrial.data.table import Schema
from tabtrial.split.clusters import find_clusters, number_groups


def with_metadata(frame: pd.DataFrame, schema: Schema, data: Data, split: Split) -> Rows:
    """A class's target is its place among the sorted labels, as scikit-learn would have it."""
    roles = {"split.group": split.group, "split.column": split.column, "data.weight": data.weight}
    named = {key: require(name, frame.columns, key) for key, name in roles.items() if name}
    for key, name in named.items():
        if name == schema.target:
            raise BadSetting(key, f'"{name}" is the target. Choose another column.')
    table = frame.drop(columns=list(named.values()))  # A time is also a fair feature.

    if split.group:
        unit = number_groups(frame[named["split.group"]])
    elif split.clusters:
        columns = [require(name, table.columns, "split.clusters") for name in split.clusters]
        unit = find_clusters(table[columns])
        table = table.drop(columns=columns if len(columns) == 1 else [])  # One alone is an id.
    else:
        unit = _copies(table, split)

    target = frame[schema.target]
    is_class = schema.task == "classification"
    weight = weights(frame[named["data.weight"]]) if data.weight else np.ones(len(frame))
    exposure = _exposures(table, data.exposure, schema) if data.exposure else None
    return Rows(
        frame=table,
        target=pd.factorize(target.astype("str"), sort=True)[0] if is_class else target.to_numpy(),
        weight=weight if exposure is None else weight * (exposure > 0),
        exposure=exposure,
        unit=unit,
        original=_equal_rows(table) if split.copies == "apart" and not split.is_grouped else None,
        time=times(frame, split),
    )


def weights(column: pd.Series[float]) -> Array:
    if column.dtype != float:
        raise BadSetting("data.weight", f'"{column.name}" does not hold numbers. Choose another.')
    if (wrong := ~(column >= 0)).any() or not column.any():
        message = f"is empty or negative in {wrong.sum():,} rows" if wrong.any() else "is always 0"
        raise BadSetting("data.weight", f'"{column.name}" {message}. Give each row a weight.')
    return column.to_numpy()


def _exposures(table: pd.DataFrame, name: str, schema: Schema) -> Array:
    """A row without exposure, and without anything to show for it, is left out."""
    column = table[require(name, table.columns, "data.exposure")]
    if schema.task != "regression" or column.dtype != float or column.name == schema.target:
        message = "it needs a target of numbers, and another column of numbers. Choose those."
        raise BadSetting("data.exposure", message)
    if (wrong := ~(column > 0) & ~((column == 0) & (table[schema.target] == 0))).any():
        raise BadSetting(
            "data.exposure",
            f'"{column.name}" is empty, negative, or 0 beside a target above 0, in {wrong.sum():,} '
            f"rows, such as row {wrong.argmax() + 1:,}. Fix or remove them.",
        )
    return column.to_numpy()


def times(frame: pd.DataFrame, split: Split) -> Array | None:
    """Ranks. A row without a time counts as the earliest, so it is only ever trained on."""
    if not split.time:
        return None if split.shuffle else np.arange(len(frame))
    rank = np.zeros(len(frame), np.int64)
    for name in split.time:
        column = frame[require(name, frame.columns, "split.time")]
        if column.dtype == "category":
            raise BadSetting("split.time", f'"{column.name}" is text. Use dates or numbers.')
        codes = pd.factorize(column, sort=True)[0] + 1
        rank = pd.factorize(rank * (codes.max() + 1) + codes, sort=True)[0]
    return rank


def _copies(table: pd.DataFrame, split: Split) -> Array:
    if split.copies == "apart":
        return np.arange(len(table))
    copies = _equal_rows(table)
    together = split.copies == "together" or _accidental(table, copies)
    return copies if together else np.arange(len(table))


def _equal_rows(table: pd.DataFrame) -> Array:
    return pd.factorize(pd.util.hash_pandas_object(table, index=False))[0]


def _accidental(table: pd.DataFrame, copies: Array) -> bool:
    """Whether equal rows are too unlikely to be chance, given how common their values are."""
    repeated = np.bincount(copies)[copies] > 1
    if not repeated.any():
        return False
    log_twins = np.full(repeated.sum(), math.log(len(table)))  # Expected, if columns are unrelated.
    for _, column in table.items():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        log_twins += np.log(np.bincount(codes)[codes[repeated]] / len(table))
    return bool(np.median(log_twins) < math.log(0.01))
