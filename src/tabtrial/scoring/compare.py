"""Is a difference real? Paired intervals that count both the seeds and the finite rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from tabtrial.store import Array, Record

LEVEL = 0.95


class Evidence(Record):
    """What a variant's fits say about its score."""

    scores: Array  # (seeds, folds)
    influence: Array  # (validation rows,): each row's pull on the score, averaged over seeds.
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


@dataclass(frozen=True)
class Gap:
    """One score minus another, with its interval."""

    size: float
    low: float
    high: float

    @property
    def is_real(self) -> bool:
        return self.low > 0 or self.high < 0


def compare(a: Evidence, b: Evidence, units: Array) -> Gap:
    """`units` numbers the validation rows; rows that share a number are not independent."""
    size = a.score - b.score
    if a.is_loss and min(a.score, b.score) > 0:
        # Losses are compared as a ratio. Otherwise one wild seed would widen the interval until
        # a loss a thousand times the best's was called a tie.
        reach, ratio = np.exp(_reach(a.over_score(), b.over_score(), units)), a.score / b.score
        return Gap(size, b.score * (ratio / reach - 1), b.score * (ratio * reach - 1))
    reach = _reach(a, b, units)
    return Gap(size, size - reach, size + reach)


def _reach(a: Evidence, b: Evidence, units: Array) -> float:
    """Half the width of the interval for the difference."""
    paired = a.influence.astype(float) - b.influence
    count = max(int(np.count_nonzero(np.bincount(units))), 2)
    totals = np.bincount(units, paired - paired.mean())
    # Each source of noise: its variance, and its degrees of freedom.
    sources: list[tuple[float, int]] = [
        (np.square(totals).sum() / len(units) ** 2 * count / (count - 1), count - 1)
    ]
    for side in (a, b):
        if (seeds := len(side.scores)) > 1:
            sources.append((side.scores.mean(axis=1).var(ddof=1) / seeds, seeds - 1))
    # Jitter is in the rows' variance and in the seeds', so it is taken out once.
    variance = max(sum(v for v, _ in sources) - a.jitter - b.jitter, *(v for v, _ in sources))
    freedom = variance**2 / (sum(v**2 / f for v, f in sources) or np.inf)

    by_fold = a.scores.mean(axis=0) - b.scores.mean(axis=0)
    if len(sources) < 3 and len(by_fold) > 1 and by_fold.var(ddof=1) / len(by_fold) > variance:
        # With a single seed, only the folds, each started afresh, show the noise of training.
        variance, freedom = by_fold.var(ddof=1) / len(by_fold), len(by_fold) - 1
    return float(stdtrit(max(freedom, 1), (1 + LEVEL) / 2) * np.sqrt(variance))
