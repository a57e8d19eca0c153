"""The questions that a study can ask of each variant in its grid."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabtrial.config.study import Study, Tune
from tabtrial.features.inputs import Prepared
from tabtrial.training.grid import Variant, grid, recipes
from tabtrial.training.memo import Memo
from tabtrial.training.race import race
from tabtrial.training.runner import Runner
from tabtrial.training.trained import Trained, TrainedStudy
from tabtrial.training.trainer import Trainer


@dataclass(frozen=True)
class Done:
    study: TrainedStudy
    seconds: dict[str, float]  # Of one core, by variant. Kept apart, because they never repeat.
    fits: int
    recalled: int  # Variants that needed no training.


def train_study(
    name: str, study: Study, prepared: Prepared, runner: Runner, memo: Memo | None = None
) -> Done:
    async def ask(base: Variant) -> list[Trained]:
        if study.sensitivity:
            return await _sensitivity(trainer, base, study.sensitivity)
        if study.tune:
            return await _tune(trainer, base, study.tune)
        if study.leave_out:
            return await _leave_out(trainer, base)
        return [await trainer.train(base)]

    async def ask_all() -> list[Trained]:
        if study.race:
            return await race(trainer, grid(name, study), study.race)
        return [v for found in await asyncio.gather(*map(ask, grid(name, study))) for v in found]

    trainer = Trainer(name, prepared, runner, memo)
    trained = TrainedStudy(
        task=prepared.task,
        feature_sets=[inputs.fitted for inputs in prepared.sets],
        variants=trainer.complete(ask_all()),
        notes=sorted({note for recipe in recipes(name, study) if (note := recipe.settings.note)}),
    )
    return Done(trained, dict(trainer.seconds), trainer.fits, trainer.recalled)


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
        return options[int(np.argmin([self.trainer.prepared.task.signed_loss(s) for s in scores]))]

    async def finish(self, changes: dict[str, Any] | None = None, role: str = "") -> list[Trained]:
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
) -> list[Trained]:
    around = _Around(trainer, base)
    winners = await asyncio.gather(
        *(
            around.best([{}, *({setting: value} for value in options)], "sensitivity")
            for setting, options in values.items()
        )
    )
    combined = {setting: value for changes in winners for setting, value in changes.items()}
    return await around.finish(combined, "combination")


async def _tune(trainer: Trainer, base: Variant, tune: Tune) -> list[Trained]:
    around = _Around(trainer, base)
    if tune.method == "sobol":
        options = [
            {
                name: span.at(p, name)
                for (name, span), p in zip(tune.settings.items(), point, strict=True)
            }
            for point in _sobol(len(tune.settings), tune.budget, base.recipe.seeds[0])
        ]
        return await around.finish(await around.best([{}, *options], "trial"), "tuned")

    best: dict[str, Any] = {}
    for name, span in tune.settings.items():
        values = span.values or [
            span.at(p, name) for [p] in _sobol(1, tune.budget, base.recipe.seeds[0])
        ]
        best = await around.best([best, *(best | {name: value} for value in values)], "trial")
    return await around.finish(best, "tuned")


def _sobol(dimensions: int, count: int, seed: int) -> list[list[float]]:
    from scipy.stats import qmc

    points = qmc.Sobol(dimensions, rng=seed).random_base2((count - 1).bit_length())
    return list(points[:count].tolist())


async def _leave_out(trainer: Trainer, base: Variant) -> list[Trained]:
    around = _Around(trainer, base)
    sets = [inputs for inputs in trainer.prepared.sets if inputs.name == base.recipe.features]
    await around.best([{"without": s.without} if s.without else {} for s in sets], "left out")
    return await around.finish()
