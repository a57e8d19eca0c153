"""Train one variant: find its rate if asked to, then fit it on every seed and fold."""

import asyncio
import itertools
import threading
import warnings
from collections.abc import Coroutine, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tabtrial.config.settings import spell
from tabtrial.core.cache import Cache
from tabtrial.core.imports import is_import_path
from tabtrial.core.progress import ProgressBar
from tabtrial.core.store import Record
from tabtrial.models.family import Fit
from tabtrial.models.fold_data import FitSpec, FoldData
from tabtrial.split.sets import DevSet
from tabtrial.training.early_stopping import stopped_by_other_folds
from tabtrial.training.grid import Variant
from tabtrial.training.jobs import Job, make_jobs
from tabtrial.training.normalize import Normalized
from tabtrial.training.race import Race
from tabtrial.training.recipe import Recipe, spelt
from tabtrial.training.runner import Runner
from tabtrial.training.search import Run, Search, search_rate
from tabtrial.training.trained import TrainedVariant, mean_curve, summarize

_VARIANTS_AT_ONCE = 64  # Enough to keep the workers busy; each holds its fits' predictions.
_REFIT_LENGTH = 0.75  # A quantile of where its fits stopped: more rows bear longer training.
_BAR = "{desc}: {percentage:3.0f}%|{bar:24}| {n:.0f}/{total:.0f} fits [{elapsed}]"


@dataclass
class TrainingLog:
    """Kept out of every output, because it never repeats."""

    seconds: dict[str, float] = field(default_factory=dict)  # Of one core, by variant.
    fits: int = 0
    recalled: int = 0  # Variants that needed no training.


class _Timed(Record):
    variant: TrainedVariant
    seconds: float


class Trainer:
    def __init__(
        self, study: str, normalized: Normalized, dev: DevSet, runner: Runner, cache: Cache
    ) -> None:
        self.study, self.task = study, normalized.task
        self.feature_sets = [one.features for one in normalized.sets]
        self.log = TrainingLog()
        self._dev, self._runner, self._cache = dev, runner, cache
        self._normalized, self._normalize_target = normalized, normalized.normalize_target
        self.folds = [dev.rows.truth.take(fold.validation) for fold in dev.folds.folds]
        self._inputs = {
            (one.features.name, one.features.without): (one.features.fitted, one.inputs(dev))
            for one in normalized.sets
        }
        self._data: dict[Hashable, FoldData] = {}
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
    ) -> TrainedVariant:
        """From the cache, if it is there."""
        stated = {name: one.value for name, one in sorted(variant.recipe.used().items())}
        place = {"role": role, "parent": parent and parent.name}
        key = repr((self.study, variant.name, variant.changes, stated, place))
        # Code that is not ours may read files that we know nothing of.
        is_ours = not any(map(is_import_path, variant.recipe.needs))
        if is_ours and (found := self._cache.get(key, _Timed)):
            self.log.seconds[variant.name] = found.seconds
            self.log.recalled += 1
            return found.variant
        async with self._turns:
            trained = await self.train_afresh(variant, role=role, parent=parent)
        if is_ours:
            self._cache.put(key, _Timed(variant=trained, seconds=self.log.seconds[variant.name]))
        return trained

    async def train_afresh(
        self,
        variant: Variant,
        race: Race | None = None,
        role: str = "grid",
        parent: Variant | None = None,
    ) -> TrainedVariant:
        recipe = variant.recipe
        run, folds = partial(self.run, variant.name, recipe), len(self.folds)
        search = None
        if isinstance(recipe.rate, str):
            sizes = list(map(len, self.folds))
            search = await search_rate(recipe.rate, run, self.task.built_in, sizes, recipe.seeds[0])
        rates: list[Any] = search.rates if search else [recipe.rate and float(recipe.rate)]
        planned = list(itertools.product(recipe.seeds, range(folds)))

        first = planned[-race.folds :] if race else planned
        rate, fits = await _fit_until_sound(run, rates, first)
        if advanced := bool(race and await race.advances(variant, self._settled(recipe, fits))):
            rate, fits = await _fit_until_sound(run, rates[rates.index(rate) :], planned, fits)
        fits = self._settled(recipe, fits)

        is_sound = all(fit.member for fit in fits)
        is_stopped = is_sound and len(fits) < len(planned)
        lengths = [fit.length for fit in fits if fit.member and fit.length]
        stopped_itself = bool(lengths) and (folds == 1 or not all(fit.checkpoints for fit in fits))
        return TrainedVariant(
            **self._described(recipe, rate),
            **summarize(fits, self.task, self.folds) if is_sound and not is_stopped else {},
            name=variant.name,
            role=role,
            parent=parent.name if parent else None,
            changes={name: spelt(name, value) for name, value in variant.changes.items()},
            search=search.tried if search else [],
            length=round(np.quantile(lengths, _REFIT_LENGTH)) if lengths else None,
            chosen_on_validation=_chosen(search, stopped_itself, role, advanced),
            curve=mean_curve(fits),
            stopped=f"after {len(fits)} of {len(planned)} fits" if is_stopped else None,
        )

    def may_ship(self, recipe: Recipe) -> bool:
        return not self._normalized.monotone.directions or recipe.is_monotone

    def data_for(self, recipe: Recipe) -> FoldData:
        features, objective = (recipe.features, recipe.without), recipe.objective(self.task)
        chain = recipe.target_chain(self._normalize_target)
        if (key := (features, objective, str(chain))) not in self._data:
            inputs = self._inputs[features]
            self._data[key] = self._normalized.fold_data(self._dev, *inputs, objective, chain)
        return self._data[key]

    async def run(self, name: str, recipe: Recipe, specs: list[FitSpec]) -> list[Fit]:
        data = self.data_for(recipe)
        self.log.fits += len(specs)
        self._bar.total = self.log.fits + 1e-6  # Rounding must not take the bar past its end.
        jobs = (self._run(job, data) for job in make_jobs(recipe, data, specs))
        fits = [fit for own in await asyncio.gather(*jobs) for fit in own]
        self.log.seconds[name] = self.log.seconds.get(name, 0) + sum(fit.seconds for fit in fits)
        return fits

    def _settled(self, recipe: Recipe, fits: list[Fit]) -> list[Fit]:
        """As they are scored: stopped by the other folds, and with totals in place of rates."""
        fits = stopped_by_other_folds(fits, self.data_for(recipe))
        return list(map(self._as_totals, fits)) if self.task.exposure else fits

    def _as_totals(self, fit: Fit) -> Fit:
        """A deviance of weighted rates is that of the totals, but for one factor."""
        if fit.member is None:
            return fit
        truth = self.folds[fit.member.fold]
        factor = truth.mean(np.asarray(truth.exposure) ** self.task.degree)
        curve = fit.curve * [1, factor, factor]
        return replace(fit, curve=curve, predicted=truth.totals(fit.predicted))

    async def _run(self, job: Job, data: FoldData) -> list[Fit]:
        shown = 0.0

        def report(share: float) -> None:
            nonlocal shown
            if self._is_over:  # After Ctrl-C or a fault, so that a notebook gets its cores back.
                raise InterruptedError
            self._bar.update((share - shown) * len(job.specs))
            shown = share

        fits = await self._runner.run(job, data, report)
        report(1.0)
        return fits

    def _described(self, recipe: Recipe, rate: float | None) -> dict[str, Any]:
        task, settings = self.task.kind, recipe.settings
        effective = recipe.in_effect(task) | ({"learning_rate": rate} if rate else {})
        if "normalize_target" in settings.reads(task):
            effective["normalize_target"] = recipe.target_chain(self._normalize_target)
        if (objective := recipe.objective(self.task)).kind != self.task.usual_objective.kind:
            effective["loss"] = objective
        printed = {name: spelt(name, value) for name, value in effective.items()}
        free = {"features", "seed", *settings.free}
        fixed = {name: text for name, text in printed.items() if name not in free}
        return {
            "study": self.study,
            "features": recipe.features,
            "without": recipe.without,
            "model": settings.model,
            "method": settings.method,
            "circumstances": spell(fixed) if settings.free else None,
            "baseline": recipe.family.baseline,
            "learns": recipe.family.learns,
            "may_ship": self.may_ship(recipe),
            "unit": recipe.family.unit,
            "recipe": {name: stated.value for name, stated in sorted(recipe.used().items())},
            "printed": printed,
            "rate": rate,
        }


async def _fit_until_sound(
    run: Run,
    rates: Sequence[float | None],
    planned: list[tuple[int, int]],
    done: Sequence[Fit] = (),
) -> tuple[float | None, list[Fit]]:
    """Each seed and fold, at the first of `rates` where none diverges.

    The last few may be `done` already, at the first rate.
    """
    for rate in rates:
        specs = [FitSpec(rate, seed, fold) for seed, fold in planned[: len(planned) - len(done)]]
        fits, done = [*await run(specs), *done], ()
        if all(fit.member for fit in fits):
            break
    return rate, fits


def _chosen(search: Search | None, stopped_early: bool, role: str, raced: bool) -> list[str]:
    edge = " (at the edge of its range)" if search and search.at_edge else ""
    chosen = {
        f"learning rate{edge}": search,
        "stopping point": stopped_early,
        "settings": role in ("combination", "trial", "tuned"),
        "its place in the race": raced,
    }
    return [what for what, was in chosen.items() if was]
