"""Decide which rows train, which validate and which are kept for the test."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabtrial import limits
from tabtrial.data.names import label_key, require
from tabtrial.data.table import Schema
from tabtrial.settings import BadSetting
from tabtrial.splitting.settings import Split
from tabtrial.store import Array, Record

PARTS = ("train", "validation", "test")


class Fold(Record):
    train: Array  # Row positions.
    validation: Array


class Folds(Record):
    """All that training may know about the rows. Nothing here describes a test row."""

    table: Schema
    classes: list[str]
    folds: list[Fold]
    units: Array  # (rows,): rows that had to stay together share a number.
    copies: Array  # (rows,): equal rows share a number.

    @property
    def validation(self) -> Array:
        """The validation rows of all folds, in the order in which predictions are kept."""
        return np.concatenate([fold.validation for fold in self.folds])


@dataclass(frozen=True)
class Parts:
    rows: pd.DataFrame
    folds: Folds
    test: pd.DataFrame
    copies_kept_together: int


def split_table(frame: pd.DataFrame, schema: Schema, split: Split, test_rows: int = 0) -> Parts:
    """`test_rows` is how many rows, at the end of `frame`, came from a separate test file."""
    named = {
        key: require(name, frame.columns, f"split.{key}")
        for key in ("time", "group", "column")
        if (name := getattr(split, key))
    }
    # A time is also a fair feature; a group's id and a row's part are not.
    helpers = [name for key, name in named.items() if key != "time"]
    if schema.target in helpers:
        raise BadSetting("split", f'"{schema.target}" is the target. Split by another column.')
    table = frame.drop(columns=helpers)
    copies = pd.factorize(pd.util.hash_pandas_object(table, index=False))[0]
    cutter = _Cutter(frame, named, split, _units(frame, table, copies, named, split), schema)

    rest, test = np.split(np.arange(len(frame)), [len(frame) - test_rows])
    rest, validation = cutter.limit(rest), np.arange(0)
    if "column" in named:
        part = _read_parts(frame[named["column"]].iloc[rest])
        rest, validation, marked = (rest[part == name] for name in PARTS)
        test = np.concatenate([marked, test])
    elif not test_rows and split.test:
        rest, test = cutter.holdout(rest, split.test, split.seed, "test")
    if len(validation) and len(rest):
        folds = [(rest, validation)]
    elif split.folds:
        folds = cutter.k_fold(rest, split.folds, split.seed + 1)
    else:
        folds = [cutter.holdout(rest, split.validation, split.seed + 1, "validation")]

    kept = np.sort(np.concatenate([rest, validation]))
    rows, units = table.iloc[kept].reset_index(drop=True), pd.factorize(cutter.units[kept])[0]
    record = Folds(
        table=schema.model_copy(update={"kinds": {name: schema.kinds[name] for name in table}}),
        classes=_classes(rows[schema.target]) if schema.task == "classification" else [],
        folds=[Fold(train=kept.searchsorted(a), validation=kept.searchsorted(b)) for a, b in folds],
        units=units,
        copies=pd.factorize(copies[kept])[0],
    )
    together = 0 if named or not split.shuffle else len(frame) - len(np.unique(cutter.units))
    return Parts(rows, record, table.iloc[test].reset_index(drop=True), together)


def _units(
    frame: pd.DataFrame, table: pd.DataFrame, copies: Array, named: dict[str, str], split: Split
) -> Array:
    """A number for each row, shared by rows that must not be parted. Times are in order."""
    if key := next((key for key in ("time", "group") if key in named), None):
        column = frame[named[key]]
        if column.isna().any():
            message = f'"{column.name}" is empty in {column.isna().sum():,} rows. Fill them in.'
            raise BadSetting(f"split.{key}", message)
        if key == "time" and column.dtype == "category":
            raise BadSetting("split.time", f'"{column.name}" is text. Use dates or numbers.')
        return pd.factorize(column, sort=key == "time")[0]
    together = split.copies == "together" or (split.copies == "auto" and _accidental(table, copies))
    return copies if together and split.shuffle else np.arange(len(frame))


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


def _read_parts(column: "pd.Series[Any]") -> Array:
    parts = column.astype("str").str.lower()
    if len(wrong := column[~parts.isin(PARTS)]):
        message = f'"{column.name}" holds "{wrong.iloc[0]}". Write train, validation or test.'
        raise BadSetting("split.column", message)
    return parts.to_numpy()


def _classes(target: "pd.Series[Any]") -> list[str]:
    labels = list({label_key(label): label for label in target.unique()}.values())
    if not 2 <= len(labels) <= limits.CLASSES:
        raise BadSetting(
            "data.target",
            f'"{target.name}" has {len(labels):,} classes outside the test rows, and 2 to '
            f"{limits.CLASSES:,} are allowed. Merge rare classes, or set data.task to regression.",
        )
    numbers = pd.to_numeric(pd.Series(labels), errors="coerce").fillna(np.inf)
    return [
        label for _, _, label in sorted(zip(numbers, map(label_key, labels), labels, strict=True))
    ]


class _Cutter:
    """Cuts sets of row positions between units, at random or in order."""

    def __init__(
        self, frame: pd.DataFrame, named: dict[str, str], split: Split, units: Array, schema: Schema
    ) -> None:
        self.split, self.units = split, units
        self.ordered = "time" in named or not split.shuffle
        stratified = split.stratify and schema.task == "classification"
        # In the order of their labels, as scikit-learn would have them.
        labels = frame[schema.target].astype("str") if stratified else None
        self.strata = None if labels is None else pd.factorize(labels, sort=True)[0]

    def limit(self, rows: Array) -> Array:
        if not self.split.rows:
            return rows
        if self.ordered:
            return self._in_order(rows)[: self.split.rows]
        return np.sort(np.random.default_rng(self.split.seed).permutation(rows)[: self.split.rows])

    def holdout(self, rows: Array, size: float, seed: int, key: str) -> tuple[Array, Array]:
        units, strata = self._distinct(rows, at_least=2)
        wanted = size if size >= 1 else size * len(rows)
        held = math.ceil(wanted * len(units) / len(rows) if size >= 1 else size * len(units))
        if len(units) - held < 2:
            message = f"{size} leaves too few of {len(rows):,} rows to train on. Lower it."
            raise BadSetting(f"split.{key}", message)
        if self.ordered:
            rows = self._in_order(rows)
            later = self.units[rows] >= max(self.units[rows[-math.ceil(wanted)]], units.min() + 1)
            return rows[~later], rows[later]
        if strata is None or min(held, len(units) - held) < len(set(strata)):
            # What `train_test_split` does, without the second that it takes to import.
            second, first = np.split(np.random.RandomState(seed).permutation(units), [held])
        else:
            from sklearn.model_selection import train_test_split

            first, second = train_test_split(
                units, test_size=held, random_state=seed, stratify=strata
            )
        return self._rows_of(first, rows), self._rows_of(second, rows)

    def k_fold(self, rows: Array, folds: int, seed: int) -> list[tuple[Array, Array]]:
        from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit

        units, strata = self._distinct(rows, at_least=1)
        if len(units) <= folds:
            message = f"{folds} folds need more than {len(units)} rows or groups. Lower it."
            raise BadSetting("split.folds", message)
        if self.ordered:
            units, splitter = np.sort(units), TimeSeriesSplit(folds)
        elif strata is None or np.bincount(strata).max() < folds:
            splitter = KFold(folds, shuffle=True, random_state=seed)
        else:
            splitter = StratifiedKFold(folds, shuffle=True, random_state=seed)
        with warnings.catch_warnings(action="ignore"):  # A class may be rarer than the folds.
            cuts = list(splitter.split(units, strata))
        return [(self._rows_of(units[a], rows), self._rows_of(units[b], rows)) for a, b in cuts]

    def _distinct(self, rows: Array, at_least: int) -> tuple[Array, Array | None]:
        """The units of `rows`, and their strata. A class that is too rare joins the largest."""
        firsts = rows[np.sort(np.unique(self.units[rows], return_index=True)[1])]
        if self.strata is None or not len(rows):
            return self.units[firsts], None
        strata = self.strata[firsts]
        counts = np.bincount(strata)
        return self.units[firsts], np.where(counts[strata] < at_least, counts.argmax(), strata)

    def _in_order(self, rows: Array) -> Array:
        return rows[np.argsort(self.units[rows], kind="stable")]

    def _rows_of(self, units: Array, rows: Array) -> Array:
        """Those of `rows` that belong to `units`, in the order of `units`."""
        rank = np.full(self.units.max() + 1, -1)
        rank[units] = np.arange(len(units))
        chosen = rows[rank[self.units[rows]] >= 0]
        return chosen[np.argsort(rank[self.units[chosen]], kind="stable")]
