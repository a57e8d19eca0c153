"""Where jobs run."""

import asyncio
import importlib.util
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from threadpoolctl import threadpool_limits

from tabtrial.errors import Problem
from tabtrial.training.jobs import Job, Outcome, Pool
from tabtrial.training.run import run_job


class Runner(Protocol):
    async def run(self, job: Job, pool: Pool, report: Callable[[float], None]) -> list[Outcome]: ...

    def close(self) -> None: ...


class LocalRunner:
    """Threads are enough: XLA, XGBoost and NumPy all let go of Python's lock."""

    def __init__(self, threads: int | None = None) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self._threads = ThreadPoolExecutor(threads or cores)
        self._one_blas_thread = threadpool_limits(1, "blas")

    async def run(self, job: Job, pool: Pool, report: Callable[[float], None]) -> list[Outcome]:
        return await asyncio.wrap_future(self._threads.submit(run_job, job, pool, report))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._one_blas_thread.restore_original_limits()


def open_runner(scheduler: str | None) -> Runner:
    """This machine's cores or, given its address, a Dask cluster's."""
    if not scheduler:
        return LocalRunner()
    if importlib.util.find_spec("distributed") is None:
        raise Problem('TABTRIAL_SCHEDULER needs Dask. Install it: pip install ".[dask]"')
    from tabtrial.training.cluster import ClusterRunner

    return ClusterRunner(scheduler)
