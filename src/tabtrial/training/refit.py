"""Train variants again on more rows, with every choice already made."""

import asyncio
import itertools
import math
from collections.abc import Sequence

import numpy as np

from tabtrial.config.params import Params
from tabtrial.core.cache import Cache
from tabtrial.core.rows import Rows
from tabtrial.models.fold_data import FitSpec
from tabtrial.models.task import Task
from tabtrial.split.sets import DevSet, Folds
from tabtrial.split.splitter import Fold
from tabtrial.training.normalize import fit_sets
from tabtrial.training.recipe import Recipe, layer
from tabtrial.training.runner import Runner
from tabtrial.training.trained import TrainedStudy, TrainedVariant
from tabtrial.training.trainer import Trainer

_WATCHED_ROWS = 256
REFITS = 5  # Of a whole model, or one for each seed if that is more. A variant gets its share.


def refit(
    mix: Sequence[tuple[float, TrainedVariant]],
    params: Params,
    task: Task,
    rows: Rows,
    folds: Folds,
    runner: Runner,
) -> TrainedStudy:
    """On all of `rows`, at each one's rate and length. A fit that diverges is left out."""
    everything = np.arange(len(rows))
    # Nothing is held out. A few training rows only show whether a fit has diverged.
    fold = Fold(train=everything, validation=everything[:: 1 + len(rows) // _WATCHED_ROWS])
    dev = DevSet(rows, folds.model_copy(update={"folds": [fold]}))
    wanted = list(dict.fromkeys((variant.features, variant.without) for _, variant in mix))
    trainer = Trainer("refit", fit_sets(params, wanted, dev, task, Cache()), dev, runner, Cache())

    async def train(share: float, variant: TrainedVariant) -> TrainedVariant:
        recipe = Recipe.of(layer(variant.recipe))
        count, first = len(recipe.seeds), recipe.seeds[0]
        if "seeds" in recipe.settings.reads(None):
            count = max(count, min(count * len(folds.folds), REFITS))
        count = math.ceil(share * count - 1e-9)
        specs = [FitSpec(variant.rate, first + i, 0, length=variant.length) for i in range(count)]
        fits = await trainer.run(variant.title, recipe, specs)
        return variant.model_copy(update={"members": [fit.member for fit in fits if fit.member]})

    async def train_all() -> list[TrainedVariant]:
        return await asyncio.gather(*itertools.starmap(train, mix))

    return TrainedStudy(feature_sets=trainer.feature_sets, variants=trainer.complete(train_all()))
