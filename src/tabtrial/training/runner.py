"""Where jobs run."""

import asyncio
import importlib.util
import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from enum import IntEnum
from functools import partial
from typing import Any, Protocol

from tabtrial.core.errors import Problem
from tabtrial.core.machine import cores
from tabtrial.models.family import Fit
from tabtrial.models.fold_data import FoldData
from tabtrial.training.jobs import Job, run_job


class Runner(Protocol):
    async def run(self, job: Job, data: FoldData, report: Callable[[float], None]) -> list[Fit]: ...

    def close(self) -> None: ...


class _Compiling(IntEnum):
    """A free thread takes the lowest: the sooner a program compiles, the less anyone waits."""

    NOT_BEGUN = 0
    DONE = 1
    UNDER_WAY = 2


class LocalRunner:
    """Threads are enough: XLA, XGBoost and NumPy all let go of Python's lock."""

    def __init__(self, threads: int | None = None) -> None:
        self._threads = ThreadPoolExecutor(threads or cores())
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, deque[tuple[Callable[[], Any], Future[Any]]]] = {}
        self._programs = defaultdict[Hashable, _Compiling](lambda: _Compiling.NOT_BEGUN)

    async def run(self, job: Job, data: FoldData, report: Callable[[float], None]) -> list[Fit]:
        def progress(share: float) -> None:
            self._programs[program] = _Compiling.DONE
            report(share)

        program, future = job.program(data), Future[list[Fit]]()
        with self._lock:
            queue = self._waiting.setdefault(program, deque())
            queue.append((partial(run_job, job, data, progress), future))
        self._threads.submit(self._run_next)
        return await asyncio.wrap_future(future)

    def _run_next(self) -> None:
        with self._lock:
            program = min(self._waiting, key=self._programs.__getitem__)
            self._programs[program] = self._programs[program] or _Compiling.UNDER_WAY
            work, future = self._waiting[program].popleft()
            if not self._waiting[program]:
                del self._waiting[program]
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)
        self._programs[program] = _Compiling.DONE

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def open_runner(scheduler: str | None = None) -> Runner:
    """This machine's cores or, given its address, a Dask cluster's."""
    if not (scheduler := scheduler or os.environ.get("TABTRIAL_SCHEDULER")):
        return LocalRunner()
    if importlib.util.find_spec("distributed") is None:
        raise Problem('TABTRIAL_SCHEDULER needs Dask. Install it: pip install ".[dask]"')
    from tabtrial.training.cluster import ClusterRunner

    return ClusterRunner(scheduler)
