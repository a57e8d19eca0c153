"""A split's two sides, as folders."""

from pathlib import Path

from tabtrial.core import store
from tabtrial.core.rows import Blocks, Rows, Truth
from tabtrial.core.store import Record
from tabtrial.data.table import load_rows, save_table
from tabtrial.split.split import Folds, Held, Known


class _Purpose(Record):
    blocks: Blocks
    new_rows: str


def save_known(folder: Path, known: Known) -> None:
    _save(folder, known.rows)
    store.save(folder, known.folds)


def load_known(folder: Path) -> Known:
    return Known(_load(folder), store.load(folder, Folds))


def save_held(folder: Path, held: Held) -> None:
    _save(folder, held.test)
    store.save(folder, _Purpose(blocks=held.blocks, new_rows=held.new_rows))


def load_held(folder: Path) -> Held:
    return Held(_load(folder), **dict(store.load(folder, _Purpose)))


def _save(folder: Path, rows: Rows) -> None:
    save_table(folder, rows.frame)
    store.save(folder / "truth", rows.truth)


def _load(folder: Path) -> Rows:
    return Rows(frame=load_rows(folder), **dict(store.load(folder / "truth", Truth)))
