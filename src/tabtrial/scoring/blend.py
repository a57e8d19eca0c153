"""Blend weights by greedy selection (Caruana et al. 2004), averaged over resampled rows."""

from collections.abc import Sequence

import numpy as np

from tabtrial.scoring.metrics import SMALLEST_PROBABILITY, Task
from tabtrial.store import Array

_RESAMPLES = 24
_PICKS = 12
_MOST_ROWS = 20_000
_SMALLEST_SHARE = 0.05


def blend_shares(truth: Array, predictions: Sequence[Array], task: Task, most: int) -> Array:
    """A share for each candidate's (rows, outputs) predictions; at most `most` are above 0.

    Selection on all rows would chase their noise. A candidate earns its share here by being picked
    on many different halves of the rows.
    """
    random = np.random.default_rng(0)
    rows = np.arange(len(truth))
    # All that the loss needs of a row: the error, or the probability of the true class.
    if task.classes:
        table = np.array([p[rows, truth.astype(int)] for p in predictions], float)
    else:
        table = np.array([p[:, 0] - truth for p in predictions], float)

    def loss(mixed: Array) -> Array:
        if task.classes:
            return np.asarray(-np.log(np.maximum(mixed, SMALLEST_PROBABILITY)).mean(axis=1))
        return np.asarray((np.abs(mixed) if task.metric == "mae" else mixed**2).mean(axis=1))

    def votes(among: Array) -> Array:
        counts = np.zeros(len(table))
        for _ in range(_RESAMPLES):
            half = table[among][:, random.permutation(rows)[: min(-(-len(rows) // 2), _MOST_ROWS)]]
            total = np.zeros(half.shape[1])
            for pick in range(1, _PICKS + 1):
                best = loss((total + half) / pick).argmin()
                total += half[best]
                counts[among[best]] += 1
        return counts / counts.sum()

    shares = votes(np.argsort(-votes(np.arange(len(table))), kind="stable")[:most])
    shares[shares < _SMALLEST_SHARE] = 0
    return np.asarray(shares / shares.sum())
