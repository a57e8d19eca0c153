"""Run one job. Local threads and remote workers both call this."""

import time

import numpy as np

from tabtrial.core.imports import resolve
from tabtrial.core.limits import SCORED_VALIDATION_ROWS
from tabtrial.core.threads import one_blas_thread
from tabtrial.features.normalizers import Scaler
from tabtrial.models.family import Learned, Report
from tabtrial.models.fold_data import FitSpec, FoldData, evenly_spaced
from tabtrial.models.members import Member
from tabtrial.training.jobs import Job, Outcome, Result

_SQUARED = ("rmse", "mse", "r2")
_HOPELESS = 1000  # A fit whose errors are mostly this many times the target's range has diverged.


def run_job(job: Job, data: FoldData, report: Report = lambda _: None) -> list[Outcome]:
    for path in job.recipe.needs if job.recipe.rate else ():  # Outside the timing.
        resolve(path)
    start = time.perf_counter()
    with one_blas_thread():
        learned = job.recipe.family.fit(job.recipe.settings, data, job.fits, report)
        seconds = (time.perf_counter() - start) / len(learned)
        return [
            Outcome(one.score, one.curve, None if fit.search else _result(one, fit, data), seconds)
            for one, fit in zip(learned, job.fits, strict=True)
        ]


def _result(learned: Learned, fit: FitSpec, data: FoldData) -> Result | None:
    """The validation predictions are made by the code that will serve the model."""
    if learned.predictor is None or not np.isfinite(learned.score):
        return None
    target = learned.target or data.targets[fit.fold]
    member = _unbiased(
        Member(predictor=learned.predictor.witnessed(), target=target, fold=fit.fold), data
    )
    rows = data.validation[fit.fold]
    predicted = member.unbounded(data.x[rows].T, data.task)
    near = np.abs(predicted[:, 0] - data.truth.target[rows]) <= _HOPELESS * data.target_range
    if not (np.abs(predicted).max() < 1e30 and 2 * np.count_nonzero(near) >= len(near)):
        return None
    if not data.task.classes:
        seen = data.truth.target[data.train[fit.fold]]
        member = member.model_copy(update={"span": (float(seen.min()), float(seen.max()))})
    return Result(member, member.bound(predicted), learned.length)


def _unbiased(member: Member, data: FoldData) -> Member:
    """A fit to a root or a logarithm predicts nearer the median than the mean, which squared
    errors punish. Stretch it so that it is right on average over training rows (Duan 1983)."""
    match member.target.steps:
        case [("power", [shift, exponent]), *_] if exponent != 1 and data.task.metric in _SQUARED:
            rows = evenly_spaced(data.train[member.fold], SCORED_VALIDATION_ROWS)
            truth, predicted = data.truth.take(rows), member.unbounded(data.x[rows].T, data.task)
            actual, said = (
                truth.mean(values) - shift for values in (truth.target, predicted[:, 0])
            )
            stretch = float(actual / max(said, 1e-300))
            steps = [("zscore", [shift * (1 - stretch), stretch]), *member.target.steps]
            return member.model_copy(update={"target": Scaler(steps=steps)})
    return member
