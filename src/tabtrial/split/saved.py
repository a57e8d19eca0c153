"""A split's two sides, as folders."""

from pathlib import Path

from tabtrial.core import store
from tabtrial.core.rows import Blocks, Rows, Targets
from tabtrial.core.store import Record
from tabtrial.data.table import load_rows, save_table
from tabtrial.split.split import DevSet, Folds, TestSet


class _Purpose(Record):
    blocks: Blocks
    new_rows: str


def save_dev(folder: Path, dev: DevSet) -> None:
    _save(folder, dev.rows)
    store.save(folder, dev.folds)


def load_dev(folder: Path) -> DevSet:
    return DevSet(_load(folder), store.load(folder, Folds))


def save_test(folder: Path, test_set: TestSet) -> None:
    _save(folder, test_set.rows)
    store.save(folder, _Purpose(blocks=test_set.blocks, new_rows=test_set.new_rows))


def load_test(folder: Path) -> TestSet:
    return TestSet(_load(folder), **dict(store.load(folder, _Purpose)))


def _save(folder: Path, rows: Rows) -> None:
    save_table(folder, rows.frame)
    store.save(folder / "truth", rows.truth)


def _load(folder: Path) -> Rows:
    return Rows(frame=load_rows(folder), **dict(store.load(folder / "truth", Targets)))
