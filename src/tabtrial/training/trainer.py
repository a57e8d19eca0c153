"""Train one variant: find its rate if asked to, then fit it on every seed and fold."""

import asyncio
import threading
import warnings
from collections import defaultdict
from collections.abc import Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tabtrial.config.settings import spell
from tabtrial.core.imports import is_import_path
from tabtrial.core.progress import ProgressBar
from tabtrial.features.inputs import Prepared
from tabtrial.models.fold_data import FitSpec, FoldData, fold_data
from tabtrial.training.grid import Variant
from tabtrial.training.jobs import Job, Outcome, Result, make_jobs
from tabtrial.training.memo import Memo
from tabtrial.training.recipe import Recipe, spelt
from tabtrial.training.runner import Runner
from tabtrial.training.search import Search, search_rate
from tabtrial.training.trained import Trained, mean_curve, summarize

_VARIANTS_AT_ONCE = 64  # Enough to keep the workers busy; each holds its fits' predictions.
_REFIT_LENGTH = 0.75  # A quantile of where its fits stopped: more rows bear longer training.
_BAR = "{desc}: {percentage:3.0f}%|{bar:24}| {n:.0f}/{total:.0f} fits [{elapsed}]"


@dataclass(frozen=True)
class Attempt:
    """A variant's fits so far, at one rate: seed by seed, and fold by fold within a seed."""

    variant: Variant
    search: Search | None
    rate: float | None
    outcomes: list[Outcome]
    planned: int

    @property
    def results(self) -> list[Result]:
        return [outcome.result for outcome in self.outcomes if outcome.result]

    @property
    def is_sound(self) -> bool:
        """Whether no fit diverged."""
        return len(self.results) == len(self.outcomes)


class Trainer:
    def __init__(
        self, study: str, prepared: Prepared, runner: Runner, memo: Memo | None = None
    ) -> None:
        self.study, self.prepared, self.runner, self._memo = study, prepared, runner, memo
        self.seconds: dict[str, float] = defaultdict(float)
        self.fits = self.recalled = 0
        self._data: dict[tuple[int, str], FoldData] = {}
        self._turns = asyncio.Semaphore(_VARIANTS_AT_ONCE)
        self._bar = ProgressBar(desc=study, total=1, bar_format=_BAR, leave=False, disable=None)
        self._is_over = False

    def complete[T](self, work: Coroutine[Any, Any, T]) -> T:
        """Wait for `work`. It gets a thread of its own, since a notebook's has a loop running."""
        loop = asyncio.new_event_loop()
        task = loop.create_task(work)

        def run() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(asyncio.wait([task]))

        thread = threading.Thread(target=run, daemon=True)
        with self._bar, warnings.catch_warnings(action="ignore"):  # Libraries warn of every fit.
            try:
                thread.start()
                thread.join()
            finally:
                self._is_over = True
        return task.result()

    async def train(
        self, variant: Variant, role: str = "grid", parent: Variant | None = None
    ) -> Trained:
        recipe = variant.recipe
        # Code that is not ours may read files that we know nothing of.
        memo = None if any(map(is_import_path, recipe.needs)) else self._memo
        stated = {name: one.value for name, one in sorted(recipe.used().items())}
        key = repr((variant.name, variant.changes, stated, role, parent and parent.name))
        if memo and (found := memo.get(key)):
            trained, self.seconds[variant.name] = found
            self.recalled += 1
        else:
            async with self._turns:
                trained = self.record(await self.attempt(variant), role=role, parent=parent)
        if memo:
            memo[key] = trained, self.seconds[variant.name]
        return trained

    async def attempt(
        self, variant: Variant, last: int = 0, earlier: Attempt | None = None
    ) -> Attempt:
        """Make its fits, or only the `last` few, or those that an `earlier` attempt left."""
        recipe, data = variant.recipe, self.data_for(variant.recipe)
        run, folds = partial(self.run, variant.name, recipe), len(data.train)
        search = earlier.search if earlier else None
        if recipe.rate == "auto" and not search:
            search = await search_rate(run, data.task, folds, recipe.seeds[0])
        rates = search.rates if search else [None if recipe.rate is None else float(recipe.rate)]
        for rate in rates:
            fits = [FitSpec(rate, seed, fold) for seed in recipe.seeds for fold in range(folds)]
            done = earlier.outcomes if earlier and earlier.rate == rate else []
            outcomes = await run(fits[-last : len(fits) - len(done)]) + done
            if (attempt := Attempt(variant, search, rate, outcomes, len(fits))).is_sound:
                break
        return attempt

    def record(
        self,
        attempt: Attempt,
        role: str = "grid",
        parent: Variant | None = None,
        raced: bool = False,
    ) -> Trained:
        variant, search, results = attempt.variant, attempt.search, attempt.results
        is_stopped = attempt.is_sound and len(results) < attempt.planned
        is_whole = attempt.is_sound and not is_stopped
        lengths = [result.length for result in results if result.length]
        return Trained(
            **self._described(variant.recipe, attempt.rate),
            name=variant.name,
            role=role,
            parent=parent.name if parent else None,
            changes={name: spelt(name, value) for name, value in variant.changes.items()},
            search=search.tried if search else [],
            length=round(np.quantile(lengths, _REFIT_LENGTH)) if lengths else None,
            chosen_on_validation=_chosen(search, bool(lengths), role, raced),
            curve=mean_curve(attempt.outcomes),
            stopped=f"after {len(results)} of {attempt.planned} fits" if is_stopped else None,
            fitted=summarize(results, self.data_for(variant.recipe)) if is_whole else None,
        )

    def data_for(self, recipe: Recipe) -> FoldData:
        number, chain = self.set_of(recipe), recipe.target_chain(self.prepared.normalize_target)
        if (key := (number, str(chain))) not in self._data:
            self._data[key] = fold_data(self.prepared, self.prepared.sets[number], chain)
        return self._data[key]

    def set_of(self, recipe: Recipe) -> int:
        sets = [(inputs.name, inputs.without) for inputs in self.prepared.sets]
        return sets.index((recipe.features, recipe.without))

    async def run(self, name: str, recipe: Recipe, fits: list[FitSpec]) -> list[Outcome]:
        data = self.data_for(recipe)
        self.fits += len(fits)
        self._bar.total = self.fits + 1e-6  # Rounding must not take the bar past its end.
        done = await asyncio.gather(
            *(self._run(job, data) for job in make_jobs(recipe, data, fits))
        )
        outcomes = [outcome for own in done for outcome in own]
        self.seconds[name] += sum(outcome.seconds for outcome in outcomes)
        return outcomes

    async def _run(self, job: Job, data: FoldData) -> list[Outcome]:
        shown = 0.0

        def report(share: float) -> None:
            nonlocal shown
            if self._is_over:  # After Ctrl-C or a fault, so that a notebook gets its cores back.
                raise InterruptedError
            self._bar.update((share - shown) * len(job.fits))
            shown = share

        outcomes = await self.runner.run(job, data, report)
        report(1.0)
        return outcomes

    def _described(self, recipe: Recipe, rate: float | None) -> dict[str, Any]:
        task, settings = self.prepared.task.kind, recipe.settings
        effective = recipe.in_effect(task) | ({"learning_rate": rate} if rate else {})
        if "normalize_target" in settings.reads(task):
            effective["normalize_target"] = recipe.target_chain(self.prepared.normalize_target)
        printed = {name: spelt(name, value) for name, value in effective.items()}
        free = {"features", "seed", *settings.free}
        fixed = {name: text for name, text in printed.items() if name not in free}
        return {
            "study": self.study,
            "features": recipe.features,
            "without": recipe.without,
            "feature_set": self.set_of(recipe),
            "model": settings.model,
            "method": settings.method,
            "circumstances": spell(fixed) if settings.free else None,
            "yardstick": recipe.family.baseline,
            "learns": recipe.family.learns,
            "unit": recipe.family.unit,
            "recipe": {name: stated.value for name, stated in sorted(recipe.used().items())},
            "printed": printed,
            "rate": rate,
        }


def _chosen(search: Search | None, stopped_early: bool, role: str, raced: bool) -> list[str]:
    edge = " (at the edge of its range)" if search and search.at_edge else ""
    chosen = {
        f"learning rate{edge}": search,
        "stopping point": stopped_early,
        "settings": role in ("combination", "trial", "tuned"),
        "its place in the race": raced,
    }
    return [what for what, was in chosen.items() if was]
