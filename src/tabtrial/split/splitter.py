"""One splitter makes every cut: test rows, folds, cross-fitting, the blend, intervals."""

from typing import ClassVar

import numpy as np

from tabtrial.core.rows import Blocks, Targets
from tabtrial.core.store import Array, Record


class TooFew(ValueError):
    """The rows cannot be cut as asked."""


class Fold(Record):
    train: Array  # Row positions.
    validation: Array


class Splitter(Record):
    """Each method gives positions among the `rows` that it was handed."""

    # Then leaving out a row's own unit is enough to hold it out.
    is_random: ClassVar[bool] = False

    def holdout(self, rows: Targets, size: float, seed: int) -> Fold:
        """`size` is a share below 1, or else a number of rows."""
        raise NotImplementedError

    def folds(self, rows: Targets, count: int, seed: int) -> list[Fold]:
        raise NotImplementedError

    def inner(self, rows: Targets) -> list[Fold]:
        """Every row once as `validation`, with the rows whose targets its inputs may draw on."""
        raise NotImplementedError

    def blocks(self, rows: Targets) -> Blocks:
        raise NotImplementedError

    def sample(self, rows: Targets, count: int, seed: int) -> Array:
        return np.sort(np.random.default_rng(seed).permutation(len(rows))[:count])


def rows_wanted(size: float, rows: Targets) -> float:
    return size if size >= 1 else size * len(rows)


def fold_where(train: Array, validation: Array) -> Fold:
    return Fold(train=np.flatnonzero(train), validation=np.flatnonzero(validation))


def renumbered(values: Array) -> Array:
    """From 0, in order of first appearance."""
    _, first, number = np.unique(values, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[number])
