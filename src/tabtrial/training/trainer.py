"""Train one variant: find its rate if asked to, then fit it on every seed and fold."""

import asyncio
from collections import Counter
from functools import partial

from tqdm import tqdm

from tabtrial.features.prepare import Prepared
from tabtrial.params.recipe import MODELS, Recipe, spell
from tabtrial.params.study import Variant
from tabtrial.training.jobs import Fit, Job, Outcome, Pool, make_jobs, make_pool
from tabtrial.training.runner import Runner
from tabtrial.training.search import search_rate
from tabtrial.training.trained import Trained, mean_curve, summarize

_VARIANTS_AT_ONCE = 64  # Enough to keep the workers busy; each holds its fits' predictions.


class Trainer:
    def __init__(self, study: str, prepared: Prepared, runner: Runner, bar: "tqdm[None]") -> None:
        self.study, self.prepared, self.runner, self.bar = study, prepared, runner, bar
        self.seconds: Counter[str] = Counter()
        self.fits = 0
        self._pools: dict[tuple[int, str], Pool] = {}
        self._turns = asyncio.Semaphore(_VARIANTS_AT_ONCE)

    async def train(
        self, variant: Variant, role: str = "grid", parent: Variant | None = None
    ) -> Trained:
        recipe = variant.recipe
        sets = [(inputs.name, inputs.without) for inputs in self.prepared.sets]
        feature_set = sets.index((recipe.features, recipe.without))
        chain = (
            self.prepared.normalize_target
            if recipe.normalize_target is None
            else recipe.normalize_target
        )
        if (key := (feature_set, str(chain))) not in self._pools:
            self._pools[key] = make_pool(self.prepared, self.prepared.sets[feature_set], chain)
        pool = self._pools[key]
        run, folds = partial(self._run, variant.name, recipe, pool), len(pool.train)
        seeds = range(recipe.seed, recipe.seed + (recipe.seeds if MODELS[recipe.model] else 1))

        async with self._turns:
            search = None
            if isinstance(recipe.rate, str):
                search = await search_rate(run, pool.task, folds, recipe.seed)
            for rate in search.rates if search else [float(recipe.rate)]:
                outcomes = await run(
                    [Fit(rate, seed, fold) for seed in seeds for fold in range(folds)]
                )
                if fitted := summarize(outcomes, pool):
                    break

        settings = recipe.in_effect()
        if rate:
            settings["learning_rate"] = spell(rate)
            settings |= {} if pool.task.classes else {"normalize_target": spell(chain)}
        edge = " (at the edge of its range)" if search and search.at_edge else ""
        chosen = {
            f"learning rate{edge}": search,
            "stopping point": "early_stopping" in settings,
            "settings": role in ("combination", "trial", "tuned"),
        }
        return Trained(
            study=self.study,
            name=variant.name,
            features=recipe.features,
            method=recipe.method,
            settings=settings,
            role=role,
            parent=parent.name if parent else None,
            changes={name: spell(value) for name, value in variant.changes.items()},
            rate=rate or None,
            search=search.tried if search else [],
            chosen_on_validation=[what for what, was in chosen.items() if was],
            curve=mean_curve(outcomes),
            feature_set=feature_set,
            fitted=fitted,
        )

    async def _run(self, name: str, recipe: Recipe, pool: Pool, fits: list[Fit]) -> list[Outcome]:
        async def run(job: Job) -> list[Outcome]:
            shown = 0.0

            def report(share: float) -> None:
                nonlocal shown
                self.bar.update((share - shown) * len(job.fits))
                shown = share

            outcomes = await self.runner.run(job, pool, report)
            report(1.0)
            return outcomes

        self.fits += len(fits)
        self.bar.total = self.fits + 1e-6  # Rounding must not take the bar past its end.
        jobs = make_jobs(recipe, pool, fits)
        outcomes = [outcome for done in await asyncio.gather(*map(run, jobs)) for outcome in done]
        self.seconds[name] += sum(outcome.seconds for outcome in outcomes)  # type: ignore[assignment]
        return outcomes
