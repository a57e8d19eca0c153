"""Blend weights by greedy selection (Caruana et al. 2004), averaged over resampled rows."""

from collections.abc import Iterable, Sequence
from itertools import count, islice

import numpy as np

from tabtrial.core.rows import Blocks, Targets
from tabtrial.core.store import Array
from tabtrial.models.metrics import SMALLEST_PROBABILITY
from tabtrial.models.task import Task

_CANDIDATES = 12
_RESAMPLES = 24
_PICKS = 12
_PARTS = 5
_MOST_ROWS = 20_000
_SMALLEST_SHARE = 0.05


class EnsembleSelection:
    """`predictions` are each candidate's (rows, outputs); `methods` say which are of one kind."""

    def __init__(
        self, task: Task, truth: Targets, predictions: Sequence[Array], methods: Sequence[str]
    ) -> None:
        self.task, self.weight, self.predictions = task, truth.weight, predictions
        self.methods = methods
        # All that the loss needs of a row: the probability of the true class, or the error.
        if task.classes:
            true_class = np.arange(len(truth)), truth.target.astype(int)
            self.table = np.array([p[true_class] for p in predictions], float)
        else:
            self.table = np.array([p[:, 0] - truth.target for p in predictions], float)

    def shares(self, most: int, rows: Array | None = None, resamples: int = _RESAMPLES) -> Array:
        """A share for each candidate, fitted on `rows`. At most `most` are above 0.

        Selection on all rows would chase their noise. A candidate earns its share here by being
        picked on many different halves of the rows.
        """
        rows = np.arange(len(self.weight)) if rows is None else rows
        random = np.random.default_rng(0)
        halves = (random.permutation(rows)[: min(-(-len(rows) // 2), _MOST_ROWS)] for _ in count())
        admitted = self._admitted(rows)
        votes = self._votes(admitted, islice(halves, resamples))
        admitted = admitted[np.argsort(-votes[admitted], kind="stable")[:most]]
        shares = self._votes(admitted, islice(halves, resamples))
        shares[shares < _SMALLEST_SHARE] = 0
        return np.asarray(shares / shares.sum())

    def cross_fitted(self, most: int, blocks: Blocks) -> Array:
        """(rows, outputs): each row's blend, with shares that were fitted without its block."""
        number = blocks.number if blocks.count > 1 else np.arange(len(blocks.number))
        part = number * _PARTS // (number.max() + 1) if blocks.ordered else number % _PARTS
        mixed = np.zeros(self.predictions[0].shape)
        for held in (part == one for one in np.unique(part)):
            others = np.flatnonzero(~held if not held.all() else held)
            shares = self.shares(most, others, _RESAMPLES // 3)
            for i in np.flatnonzero(shares).tolist():
                mixed[held] += shares[i] * self.predictions[i][held]
        return mixed

    def _admitted(self, rows: Array) -> Array:
        """The best few. Each method's best is let in first, since variety pays."""
        losses = [self._loss(one[None, rows], rows)[0] for one in self.table]
        by_merit = np.argsort(losses, kind="stable")
        firsts = {self.methods[i]: i for i in by_merit[::-1]}.values()
        return np.array(sorted(by_merit, key=lambda i: i not in firsts)[:_CANDIDATES])

    def _votes(self, among: Array, halves: Iterable[Array]) -> Array:
        counts = np.zeros(len(self.table))
        for rows in halves:
            half, total = self.table[np.ix_(among, rows)], np.zeros(len(rows))
            for pick in range(1, _PICKS + 1):
                best = self._loss((total + half) / pick, rows).argmin()
                total += half[best]
                counts[among[best]] += 1
        return counts / counts.sum()

    def _loss(self, mixed: Array, rows: Array) -> Array:
        """(candidates, rows) -> (candidates,)"""
        if self.task.classes:
            losses = -np.log(np.maximum(mixed, SMALLEST_PROBABILITY))
        else:
            losses = np.abs(mixed) if self.task.metric == "mae" else mixed**2
        return np.asarray(np.einsum("cr,r->c", losses, self.weight[rows]))
