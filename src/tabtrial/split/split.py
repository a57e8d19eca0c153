"""Decide which rows train, which validate and which are kept for the test."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.config.data import Data
from tabtrial.config.settings import BadSetting
from tabtrial.config.split import Split
from tabtrial.core import limits
from tabtrial.core.rows import Rows
from tabtrial.core.store import Array
from tabtrial.data.names import label_key, require
from tabtrial.data.table import Origin, RawTable, Schema
from tabtrial.split.ordered import GroupsInTime, InTime
from tabtrial.split.row_metadata import with_metadata
from tabtrial.split.sets import AnySplitter, DevSet, Folds, TestSet
from tabtrial.split.shuffled import AtRandom, ByGroup
from tabtrial.split.splitter import Fold, TooFew, renumbered

PARTS = ("train", "validation", "test")

_SPANS = {"year": 365.2425, "week": 7, "day": 1, "hour": 1 / 24, "minute": 1 / 1440}  # In days.


@dataclass(frozen=True)
class TrainTestSplit:
    dev: DevSet
    test: TestSet
    copies_kept_together: int


def split_table(frame: pd.DataFrame, origin: Origin, data: Data, split: Split) -> TrainTestSplit:
    schema, test_rows = origin.table, origin.test_rows
    if split.group:
        origin.require_clear_case(require(split.group, frame.columns, "split.group"))
    rows, splitter = with_metadata(frame, schema, data, split), _splitter(split, schema)
    rest, test = _in_use(rows, splitter, split, test_rows)
    validation = rest[:0]

    if split.column:
        rest, validation, marked = _marked(frame, rows, rest, split)
        test = np.concatenate([marked, test])
    elif split.test and not test_rows:
        with _enough_for(split, "test", len(rest)):
            cut = splitter.holdout(rows.truth.take(rest), split.test, split.seed)
        rest, test = rest[cut.train], rest[cut.validation]

    if len(validation) and len(rest):
        cuts = [(rest, validation)]
    else:
        cuts = [(rest[f.train], rest[f.validation]) for f in _folds(splitter, rows, rest, split)]

    kept = np.sort(np.concatenate([rest, validation]))
    is_class = schema.task == "classification"
    classes = _classes(frame[schema.target].iloc[kept]) if is_class else []
    folds = Folds(
        table=schema.model_copy(update={"kinds": {n: schema.kinds[n] for n in rows.frame}}),
        classes=classes,
        splitter=splitter,
        positions=kept,
        folds=[Fold(train=kept.searchsorted(a), validation=kept.searchsorted(b)) for a, b in cuts],
    )
    rows = rows.model_copy(update={"target": schema.truth_of(frame[schema.target], classes)})
    is_given = bool(test_rows or split.column)
    purpose = new_rows(split, frame.iloc[kept], frame.iloc[test], is_given)
    if split.is_grouped and (shared := np.isin(rows.unit[test], rows.unit[kept])).any():
        purpose += f", {shared.mean():.0%} of them from groups that also train"
    tested = _on_their_own(rows, test)
    test_set = TestSet(tested, splitter.blocks(tested), purpose, is_given)
    copies = len(frame) - len(np.unique(rows.unit)) if splitter.is_random else 0
    return TrainTestSplit(DevSet(_on_their_own(rows, kept), folds), test_set, copies)


def every_row(raw: RawTable, data: Data, split: Split, folds: Folds, with_given: bool) -> Rows:
    """For the model that ships. Test rows that the user set aside count only `with_given`.

    A class that only test rows hold is left out.
    """
    frame, schema = raw.frame, raw.origin.table
    rows = with_metadata(frame, schema, data, split)
    own, separate = _in_use(rows, folds.splitter, split, raw.origin.test_rows)
    if split.column and not with_given:
        own = np.concatenate(_marked(frame, rows, own, split)[:2])
    used = np.sort(np.concatenate([own, separate]) if with_given else own)
    rows = rows.model_copy(update={"target": schema.truth_of(frame[schema.target], folds.classes)})
    return _on_their_own(rows, used[rows.target[used] >= 0] if folds.classes else used)


def _in_use(rows: Rows, splitter: AnySplitter, split: Split, test_rows: int) -> tuple[Array, Array]:
    """The rows that count, of the table's own file and of a separate test file."""
    counted = np.flatnonzero(rows.weight > 0)
    own, separate = np.split(counted, [counted.searchsorted(len(rows) - test_rows)])
    if split.rows and split.is_ordered and not split.time:
        own = own[: split.rows]  # The head of the file, which need not be a time line.
    elif split.rows:
        own = own[splitter.sample(rows.truth.take(own), split.rows, split.seed)]
    return own, separate


def _splitter(split: Split, schema: Schema) -> AnySplitter:
    if split.is_ordered:
        return GroupsInTime() if split.is_grouped else InTime()
    stratify = split.stratify and schema.task == "classification"
    return ByGroup(stratify=stratify) if split.is_grouped else AtRandom(stratify=stratify)


def _folds(splitter: AnySplitter, rows: Rows, rest: Array, split: Split) -> list[Fold]:
    with _enough_for(split, "folds" if split.folds else "validation", len(rest)):
        if split.folds:
            return splitter.folds(rows.truth.take(rest), split.folds, split.seed + 1)
        return [splitter.holdout(rows.truth.take(rest), split.validation, split.seed + 1)]


@contextmanager
def _enough_for(split: Split, key: str, rows: int) -> Iterator[None]:
    try:
        yield
    except TooFew:
        what = "groups" if split.is_grouped else "times" if split.time else "rows"
        message = f"{getattr(split, key)} leaves too few {what} to train on, in {rows:,} rows."
        raise BadSetting(f"split.{key}", f"{message} Lower it.") from None


def _on_their_own(rows: Rows, positions: Array) -> Rows:
    """Numbered and scaled afresh, so that they hold no trace of the other rows."""
    taken = rows.take(positions)
    afresh = {
        "frame": taken.frame.reset_index(drop=True),
        "weight": taken.weight / (taken.weight.mean() if len(taken) else 1),
        "unit": renumbered(taken.unit),
        "original": None if taken.original is None else renumbered(taken.original),
        "time": None if taken.time is None else np.unique(taken.time, return_inverse=True)[1],
    }
    return taken.model_copy(update=afresh)


def _marked(frame: pd.DataFrame, rows: Rows, among: Array, split: Split) -> list[Array]:
    """The rows that `split.column` gives to each of `PARTS`."""
    column = frame[require(str(split.column), frame.columns, "split.column")].iloc[among]
    part = column.astype("str").str.lower()
    if len(wrong := column[~part.isin(PARTS)]):
        message = f'"{column.name}" holds "{wrong.iloc[0]}". Write train, validation or test.'
        raise BadSetting("split.column", message)
    if split.is_grouped:
        torn = part.groupby(rows.unit[among]).transform("nunique").to_numpy() > 1
        if torn.any():
            first = among[torn][0]
            which = f"of row {first + 1}"
            if split.group:
                which = f'"{frame[require(split.group, frame.columns, "split.group")].iloc[first]}"'
            parts = " and ".join(part[rows.unit[among] == rows.unit[first]].unique())
            message = f'"{column.name}" puts the group {which} in {parts}.'
            raise BadSetting("split.column", f"{message} Give it one part, or do not group.")
    return [among[(part == name).to_numpy()] for name in PARTS]


def _classes(target: pd.Series[Any]) -> list[str]:
    labels = target.unique().tolist()  # The reader has given each class one spelling.
    if not 2 <= len(labels) <= limits.CLASSES:
        raise BadSetting(
            "data.target",
            f'"{target.name}" has {len(labels):,} classes among the rows that train, and 2 to '
            f"{limits.CLASSES:,} are allowed. Merge rare classes, or set data.task to regression.",
        )
    numbers = pd.to_numeric(pd.Series(labels), errors="coerce").fillna(np.inf)
    return [
        label for _, _, label in sorted(zip(numbers, map(label_key, labels), labels, strict=True))
    ]


def new_rows(split: Split, known: pd.DataFrame, test: pd.DataFrame, is_given: bool) -> str:
    """Such as "new values of subject", or "the 28 weeks after 2011-12-16"."""
    if is_given:
        return "rows like those that you set aside"
    groups = split.group and f"new values of {require(split.group, known.columns, 'split.group')}"
    groups = groups or ("new clusters of alike rows" if split.clusters else "")
    later = "" if split.shuffle else "rows further down the file"
    if split.time:
        columns = [require(name, known.columns, "split.time") for name in split.time]
        later = _later(known[columns].dropna(), test[columns].dropna())
    return " in ".join(filter(None, [groups, later])) or "random rows like these"


def _later(known: pd.DataFrame, test: pd.DataFrame) -> str:
    if not (len(known) and len(test)):
        return "later rows"
    last = known.sort_values(list(known)).iloc[-1]
    if len(last) > 1 or not isinstance(last.iloc[0], pd.Timestamp):
        return "the rows after " + ", ".join(f"{name} {_spelt(v)}" for name, v in last.items())
    days = (test.iloc[:, 0].max() - last.iloc[0]) / pd.Timedelta(days=1)
    unit = next((unit for unit, size in _SPANS.items() if days >= 3 * size), "minute")
    return f"the {round(days / _SPANS[unit]):,} {unit}s after {_spelt(last.iloc[0])}"


def _spelt(value: Any) -> str:
    return (
        str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else f"{value:.12g}"
    )
