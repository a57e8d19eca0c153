"""Run one job. Local threads and remote workers both call this."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tabtrial.limits import SCORED_VALIDATION_ROWS
from tabtrial.model.members import Member
from tabtrial.normalizers import Scaler
from tabtrial.training.baselines import BASELINES
from tabtrial.training.jobs import Fit, Job, Outcome, Pool, spaced

_SQUARED = ("rmse", "mse", "r2")
_HOPELESS = 1000  # A fit whose errors are mostly this many times the target's range has diverged.


def run_job(
    job: Job, pool: Pool, report: Callable[[float], None] = lambda _: None
) -> list[Outcome]:
    if job.recipe.model == "network":
        from tabtrial.training.networks import train_networks  # Baselines need no TensorFlow.

        start = time.perf_counter()
        outcomes = train_networks(job, pool, report)
    else:
        start = time.perf_counter()
        outcomes = [BASELINES[job.recipe.model](job.recipe, fit, pool, report) for fit in job.fits]
    seconds = (time.perf_counter() - start) / len(outcomes)
    return [
        replace(outcome if fit.search else _predicted(outcome, fit, pool), seconds=seconds)
        for outcome, fit in zip(outcomes, job.fits, strict=True)
    ]


def _predicted(outcome: Outcome, fit: Fit, pool: Pool) -> Outcome:
    """Add the validation predictions, made by the code that will serve the model."""
    rows = pool.validation[fit.fold]
    member = _unbiased(outcome.member, pool)
    predicted = member.predict(pool.x[rows].T, pool.task)
    near = np.abs(predicted[:, 0] - pool.truth[rows]) <= _HOPELESS * pool.target_range
    sane = np.abs(predicted).max() < 1e30 and 2 * np.count_nonzero(near) >= len(near)
    return replace(
        outcome, member=member, predicted=predicted, score=outcome.score if sane else np.nan
    )


def _unbiased(member: Member, pool: Pool) -> Member:
    """A fit to a root or a logarithm predicts nearer the median than the mean, which squared
    errors punish. Stretch it so that it is right on average over training rows (Duan 1983)."""
    match member.target.steps:
        case [("power", [shift, exponent]), *_] if exponent != 1 and pool.task.metric in _SQUARED:
            rows = spaced(pool.train[member.fold], SCORED_VALIDATION_ROWS)
            predicted = member.predict(pool.x[rows].T, pool.task)
            stretch = float(
                (pool.truth[rows].mean() - shift) / max(predicted.mean() - shift, 1e-300)
            )
            steps = [("zscore", [shift * (1 - stretch), stretch]), *member.target.steps]
            return member.model_copy(update={"target": Scaler(steps=steps)})
    return member
