"""Shapley values: each column's fair share of the way from a typical prediction to this one.

A column that is left out takes its value from a reference row. With few columns every subset is
tried; with more, columns are let in one at a time, in random orders and their reverses.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from tabtrial.core.store import Array

_PREDICTIONS = 4096  # For each row, unless there are too many columns for that.
_BATCH_CELLS = 2_000_000


@dataclass(frozen=True)
class Coalitions:
    """Mixtures of a row and a reference row, and the steps between them."""

    keeps: Array  # (mixtures, players): which come from the row itself.
    reference: Array  # (mixtures,)
    # (steps,): from the mixture `before` to `after`, one player joins.
    player: Array
    before: Array
    after: Array
    weight: Array


def explain(
    predict: Callable[[pd.DataFrame], Array],
    frame: pd.DataFrame,
    outputs: Array,
    references: pd.DataFrame,
    players: Sequence[Sequence[str]],
) -> Array:
    """(rows, 1 + players): the base, then the contributions to each row's own one of `outputs`."""
    coalitions = _coalitions(len(players), len(references))
    owner = {column: i for i, columns in enumerate(players) for column in columns}
    mixtures, found = len(coalitions.keeps), np.zeros((len(frame), 1 + len(players)))
    found[:, 0] = predict(references).mean(axis=0)[outputs]
    both = {name: _joined(references[name], frame[name]) for name in owner}
    step = max(_BATCH_CELLS // max(coalitions.keeps.size, 1), 1)
    for start in range(0, len(frame) if players else 0, step):
        rows = np.arange(start, min(start + step, len(frame)))
        own = len(references) + rows[:, None]
        mixed = {
            name: both[name].take(
                np.where(coalitions.keeps[:, player], own, coalitions.reference).ravel()
            )
            for name, player in owner.items()
        }
        predicted = predict(pd.DataFrame(mixed, copy=False)).reshape(len(rows), mixtures, -1)
        for row, values in zip(rows, predicted, strict=True):
            value = values[:, outputs[row]]
            gains = coalitions.weight * (value[coalitions.after] - value[coalitions.before])
            found[row, 1:] = np.bincount(coalitions.player, gains)
    return found


def _joined(first: pd.Series[float], second: pd.Series[float]) -> pd.api.extensions.ExtensionArray:
    joined = pd.concat([first, second], ignore_index=True)
    return (joined.astype("category") if first.dtype == "category" else joined).array


@cache
def _coalitions(players: int, references: int) -> Coalitions:
    if references * 2**players <= _PREDICTIONS:
        return _every_subset(players, references)
    rounds = max(_PREDICTIONS // (2 * references * (players + 1)), 1)
    random = np.random.default_rng(0)
    orders = [random.permutation(players) for _ in range(rounds * references)]
    return _in_orders(np.array([*orders, *(order[::-1] for order in orders)]), references)


def _every_subset(players: int, references: int) -> Coalitions:
    mixture = np.arange(references * 2**players)
    keeps = mixture[:, None] >> np.arange(players) & 1 == 1
    before, player = np.nonzero(~keeps)
    orders = np.array([players * math.comb(players - 1, size) for size in range(players)])
    weight = 1 / (orders[keeps.sum(axis=1)[before]] * references)
    return Coalitions(keeps, mixture >> players, player, before, before + 2**player, weight)


def _in_orders(orders: Array, references: int) -> Coalitions:
    """orders: (walks, players). Every reference starts as many walks, so the shares add up."""
    walks, players = orders.shape
    keeps = np.argsort(orders, axis=1)[:, None, :] < np.arange(players + 1)[:, None]
    before = (np.arange(walks)[:, None] * (players + 1) + np.arange(players)).ravel()
    reference = np.repeat(np.arange(walks) % references, players + 1)
    weight = np.full(len(before), 1 / walks)
    return Coalitions(
        keeps.reshape(-1, players), reference, orders.ravel(), before, before + 1, weight
    )
