"""Is a difference real? Paired intervals that count the seeds, the rows and the rivals."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit

from tabtrial.core.rows import Blocks
from tabtrial.core.store import Array
from tabtrial.models.evidence import Evidence

LEVEL = 0.95
MATTERS = 0.05  # A gap matters from this share of the best's error.
FEWEST_BLOCKS = 5  # For an interval around one score.
_FEWEST_STRETCHES, _MOST_STRETCHES = 5, 20
_TINY = 1e-9
_ROUNDING = 1e-7  # Scores within this share of each other differ by no more than float32 does.


@dataclass(frozen=True)
class Gap:
    """One score minus another, with its interval."""

    size: float
    low: float
    high: float
    from_seeds: bool = False  # Whether seeds, more than rows, make the interval as wide as it is.

    @property
    def is_real(self) -> bool:
        return self.low > 0 or self.high < 0

    def worse_by(self, sign: int) -> tuple[float, float]:
        """The interval, turned so that positive is worse under any metric."""
        low, high = sorted([sign * self.low, sign * self.high])
        return low, high

    def verdict(self, sign: int, margin: float) -> str:
        if self.is_real:
            return "worse"
        return "unclear" if self.worse_by(sign)[1] > margin else "tied"

    def to_settle(self, sign: int, margin: float) -> float:
        """How many times the evidence would make an unclear gap, if it held, worse or tied."""
        size = sign * self.size
        return ((self.worse_by(sign)[1] - size) / (max(size, margin - size) or 1)) ** 2


class Variance(NamedTuple):
    variance: float
    freedom: float


def compare(a: Evidence, b: Evidence, blocks: Blocks, chances: int = 1) -> Gap:
    """`a` minus `b`. The level holds over all of `chances` such comparisons together."""
    return _Difference(a, b, blocks).gap(chances)


def against_the_best(best: Evidence, others: Sequence[Evidence], blocks: Blocks) -> list[Gap]:
    """The gaps of `others`, such that any that is as good as the best is rarely called worse.

    The best was picked by these same scores, so any two could have been the pair that is compared.
    Hence Bonferroni's correction over all pairs. It steps down (Holm 1979): those that are worse
    even so leave, which narrows the intervals for the rest.
    """
    differences = [_Difference(other, best, blocks) for other in others]
    contenders = len(others) + 1
    while True:
        gaps = [one.gap(max(math.comb(contenders, 2), 1)) for one in differences]
        if (left := 1 + sum(not gap.is_real for gap in gaps)) >= contenders:
            return gaps
        contenders = left


def tie_margin(gaps: Iterable[Gap], best_error: float) -> float:
    """The equivalence margin. No tie may be larger than a gap that is called worse."""
    return min([MATTERS * best_error, *(abs(gap.size) for gap in gaps if gap.is_real)])


def interval(evidence: Evidence, blocks: Blocks) -> tuple[float, float] | None:
    """Where one model's score on other such rows would lie. None if the blocks are too few."""
    if blocks.count < FEWEST_BLOCKS:
        return None
    variance, freedom = clustered_variance(evidence.influence, blocks)
    if evidence.trials is not None:
        return _share_interval(evidence, evidence.trials, Variance(variance, freedom))
    score, reach = evidence.score, _critical(freedom, 1) * math.sqrt(variance)
    if not evidence.is_loss:
        return max(score - reach, evidence.span[0]), min(score + reach, evidence.span[1])
    factor = math.exp(min(reach / score, 20)) if score else 1
    return score / factor, score * factor


def _share_interval(evidence: Evidence, trials: float, noise: Variance) -> tuple[float, float]:
    """Clopper and Pearson's exact interval, on an effective number of trials where rows come in
    blocks (Korn and Graubard 1998). A share that is no count needs half the correction."""
    share, rows = min(max(evidence.score, 0), 1), len(evidence.influence)
    if _TINY < share < 1 - _TINY and noise.variance:
        effective = share * (1 - share) / noise.variance * (1 + 1 / noise.freedom) * (1 + 1e-5)
        trials = (
            min(trials, effective) * (_critical(rows - 1, 1) / _critical(noise.freedom, 1)) ** 2
        )
    else:  # Nothing shows how alike a block's rows are, so each block counts as one.
        trials = min(trials, noise.freedom + 1)
    hits, misses, tail = share * trials, (1 - share) * trials, (1 - LEVEL) / 2
    less, more = (0, 1) if evidence.is_counted else (0.25, 0.75)
    low = betaincinv(hits + less, misses + more, tail) if hits > _TINY else 0
    high = betaincinv(hits + more, misses + less, 1 - tail) if misses > _TINY else 1
    return min(float(low), share), max(float(high), share)


def clustered_variance(values: Array, blocks: Blocks) -> Variance:
    """Of the mean of (rows,) values."""
    totals = np.bincount(blocks.number, values - values.mean(dtype=float))
    sizes = np.bincount(blocks.number, blocks.weight)
    if blocks.ordered:
        stretch = np.arange(len(totals)) * _stretches(totals) // len(totals)
        totals, sizes = np.bincount(stretch, totals), np.bincount(stretch, sizes)
    shares = sizes / sizes.sum()
    if (
        shares.max() > 1 - 1e-9
    ):  # One block cannot show its own noise; its rows are the least of it.
        return Variance(float(values.var(dtype=float)), 1)
    # A large block drags the mean towards itself, and so hides part of its own distance from it.
    variance = (np.square(totals) / (1 - shares)).sum() / len(values) ** 2
    # It also holds most of the variance, so unequal blocks are worth fewer than their number.
    return Variance(float(variance), max(np.sum(shares**2) ** 2 / np.sum(shares**4) - 1, 1))


class _Difference:
    def __init__(self, a: Evidence, b: Evidence, blocks: Blocks) -> None:
        self.a, self.b = a.score, b.score
        # Losses are compared as a ratio. Otherwise one wild seed would widen the interval until
        # a loss a thousand times the best's was called a tie.
        self.as_ratio = a.is_loss and min(a.score, b.score) > 0
        if self.as_ratio:
            a, b = a.over_score(), b.over_score()
        rows = clustered_variance(a.influence.astype(float) - b.influence, blocks)
        self.noise = _with_training(rows, a, b)
        self.from_seeds = self.noise.variance > 2 * (rows.variance - a.jitter - b.jitter)
        if a.is_counted and (trials := max(a.trials or 0, b.trials or 0)):
            # One more discordant row each way (Bonett and Price 2012) makes a few rows' verdict
            # that of McNemar's exact test.
            self.noise = self.noise._replace(variance=self.noise.variance + 2 / trials**2)

    def gap(self, chances: int) -> Gap:
        size = self.a - self.b
        reach = _critical(self.noise.freedom, chances) * math.sqrt(self.noise.variance)
        reach = max(reach, _ROUNDING * (1 if self.as_ratio else abs(self.b)))
        if not self.as_ratio:
            return Gap(size, size - reach, size + reach, self.from_seeds)
        factor = math.exp(min(reach, 20))
        return Gap(size, self.a / factor - self.b, self.a * factor - self.b, self.from_seeds)


def _with_training(rows: Variance, a: Evidence, b: Evidence) -> Variance:
    """Add what differs from one training to the next."""
    seeds = [
        Variance(by_seed.var(ddof=1) / len(by_seed), len(by_seed) - 1)
        for by_seed in (a.by_seed, b.by_seed)
        if len(by_seed) > 1
    ]
    parts = [rows, *seeds]
    # Jitter is in the rows' variance and in the seeds', so it is taken out once.
    variance = sum(part.variance for part in parts) - a.jitter - b.jitter
    variance = max(variance, *(part.variance for part in parts))

    by_fold = a.scores.mean(axis=0) - b.scores.mean(axis=0)
    if len(seeds) < 2 and len(by_fold) > 1:
        # With a single seed, only the folds, each started afresh, show the noise of training.
        between = np.sum((a.shares * (by_fold - by_fold @ a.shares)) ** 2 / (1 - a.shares))
        parts.append(Variance(max(between - variance, 0), len(by_fold) - 1))
        variance += parts[-1].variance
    # Welch and Satterthwaite's degrees of freedom for a sum.
    freedom = variance**2 / (sum(part.variance**2 / part.freedom for part in parts) or np.inf)
    return Variance(variance, max(freedom, 1))


def _stretches(totals: Array) -> int:
    """Into how many stretches to merge blocks in time, so that neighbours are hardly alike."""
    count = len(totals)
    alike = totals[1:] @ totals[:-1] / (totals @ totals or 1)
    alike = min(max(alike + (1 + 3 * alike) / count, 0), 0.99)  # A short series understates it.
    independent = count * (1 - alike) / (1 + alike)
    return min(max(int(independent / 4), _FEWEST_STRETCHES), _MOST_STRETCHES, count)


def _critical(freedom: float, chances: int) -> float:
    return float(stdtrit(freedom, 1 - (1 - LEVEL) / 2 / chances))
