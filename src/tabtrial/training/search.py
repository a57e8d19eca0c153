"""The searches for a learning rate. Every variant gets the same one, on validation rows.

`auto` is a wide grid, refined on more seeds. `climb` is hill climbing, in a third of the fits.
"""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

import numpy as np

from tabtrial.models.family import Fit
from tabtrial.models.fold_data import FitSpec
from tabtrial.models.task import Task

# Rates are 10 ** (notch / 4).
FIRST_GRID = range(-18, 2, 2)  # Ten rates, from 3e-5 to 1.
LOWEST, HIGHEST = -48, 6
_FIRST_STEPS = range(-10, -2, 2)  # Of a climb: four rates, from 0.003 to 0.1.
_CLIMBED_ROWS, _CLIMBED_FOLDS = 1000, 3  # It scores the last folds: enough rows, or so many.
_FINE_TRIALS = range(2, 7)
_MOST_REFINED = 12
_PLATEAU = 0.005  # Scores within this share of each other are alike.
_LUCK = 0.5  # One that more seeds make worse by this share was lucky.

Run = Callable[[list[FitSpec]], Awaitable[list[Fit]]]
Scores = dict[int, float]  # By notch.


@dataclass(frozen=True)
class Search:
    rates: list[float]  # The best first. After it, the ones to fall back on if it diverges.
    tried: list[
        tuple[float, float]
    ]  # Rates with their mean scores, all on the same seeds and folds.
    at_edge: bool


def rate_at(notch: int) -> float:
    return float(f"{10 ** (notch / 4):.3g}")


async def search_rate(method: str, run: Run, task: Task, folds: list[int], seed: int) -> Search:
    """`folds` has the number of validation rows in each."""
    searcher = _Searcher(run, task, len(folds), seed)
    if method == "climb":
        enough = int(np.cumsum(folds[::-1]).searchsorted(_CLIMBED_ROWS)) + 1
        tried = await searcher.climb(range(len(folds))[-min(enough, _CLIMBED_FOLDS) :])
        chosen = searcher.best(tried)
    else:
        tried = await searcher.sweep()
        chosen = searcher.best(await searcher.refine(tried))
    return Search(
        rates=[rate_at(chosen - fall) for fall in (0, 1, 2, 4)],
        tried=[(rate_at(notch), score) for notch, score in sorted(tried.items())],
        at_edge=not LOWEST < chosen < HIGHEST,
    )


@dataclass(frozen=True)
class _Searcher:
    run: Run
    task: Task
    folds: int
    seed: int

    async def sweep(self) -> Scores:
        """A wide grid on few trials, widened for as long as the best rate lies at its edge."""
        scores: Scores = {}
        notches: Iterable[int] = FIRST_GRID
        while found := await self.measure(notches, range(min(self.folds, 2))):
            scores |= found
            low, high, best = min(scores), max(scores), self.best(scores)
            # A tie with the lowest counts as the edge: rates that all kill a network score alike.
            if low > LOWEST and self.is_near(scores[low], scores[best], _PLATEAU):
                notches = range(low - 10, low, 2)
            elif best == high:
                notches = range(high + 2, high + 12, 2)
            else:
                break
        return scores

    async def climb(self, trials: range) -> Scores:
        """By half decades until the best has a worse rate on each side, then by a quarter."""
        scores: Scores = {}
        notches: Iterable[int] = _FIRST_STEPS
        while found := await self.measure(notches, trials):
            scores |= found
            low, high, best = min(scores), max(scores), self.best(scores)
            notches = [low - 2, low - 4] if best == low else [high + 2] if best == high else []
        return scores | await self.measure([best - 1, best + 1], trials)

    async def refine(self, coarse: Scores) -> Scores:
        """Small steps on more seeds. Where they do not bear the first seed out, go lower."""
        centre = self.best(coarse)
        scores: Scores = {}
        notches: Iterable[int] = range(centre - 1, centre + 2)
        while len(scores) < _MOST_REFINED and (found := await self.measure(notches, _FINE_TRIALS)):
            scores |= found
            low, high, best = min(scores), max(scores), self.best(scores)
            it_and_below = (scores.get(notch, np.nan) for notch in (best, best - 1))
            is_steady = all(self.is_near(one, coarse[centre], _LUCK) for one in it_and_below)
            if best == low or not is_steady:
                notches = [low - 1]
            elif best == high:
                notches = [high + 1]
            else:
                break
        return scores

    async def measure(self, notches: Iterable[int], trials: range) -> Scores:
        """Every rate meets the same seeds and folds, so that their scores can be compared."""
        allowed = [notch for notch in notches if LOWEST <= notch <= HIGHEST]
        specs = [
            FitSpec(rate_at(notch), self.seed + trial, trial % self.folds, search=True)
            for notch in allowed
            for trial in trials
        ]
        scores = np.reshape([fit.score for fit in await self.run(specs)], (-1, len(trials)))
        return dict(zip(allowed, scores.mean(axis=1).tolist(), strict=True))

    def best(self, scores: Scores) -> int:
        """The middle of those that tie; if all diverged, the lowest."""
        least = min(map(self.task.signed_loss, scores.values()))
        tied = sorted(notch for notch, one in scores.items() if self.task.signed_loss(one) == least)
        return tied[len(tied) // 2 if np.isfinite(least) else 0]

    def is_near(self, score: float, best: float, share: float) -> bool:
        least = self.task.signed_loss(best)
        return self.task.signed_loss(score) <= least + share * abs(least)
