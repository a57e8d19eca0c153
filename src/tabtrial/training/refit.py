"""Train variants again on more rows, with every choice already made."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabtrial.config.params import Params
from tabtrial.core.rows import Rows
from tabtrial.features.encoding import Features
from tabtrial.features.fit_sets import fit_sets, plan_sets
from tabtrial.features.prepare import prepare
from tabtrial.models.fold_data import FitSpec
from tabtrial.models.members import Member
from tabtrial.models.task import Task
from tabtrial.split.split import DevSet, Folds
from tabtrial.split.splitter import Fold
from tabtrial.training.recipe import Recipe, layer
from tabtrial.training.runner import Runner
from tabtrial.training.trained import Described
from tabtrial.training.trainer import Trainer

_WATCHED_ROWS = 256
_FITS = 5  # A model had a fit for each seed and fold. It keeps this many, or a fit for each seed.


@dataclass(frozen=True)
class Fits:
    """A variant's model."""

    features: Sequence[Features]  # For each fold.
    members: Sequence[Member]


def refit(
    variants: Sequence[Described],
    params: Params,
    task: Task,
    rows: Rows,
    folds: Folds,
    runner: Runner,
) -> list[Fits]:
    """On all of `rows`, at each one's rate and length. A fit that diverges is left out."""
    everything = np.arange(len(rows))
    # Nothing is held out. A few training rows only show whether a fit has diverged.
    fold = Fold(train=everything, validation=everything[:: 1 + len(rows) // _WATCHED_ROWS])
    dev = DevSet(rows, folds.model_copy(update={"folds": [fold]}))
    wanted = dict.fromkeys((variant.features, variant.without) for variant in variants)
    plans = plan_sets(params.data, params.features, dev)
    normalized = fit_sets(params.data, plans, wanted, dev, task, {})
    trainer = Trainer("refit", prepare(normalized, dev), runner)

    async def train(variant: Described) -> Fits:
        recipe = Recipe.of(layer(variant.recipe))
        count, first = len(recipe.seeds), recipe.seeds[0]
        if "seeds" in recipe.settings.reads(None):
            count = max(count, min(count * len(folds.folds), _FITS))
        fits = [FitSpec(variant.rate, first + i, 0, length=variant.length) for i in range(count)]
        outcomes = await trainer.run(variant.title, recipe, fits)
        features = trainer.prepared.sets[trainer.set_of(recipe)].fitted
        return Fits(features, [outcome.result.member for outcome in outcomes if outcome.result])

    async def train_all() -> list[Fits]:
        return await asyncio.gather(*map(train, variants))

    return trainer.complete(train_all())
