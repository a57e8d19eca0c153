"""What some predictions say about a score, and about how far it could be off."""

from collections.abc import Sequence

import numpy as np

from tabtrial.core.rows import Targets
from tabtrial.core.store import Array, Record
from tabtrial.models.task import Task


class Evidence(Record):
    scores: Array  # (seeds, folds), of the folds that count...
    shares: Array  # ...and how much each does.
    influence: Array  # (validation rows,): the score plus each row's influence, over all seeds.
    jitter: float  # The variance of the score that comes from seeds disagreeing on single rows.
    is_loss: bool  # Then it is never below 0, and lower is better.
    span: tuple[float, float] = (-np.inf, np.inf)  # Of the scores that are possible.
    trials: float | None = None  # If it is a share: on about how many it rests, at most.
    is_counted: bool = False  # Each of those is a hit or a miss.

    @property
    def score(self) -> float:
        return float(self.by_seed.mean())

    @property
    def by_seed(self) -> Array:
        return np.asarray(self.scores @ self.shares)

    @property
    def spread(self) -> float:
        return float(self.scores.std(ddof=1)) if self.scores.size > 1 else float("nan")

    def over_score(self) -> Evidence:
        """In units of its own score, where a small change is a change of its logarithm."""
        score = self.score
        scaled = {"scores": self.scores / score, "influence": self.influence / score}
        return self.model_copy(update=scaled | {"jitter": self.jitter / score**2})


def mean_score(
    task: Task, folds: Sequence[Targets], fits: Sequence[Sequence[Array]], metric: str
) -> float:
    """The `score` of what `weigh` would give."""
    scores = [[task.score(*pair, metric) for pair in zip(folds, fit, strict=True)] for fit in fits]
    return float(np.mean(scores @ task.fold_shares(folds, metric)))


def gather_evidence(
    task: Task, folds: Sequence[Targets], fits: Sequence[Sequence[Array]], metric: str | None = None
) -> Evidence:
    """`fits` has, for each seed, the predictions for each of `folds`."""
    shares, sizes = task.fold_shares(folds, metric), np.array([len(fold) for fold in folds])
    scores, influence = np.empty((len(fits), len(folds))), np.empty((len(fits), sizes.sum()))
    for seed, predictions in enumerate(fits):
        pairs = list(zip(folds, predictions, strict=True))
        scores[seed] = [task.score(*pair, metric) for pair in pairs]
        score, own = scores[seed] @ shares, [task.influence(*pair, metric) for pair in pairs]
        away = np.repeat(scores[seed] - score, sizes) + np.concatenate(own)
        influence[seed] = score + away * np.repeat(shares * sizes.sum() / sizes, sizes)

    mean = influence.mean(axis=0)
    noise = influence - mean - (influence.mean(axis=1, keepdims=True) - mean.mean())
    freedom = max((len(fits) - 1) * (len(mean) - 1), 1)
    about, perfect = task.about(metric), task.perfect(metric)
    trials = [task.trials(*pair, metric) for pair in zip(folds, fits[0], strict=True)]
    return Evidence(
        scores=scores[:, shares > 0],
        shares=shares[shares > 0],
        influence=mean.astype(np.float32),
        jitter=np.square(noise).sum() / freedom / influence.size,
        is_loss=about.sign > 0 and perfect >= 0,
        span=about.span,
        trials=sum(filter(None, trials)) if about.trials else None,
        is_counted=about.decides,
    )
