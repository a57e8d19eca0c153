"""Run jobs on a Dask cluster. Workers call the same `run_job` as local threads do."""

import asyncio
import hashlib
import logging
import platform
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

from distributed import Client, Future
from threadpoolctl import threadpool_limits

import tabtrial
from tabtrial.errors import Problem
from tabtrial.training.jobs import Job, Outcome, Pool
from tabtrial.training.run import run_job
from tabtrial.versions import TENSORFLOW, XGBOOST, installed

_CONNECT_SECONDS = 5
_WAIT_SECONDS = 30
_ATTEMPTS = 3
_BACKLOG = 6  # Jobs that may wait for each thread that has their shape, before another compiles it.
_PACKAGES = (*TENSORFLOW, *XGBOOST, "scikit-learn", "numpy", "pydantic", "distributed")
_CODE = (".", "params", "features", "scoring", "model", "training")


def environment() -> dict[str, str]:
    """All that could make a worker's numbers differ from ours."""
    code = hashlib.sha256()
    for folder in _CODE:
        for path in sorted((Path(tabtrial.__file__).parent / folder).glob("*.py")):
            code.update(path.read_text("utf-8").encode())
    return {
        "tabtrial code": code.hexdigest()[:12],
        "Python": ".".join(platform.python_version_tuple()[:2]),
        **installed(*_PACKAGES),
    }


def _join() -> dict[str, str]:
    """Runs once on each worker."""
    threadpool_limits(1, "blas")
    return environment()


class ClusterRunner:
    def __init__(self, address: str) -> None:
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module="distributed")
        self._address = address
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise Problem(
                f"TABTRIAL_SCHEDULER: no Dask scheduler answers at {address}. "
                "Start one, or unset the variable to train on this machine."
            ) from None
        self._threads: dict[str, int] = {}  # By checked worker.
        self._waiting: Counter[str] = Counter()
        self._shapes: defaultdict[Hashable, set[str]] = defaultdict(set)
        self._pools: dict[int, Future[Pool]] = {}
        self._enlist()

    async def run(self, job: Job, pool: Pool, report: Callable[[float], None]) -> list[Outcome]:
        for _ in range(_ATTEMPTS):
            worker = self._choose(pool.shape(job.recipe))
            self._waiting[worker] += 1
            # Tied to one checked worker; if that dies, the job is sent again from here.
            future = self._client.submit(
                run_job, job, self._sent(pool), workers=[worker], pure=False
            )
            try:
                if outcomes := await self._collect(future, worker):
                    return outcomes
            finally:
                self._waiting[worker] -= 1
                future.cancel()
        raise Problem(
            f"TABTRIAL_SCHEDULER: a job lost {_ATTEMPTS} workers in a row. "
            "Check their logs and their memory."
        )

    def close(self) -> None:
        self._client.close(timeout=1)

    def _choose(self, shape: Hashable) -> str:
        def backlog(worker: str) -> float:
            compiles = worker not in self._shapes[shape]
            return self._waiting[worker] / self._threads[worker] + _BACKLOG * compiles

        worker = min(self._threads, key=backlog)
        self._shapes[shape].add(worker)
        return worker

    def _sent(self, pool: Pool) -> "Future[Pool]":
        """The pool on the cluster. A worker fetches it once, and keeps it."""
        if id(pool) not in self._pools or self._pools[id(pool)].status != "finished":
            self._pools[id(pool)] = self._client.scatter(pool, hash=False)
        return self._pools[id(pool)]

    async def _collect(self, future: "Future[Any]", worker: str) -> list[Outcome] | None:
        """None if the job, its data or its result went down with a worker."""
        done, loop = asyncio.Event(), asyncio.get_running_loop()
        future.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(done.set))

        async def fetch() -> list[Outcome] | None:
            await done.wait()
            with suppress(CancelledError):
                return None if future.status == "lost" else await asyncio.to_thread(future.result)
            return None

        fetching = asyncio.create_task(fetch())
        while not fetching.done() and worker in self._threads:
            await asyncio.wait([fetching], timeout=1)
            if time.monotonic() > self._enlisted + 1:
                self._enlist()
        return None if fetching.cancel() else fetching.result()

    def _enlist(self) -> None:
        """Learn who the workers are now, and check each new one."""
        try:
            if not (threads := self._client.nthreads()):
                self._client.wait_for_workers(1, _WAIT_SECONDS)
                threads = self._client.nthreads()
        except OSError:
            raise Problem(
                f"TABTRIAL_SCHEDULER: the scheduler at {self._address} is gone, or has no worker. "
                "Start one: dask worker ADDRESS"
            ) from None
        for worker in threads.keys() - self._threads.keys():
            self._check(worker)
        self._threads, self._enlisted = threads, time.monotonic()

    def _check(self, worker: str) -> None:
        [theirs] = self._client.run(_join, workers=[worker], on_error="return").values()
        ours = environment()
        if theirs != ours:
            name = self._client.scheduler_info(-1)["workers"][worker]["name"]
            theirs = theirs if isinstance(theirs, dict) else {}
            odd = next(key for key in ours | theirs if ours.get(key) != theirs.get(key))
            raise Problem(
                f"Dask worker {name}: its {odd} is {theirs.get(odd, 'missing')}, and ours is "
                f"{ours.get(odd, 'missing')}. Start it in a copy of this project (make setup)."
            )
