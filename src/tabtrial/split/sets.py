"""The two sides of a split: the development set with its folds, and the test set."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from tabtrial.core.rows import Blocks, Rows, Targets
from tabtrial.core.store import Array, Record
from tabtrial.data.table import Schema, load_rows, save_rows
from tabtrial.split.ordered import GroupsInTime, InTime
from tabtrial.split.shuffled import AtRandom, ByGroup
from tabtrial.split.splitter import Fold

AnySplitter = Annotated[AtRandom | ByGroup | InTime | GroupsInTime, Field(discriminator="kind")]


class Folds(Record):
    """All that training may know about the rows. Nothing here describes a test row."""

    table: Schema
    classes: list[str]
    splitter: AnySplitter
    folds: list[Fold]
    positions: Array  # Of the rows in the whole table.

    @property
    def validation(self) -> Array:
        """The validation rows of all folds, in the order in which predictions are kept."""
        return np.concatenate([fold.validation for fold in self.folds])

    @property
    def stacked(self) -> Array:
        """The rows in the order of training's arrays: fold by fold, training rows first."""
        return np.concatenate([part for f in self.folds for part in (f.train, f.validation)])


@dataclass(frozen=True)
class DevSet:
    """The rows that choices may rest on, and their folds."""

    rows: Rows
    folds: Folds
    _worked_out: dict[Hashable, Any] = field(default_factory=dict)

    def once[T](self, key: Hashable, work: Callable[[], T]) -> T:
        """For what folds and feature sets share. A second thread waits for the first one's."""
        with self._worked_out.setdefault((threading.Lock, key), threading.Lock()):
            if key not in self._worked_out:
                self._worked_out[key] = work()
        return self._worked_out[key]

    def save(self, folder: Path) -> None:
        _save_rows(folder, self.rows)
        self.folds.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(_load_rows(folder), Folds.load(folder))


@dataclass(frozen=True)
class TestSet:
    """The rows that no choice may rest on."""

    rows: Rows
    blocks: Blocks
    new_rows: str  # Which rows to come the test rows stand for, such as "random rows like these".
    is_given: bool  # Whether the user set them aside.

    def save(self, folder: Path) -> None:
        _save_rows(folder, self.rows)
        _Purpose(blocks=self.blocks, new_rows=self.new_rows, is_given=self.is_given).save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(_load_rows(folder), **dict(_Purpose.load(folder)))


class _Purpose(Record):
    blocks: Blocks
    new_rows: str
    is_given: bool


def _save_rows(folder: Path, rows: Rows) -> None:
    save_rows(folder, rows.frame)
    rows.truth.save(folder / "targets")


def _load_rows(folder: Path) -> Rows:
    return Rows(frame=load_rows(folder), **dict(Targets.load(folder / "targets")))
