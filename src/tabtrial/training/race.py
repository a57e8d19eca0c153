"""`race: N`: every variant makes a few fits, and only those that a blend would use go on."""

import asyncio
from collections.abc import Sequence

import numpy as np

from tabtrial.models.fold_data import FoldData
from tabtrial.training.blend import EnsembleSelection
from tabtrial.training.grid import Variant
from tabtrial.training.trained import Trained
from tabtrial.training.trainer import Attempt, Trainer

_ENOUGH_ROWS = 1200  # To judge by.


async def race(trainer: Trainer, variants: Sequence[Variant], places: int) -> list[Trained]:
    data = trainer.data_for(variants[0].recipe)
    folds = _judged_folds(data)
    # A fit of trees cannot use a second core, as a network's can, so it must not be left to last.
    in_turn = sorted(variants, key=lambda variant: bool(variant.recipe.settings.free))
    begun = {one.name: asyncio.create_task(trainer.attempt(one, folds)) for one in in_turn}
    attempts = await asyncio.gather(*(begun[variant.name] for variant in variants))
    rivals = [attempt for attempt in attempts if attempt.is_sound]
    winners = _winners(rivals, data, folds, places) if rivals else []

    async def finish(attempt: Attempt) -> Trained:
        if attempt.variant.name not in winners:  # It keeps its place only if no fit is left.
            return trainer.record(attempt)
        return trainer.record(await trainer.attempt(attempt.variant, earlier=attempt), raced=True)

    return await asyncio.gather(*map(finish, attempts))


def _judged_folds(data: FoldData) -> int:
    """How many of the last, which in time are the most like new rows. No more than half."""
    rows = np.cumsum([fold.stop - fold.start for fold in reversed(data.validation)])
    return min(max(int(rows.searchsorted(_ENOUGH_ROWS)) + 1, 2), -(-len(rows) // 2))


def _winners(rivals: Sequence[Attempt], data: FoldData, folds: int, places: int) -> list[str]:
    """The best by itself, and the others that a blend on these folds gives most to."""
    truth = data.truth.take(np.r_[*data.validation[-folds:]])
    predictions = [np.concatenate([r.predicted for r in rival.results]) for rival in rivals]
    best = np.array(
        [data.task.signed_loss(data.task.score(truth, p)) for p in predictions]
    ).argmin()
    methods = [rival.variant.recipe.settings.method for rival in rivals]
    shares = EnsembleSelection(data.task, truth, predictions, methods).shares(places)
    blended = [i for i in np.argsort(-shares, kind="stable").tolist() if shares[i]]
    return [rivals[i].variant.name for i in dict.fromkeys([int(best), *blended])][:places]
