"""The unit of work: a few fits of one recipe. Local threads and Dask workers run it alike."""

import itertools
import time
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from tabtrial.core.imports import resolve
from tabtrial.core.limits import SCORED_VALIDATION_ROWS
from tabtrial.core.threads import one_blas_thread
from tabtrial.features.normalizers import Scaler
from tabtrial.models.family import Fit, Report
from tabtrial.models.fold_data import FitSpec, FoldData, evenly_spaced
from tabtrial.models.member import Member, Stacked
from tabtrial.training.recipe import Recipe

_MEANS = ("rmse", "mse", "r2", "poisson", "tweedie")  # These metrics are best at the mean.
_HOPELESS = 1000  # A fit whose errors are mostly this many times the target's range has diverged.


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    specs: tuple[FitSpec, ...]

    def program(self, data: FoldData) -> Hashable:
        """Jobs for which this is equal mostly share what they compile."""
        return self.recipe.family.program(self.recipe.settings, data)


def make_jobs(recipe: Recipe, data: FoldData, specs: list[FitSpec]) -> list[Job]:
    width = recipe.family.together(recipe.settings, data)
    return [Job(recipe, tuple(some)) for some in itertools.batched(specs, width, strict=False)]


def run_job(job: Job, data: FoldData, report: Report = lambda _: None) -> list[Fit]:
    for path in job.recipe.needs if job.recipe.rate else ():  # Outside the timing.
        resolve(path)
    start = time.perf_counter()
    with one_blas_thread():
        fits = job.recipe.family.fit(job.recipe.settings, data, job.specs, report)
        seconds = (time.perf_counter() - start) / len(fits)
        fits = [
            replace(fit, member=None) if spec.search else validated(fit, data)
            for fit, spec in zip(fits, job.specs, strict=True)
        ]
    return [replace(fit, seconds=seconds) for fit in fits]


def validated(fit: Fit, data: FoldData) -> Fit:
    """With its bounds and its validation predictions, which the code that serves it makes."""
    if fit.member is None or not np.isfinite(fit.score):
        return replace(fit, member=None)
    seen, rows = data.truth.target[data.train[fit.member.fold]], data.validation[fit.member.fold]
    finished = {
        "predictor": fit.member.predictor.witnessed(),
        "target": _smeared(fit.member, data),
        "span": None if data.task.classes else (float(seen.min()), float(seen.max())),
    }
    stacked = Stacked([member := fit.member.model_copy(update=finished)], data.task)
    predicted = stacked.predict_unclipped([data.x[rows].T])
    near = np.abs(predicted[0, :, 0] - data.truth.target[rows]) <= _HOPELESS * data.target_range
    if not (np.abs(predicted).max() < 1e30 and 2 * np.count_nonzero(near) >= len(near)):
        return replace(fit, member=None)
    return replace(fit, member=member, predicted=stacked.clip(predicted)[0])


def _smeared(member: Member, data: FoldData) -> Scaler:
    """A fit to a root, a logarithm or ranks predicts nearer the median than the mean. Where the
    mean is wanted, stretch it until it is right on the training rows' average (after Duan 1983)."""
    rows = evenly_spaced(data.train[member.fold], SCORED_VALIDATION_ROWS)
    truth, steps = data.truth.take(rows), member.target.steps
    match steps:
        case _ if data.task.metric not in _MEANS:
            return member.target
        case [("power", [shift, exponent]), *_] if exponent != 1:
            origin = shift
        case _ if any(name in ("log", "quantile") for name, _ in steps):
            origin = float(truth.target.min())
        case _:
            return member.target
    predicted = Stacked([member], data.task).predict_unclipped([data.x[rows].T])[0, :, 0]
    actual, said = truth.mean(truth.target) - origin, truth.mean(predicted) - origin
    stretch = float(actual / max(said, 1e-300))
    return Scaler(steps=[("zscore", [origin * (1 - stretch), stretch]), *steps])
