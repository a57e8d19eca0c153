"""The questions that a study can ask of each variant in its grid."""

import asyncio
from collections.abc import Sequence
from typing import Any

import numpy as np

from tabtrial.config.study import Study, Tune
from tabtrial.core.cache import Cache
from tabtrial.split.sets import DevSet
from tabtrial.training.grid import Variant, grid, recipes, value_at
from tabtrial.training.normalize import Normalized
from tabtrial.training.race import Race
from tabtrial.training.runner import Runner
from tabtrial.training.trained import TrainedStudy, TrainedVariant
from tabtrial.training.trainer import Trainer, TrainingLog


def train_study(
    name: str, study: Study, normalized: Normalized, dev: DevSet, runner: Runner, cache: Cache
) -> tuple[TrainedStudy, TrainingLog]:
    async def ask(base: Variant) -> list[TrainedVariant]:
        if study.sensitivity:
            return await _sensitivity(trainer, base, study.sensitivity)
        if study.tune:
            return await _tune(trainer, base, study.tune)
        if study.leave_out:
            return await _leave_out(trainer, base)
        return [await trainer.train(base)]

    async def ask_all() -> list[TrainedVariant]:
        if study.race:
            return await _race(trainer, grid(name, study), study.race)
        return [v for found in await asyncio.gather(*map(ask, grid(name, study))) for v in found]

    trainer = Trainer(name, normalized, dev, runner, cache)
    trained = TrainedStudy(
        feature_sets=trainer.feature_sets,
        variants=trainer.complete(ask_all()),
        notes=sorted({note for recipe in recipes(name, study) if (note := recipe.settings.note)}),
    )
    return trained, trainer.log


async def _race(trainer: Trainer, variants: list[Variant], places: int) -> list[TrainedVariant]:
    """A variant that could not ship must take no place from one that could, so it does not race."""
    rivals = [variant for variant in variants if trainer.may_ship(variant.recipe)] or variants
    race = Race(rivals, places, trainer.task, trainer.folds)
    # A fit of trees cannot use a second core, as a network's can, so it must not be left to last.
    in_turn = sorted(variants, key=lambda variant: bool(variant.recipe.settings.free))
    begun = {
        one.name: asyncio.create_task(trainer.train_afresh(one, race if one in rivals else None))
        for one in in_turn
    }
    return await asyncio.gather(*(begun[variant.name] for variant in variants))


class _Around:
    """Variants that grow out of one base. Each distinct recipe is trained once."""

    def __init__(self, trainer: Trainer, base: Variant) -> None:
        self.trainer, self.base = trainer, Variant(base.name, base.recipe)
        self._tasks = {base.recipe.key: asyncio.create_task(trainer.train(self.base, "base"))}

    async def best(self, options: Sequence[dict[str, Any]], role: str) -> dict[str, Any]:
        """Train each set of changes, and give the one that scores best."""
        variants = [self.base.changed(changes) for changes in options]
        for variant in variants:
            if variant.recipe.key not in self._tasks:
                training = self.trainer.train(variant, role, self.base)
                self._tasks[variant.recipe.key] = asyncio.create_task(training)
        scores = [(await self._tasks[variant.recipe.key]).score for variant in variants]
        return options[int(np.argmin([self.trainer.task.signed_loss(s) for s in scores]))]

    async def finish(
        self, changes: dict[str, Any] | None = None, role: str = ""
    ) -> list[TrainedVariant]:
        """All that were trained, then the winner again on fresh seeds, which sheds their luck."""
        trained = list(await asyncio.gather(*self._tasks.values()))
        if changes is not None:
            winner = self.base.changed(changes, label=role)
            fresh = winner.recipe.changed({"seed": winner.recipe.seeds.stop})
            trained.append(
                await self.trainer.train(Variant(winner.name, fresh, changes), role, self.base)
            )
        return trained


async def _sensitivity(
    trainer: Trainer, base: Variant, values: dict[str, list[Any]]
) -> list[TrainedVariant]:
    around = _Around(trainer, base)
    winners = await asyncio.gather(
        *(
            around.best([{}, *({setting: value} for value in options)], "sensitivity")
            for setting, options in values.items()
        )
    )
    combined = {setting: value for changes in winners for setting, value in changes.items()}
    return await around.finish(combined, "combination")


async def _tune(trainer: Trainer, base: Variant, tune: Tune) -> list[TrainedVariant]:
    around = _Around(trainer, base)
    if tune.method == "sobol":
        options = [
            {
                name: value_at(span, p, name)
                for (name, span), p in zip(tune.settings.items(), point, strict=True)
            }
            for point in _sobol(len(tune.settings), tune.budget, base.recipe.seeds[0])
        ]
        return await around.finish(await around.best([{}, *options], "trial"), "tuned")

    best: dict[str, Any] = {}
    for name, span in tune.settings.items():
        values = span.values or [
            value_at(span, p, name) for [p] in _sobol(1, tune.budget, base.recipe.seeds[0])
        ]
        best = await around.best([best, *(best | {name: value} for value in values)], "trial")
    return await around.finish(best, "tuned")


def _sobol(dimensions: int, count: int, seed: int) -> list[list[float]]:
    from scipy.stats import qmc

    points = qmc.Sobol(dimensions, rng=seed).random_base2((count - 1).bit_length())
    return list(points[:count].tolist())


async def _leave_out(trainer: Trainer, base: Variant) -> list[TrainedVariant]:
    around = _Around(trainer, base)
    sets = [one for one in trainer.feature_sets if one.name == base.recipe.features]
    await around.best([{"without": s.without} if s.without else {} for s in sets], "left out")
    return await around.finish()
