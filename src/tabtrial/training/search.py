"""`learning_rate: auto`: the same search for every variant, on validation rows."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

import numpy as np

from tabtrial.scoring.metrics import Task
from tabtrial.training.jobs import Fit, Outcome

# Rates are 10 ** (notch / 4).
FIRST_GRID = range(-18, 2, 2)  # Ten rates, from 3e-5 to 1.
LOWEST, HIGHEST = -48, 6
_REPEATS = 5
_MOST_REFINED = 12
_PLATEAU = 0.005
_LUCK = 0.5


@dataclass(frozen=True)
class Search:
    rates: list[float]  # The best first. After it, the ones to fall back on if it diverges.
    tried: list[tuple[float, float]]  # Each rate with its mean score.
    at_edge: bool


def rate_at(notch: int) -> float:
    return float(f"{10 ** (notch / 4):.3g}")


async def search_rate(
    run: Callable[[list[Fit]], Awaitable[list[Outcome]]], task: Task, folds: int, seed: int
) -> Search:
    scores: dict[int, float] = {}

    async def measure(notches: Iterable[int], trials: range) -> dict[int, float]:
        """Every rate meets the same seeds and folds, so that their scores can be compared."""
        notches = [notch for notch in notches if LOWEST <= notch <= HIGHEST]
        fits = [Fit(rate_at(n), seed + t, t % folds, search=True) for n in notches for t in trials]
        found = np.array([outcome.score for outcome in await run(fits)]).reshape(-1, len(trials))
        return dict(zip(notches, found.mean(axis=1).tolist(), strict=True))

    def best(among: dict[int, float]) -> int:
        least = min(map(task.badness, among.values()))
        tied = sorted(notch for notch, score in among.items() if task.badness(score) == least)
        return tied[len(tied) // 2 if np.isfinite(least) else 0]

    def is_near_best(score: float, margin: float) -> bool:
        least = task.badness(scores[best(scores)])
        return task.badness(score) <= least + margin * abs(least)

    # A tie with the lowest rate counts as the edge: rates that all kill the network score alike.
    wider: Iterable[int] = FIRST_GRID
    while found := await measure(wider, range(min(folds, 2))):
        scores |= found
        low, high = min(scores), max(scores)
        if low > LOWEST and is_near_best(scores[low], _PLATEAU):
            wider = range(low - 10, low, 2)
        else:
            wider = range(high + 2, high + 12, 2) if best(scores) == high else ()

    # Refine on more seeds. Where they do not bear out the first, that one was lucky: go lower.
    centre = best(scores)
    finer: dict[int, float] = {}
    nearby: Iterable[int] = range(centre - 1, centre + 2)
    while len(finer) < _MOST_REFINED and (found := await measure(nearby, range(2, 2 + _REPEATS))):
        finer |= found
        low, high, chosen = min(finer), max(finer), best(finer)
        steady = all(is_near_best(finer.get(n, np.nan), _LUCK) for n in (chosen, chosen - 1))
        nearby = [low - 1] if chosen == low or not steady else [high + 1] if chosen == high else []
    chosen = best(finer)
    return Search(
        rates=[rate_at(chosen - fall) for fall in (0, 1, 2, 4)],
        tried=[(rate_at(notch), score) for notch, score in sorted((scores | finer).items())],
        at_edge=not LOWEST < chosen < HIGHEST,
    )
