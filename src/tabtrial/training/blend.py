"""The blend: greedy ensemble selection (Caruana et al. 2004), bagged over halves of the rows."""

from collections.abc import Iterable, Sequence
from itertools import count, islice

import numpy as np

from tabtrial.core.rows import Blocks, Targets
from tabtrial.core.store import Array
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
        self._objective, self._custom, self._truth = task.objective, task.custom, truth
        self._predictions, self._methods = predictions, methods
        # All that the loss needs of a row: the number, or the probability of the true class.
        cells = np.arange(len(truth)), truth.target.astype(int) if task.classes else 0
        self._table = np.array([one if task.custom else one[cells] for one in predictions], float)
        self._resamples = _RESAMPLES // 2 if task.custom else _RESAMPLES  # Each call is slow.

    def shares(self, most: int, rows: Array | None = None, thinning: int = 1) -> Array:
        """A share for each candidate, fitted on `rows`. At most `most` are above 0.

        Selection on all rows would chase their noise. A candidate earns its share here by being
        picked on many different halves of the rows.
        """
        rows = np.arange(len(self._truth)) if rows is None else rows
        random, resamples = np.random.default_rng(0), self._resamples // thinning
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
        mixed = np.zeros(self._predictions[0].shape)
        for held in (part == one for one in np.unique(part)):
            others = np.flatnonzero(~held if not held.all() else held)
            shares = self.shares(most, others, thinning=3)
            for i in np.flatnonzero(shares).tolist():
                mixed[held] += shares[i] * self._predictions[i][held]
        return mixed

    def _admitted(self, rows: Array) -> Array:
        """The best few. Each method's best is let in first, since variety pays."""
        truth = self._truth.take(rows)
        losses = [self._losses(one[None, rows], truth)[0] for one in self._table]
        by_merit = np.argsort(losses, kind="stable")
        firsts = {self._methods[i]: i for i in by_merit[::-1]}.values()
        return np.array(sorted(by_merit, key=lambda i: i not in firsts)[:_CANDIDATES])

    def _votes(self, among: Array, halves: Iterable[Array]) -> Array:
        counts = np.zeros(len(self._table))
        for rows in halves:
            half, truth = self._table[np.ix_(among, rows)], self._truth.take(rows)
            total = np.zeros(half.shape[1:])
            for pick in range(1, _PICKS + 1):
                best = self._losses((total + half) / pick, truth).argmin()
                total += half[best]
                counts[among[best]] += 1
        return counts / counts.sum()

    def _losses(self, mixed: Array, truth: Targets) -> Array:
        """(candidates, rows) -> (candidates,)"""
        if own := self._custom:
            return np.nan_to_num([own.sign * own.score(truth, one) for one in mixed], nan=np.inf)
        losses = self._objective.loss_of_predictions(mixed, truth.target)
        return np.asarray(np.einsum("cr,r->c", losses, truth.weight))
