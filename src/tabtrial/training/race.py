"""`race: N`, one round of successive halving: after a few fits each, only some variants go on."""

import asyncio
from collections.abc import Sequence

import numpy as np

from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.models.family import Fit
from tabtrial.models.task import Task
from tabtrial.training.blend import EnsembleSelection
from tabtrial.training.grid import Variant

_ENOUGH_ROWS = 1200  # To judge by.


class Race:
    def __init__(
        self, variants: Sequence[Variant], places: int, task: Task, folds: list[Targets]
    ) -> None:
        self._variants, self._places, self._task, self._folds = variants, places, task, folds
        self._first_fits: dict[str, list[Fit]] = {}
        self._winners: list[str] = []
        self._is_judged = asyncio.Event()
        self.folds = judged_folds(list(map(len, folds)))

    async def advances(self, variant: Variant, fits: list[Fit]) -> bool:
        """Waits until every variant has made its `fits` on those folds."""
        self._first_fits[variant.name] = fits
        if len(self._first_fits) == len(self._variants):
            rivals = [v for v in self._variants if all(f.member for f in self._first_fits[v.name])]
            self._winners = self._judge(rivals) if rivals else []
            self._first_fits.clear()
            self._is_judged.set()
        await self._is_judged.wait()
        return variant.name in self._winners

    def _judge(self, rivals: list[Variant]) -> list[str]:
        predictions = [
            np.concatenate([fit.predicted for fit in self._first_fits[rival.name]])
            for rival in rivals
        ]
        truth = Targets.joined(self._folds[-self.folds :])
        methods = [rival.recipe.settings.method for rival in rivals]
        places = winners(self._task, truth, predictions, methods, self._places)
        return [rivals[i].name for i in places]


def judged_folds(sizes: list[int]) -> int:
    """How many of the last folds, which in time are the most like new rows; half at most."""
    rows = np.cumsum(sizes[::-1])
    return min(max(int(rows.searchsorted(_ENOUGH_ROWS)) + 1, 2), -(-len(rows) // 2))


def winners(
    task: Task,
    truth: Targets,
    predictions: list[Array],
    methods: list[str],
    places: int,
    thinning: int = 1,
) -> list[int]:
    """The best by itself, and the others that a blend of these predictions gives most to."""
    best = int(np.argmin([task.signed_loss(task.score(truth, one)) for one in predictions]))
    shares = EnsembleSelection(task, truth, predictions, methods).shares(places, thinning=thinning)
    blended = [i for i in np.argsort(-shares, kind="stable").tolist() if shares[i]]
    return list(dict.fromkeys([best, *blended]))[:places]
