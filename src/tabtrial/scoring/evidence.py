"""What some predictions say about a score, and about how far it could be off."""

from collections.abc import Sequence

import numpy as np

from tabtrial.rows import Truth
from tabtrial.scoring.metrics import METRICS
from tabtrial.scoring.task import Task
from tabtrial.store import Array, Record


class Evidence(Record):
    scores: Array  # (seeds, folds)
    influence: Array  # (validation rows,): its fold's score plus the row's pull, over all seeds.
    jitter: float  # The variance of the score that comes from seeds disagreeing on single rows.
    is_loss: bool

    @property
    def score(self) -> float:
        return float(self.scores.mean())

    @property
    def spread(self) -> float:
        return float(self.scores.std(ddof=1)) if self.scores.size > 1 else float("nan")

    def over_score(self) -> "Evidence":
        """In units of its own score, where a small change is a change of its logarithm."""
        return Evidence(
            scores=self.scores / self.score,
            influence=self.influence / self.score,
            jitter=self.jitter / self.score**2,
            is_loss=self.is_loss,
        )


def weigh(
    task: Task, folds: Sequence[Truth], fits: Sequence[Sequence[Array]], metric: str | None = None
) -> Evidence:
    """`fits` has, for each seed, the predictions for each of `folds`."""
    even = sum(map(len, folds)) / len(
        folds
    )  # Folds count equally, so a small one's rows pull more.
    scores = np.empty((len(fits), len(folds)))
    influence = []
    for seed, predictions in enumerate(fits):
        parts = []
        for fold, (truth, predicted) in enumerate(zip(folds, predictions, strict=True)):
            scores[seed, fold] = task.score(truth, predicted, metric)
            pulls = task.pulls(truth, predicted, metric) * (even / len(truth))
            parts.append(scores[seed, fold] + pulls)
        influence.append(np.concatenate(parts))
    return gather_evidence(scores, np.array(influence), METRICS[metric or task.metric].sign > 0)


def gather_evidence(scores: Array, influence: Array, is_loss: bool) -> Evidence:
    """scores: (seeds, folds); influence: (seeds, validation rows)."""
    seeds, rows = influence.shape
    mean = influence.mean(axis=0)
    noise = influence - mean - (influence.mean(axis=1, keepdims=True) - mean.mean())
    variance = np.square(noise).sum() / max((seeds - 1) * (rows - 1), 1)
    return Evidence(
        scores=scores,
        influence=mean.astype(np.float32),
        jitter=variance / influence.size,
        is_loss=is_loss,
    )
