"""Where jobs run."""

import asyncio
import importlib.util
import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from tabtrial.errors import Problem
from tabtrial.families.pool import Pool
from tabtrial.limits import cores
from tabtrial.training.jobs import Job, Outcome
from tabtrial.training.run import run_job


class Runner(Protocol):
    async def run(self, job: Job, pool: Pool, report: Callable[[float], None]) -> list[Outcome]: ...

    def close(self) -> None: ...


class LocalRunner:
    """Threads are enough: XLA, XGBoost and NumPy all let go of Python's lock."""

    def __init__(self, threads: int | None = None) -> None:
        self._threads = ThreadPoolExecutor(threads or cores())
        self._one_blas_thread = threadpool_limits(1, "blas")
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, deque[tuple[Callable[[], Any], Future[Any]]]] = {}
        self._compiled_by: defaultdict[Hashable, set[int]] = defaultdict(set)

    async def run(self, job: Job, pool: Pool, report: Callable[[float], None]) -> list[Outcome]:
        future: Future[list[Outcome]] = Future()
        with self._lock:
            queue = self._waiting.setdefault(job.program(pool), deque())
            queue.append((partial(run_job, job, pool, report), future))
        self._threads.submit(self._run_next)
        return await asyncio.wrap_future(future)

    def _run_next(self) -> None:
        """Each thread compiles for itself, so it prefers a shape that it knows, then a new one."""
        me, known = threading.get_ident(), self._compiled_by
        with self._lock:
            shape = min(
                self._waiting, key=lambda shape: -1 if me in known[shape] else len(known[shape])
            )
            known[shape].add(me)
            work, future = self._waiting[shape].popleft()
            if not self._waiting[shape]:
                del self._waiting[shape]
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._one_blas_thread.restore_original_limits()


def open_runner(scheduler: str | None = None) -> Runner:
    """This machine's cores or, given its address, a Dask cluster's."""
    if not (scheduler := scheduler or os.environ.get("TABTRIAL_SCHEDULER")):
        return LocalRunner()
    if importlib.util.find_spec("distributed") is None:
        raise Problem('TABTRIAL_SCHEDULER needs Dask. Install it: pip install ".[dask]"')
    from tabtrial.training.cluster import ClusterRunner

    return ClusterRunner(scheduler)
