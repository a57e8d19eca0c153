"""Run one job. Local threads and remote workers both call this."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tabtrial.training.baselines import BASELINES
from tabtrial.training.jobs import Fit, Job, Outcome, Pool

_HOPELESS = 1000  # A fit whose errors are this many times the target's range has diverged.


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
    predicted = outcome.member.predict(pool.x[rows].T, pool.task)
    truth = pool.truth[rows]
    error = np.median(np.abs(predicted[:, 0] - truth))
    sane = np.abs(predicted).max() < 1e30 and error <= _HOPELESS * np.ptp(pool.truth)
    return replace(outcome, predicted=predicted, score=outcome.score if sane else np.nan)
