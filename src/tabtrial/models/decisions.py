"""From probabilities to a class: the likeliest, the cheapest, or by a threshold.

Like the metrics, these take an array namespace, `xp`.
"""

from collections.abc import Sequence
from typing import Any


def decide(xp: Any, predicted: Any, costs: Sequence[float], positive: int, threshold: Any) -> Any:
    """(rows, classes) -> (rows,) positions. `costs` are those of missing a row of each class."""
    if threshold is not None:
        return xp.where(predicted[:, positive] >= threshold, positive, 1 - positive)
    return xp.argmax(predicted * list(costs) if costs else predicted, 1)


def f1_threshold(xp: Any, inside: Any, score: Any, weight: Any) -> Any:
    """The score from which flagging rows gives the best F1. `inside` is 1 for the class."""
    found, flagged = weight_from(xp, score, [inside * weight, weight])
    return xp.take(score, xp.argmax(found / (flagged + xp.sum(inside * weight) + 1e-30), 0))


def weight_from(xp: Any, score: Any, weights: Sequence[Any], ties: float = 1) -> list[Any]:
    """For each row, the sum of each of `weights` over the rows that score as high or higher."""
    order = xp.argsort(-score)
    ladder = xp.take(-score, order)
    higher, as_high = (xp.searchsorted(ladder, -score, side) for side in ("left", "right"))
    sums = [xp.concatenate([0 * w[:1], xp.cumsum(xp.take(w, order))], 0) for w in weights]
    return [ties * xp.take(s, as_high) + (1 - ties) * xp.take(s, higher) for s in sums]
