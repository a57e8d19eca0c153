"""Run jobs on a Dask cluster. Workers call the same `run_job` as local threads do."""

import asyncio
import logging
import sys
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from distributed import Client, Future

from tabtrial.core.digests import Uses
from tabtrial.core.errors import Problem
from tabtrial.models.family import Fit
from tabtrial.models.fold_data import FoldData
from tabtrial.training.jobs import Job, run_job
from tabtrial.training.workers import environment, guarded, objection, used_by_jobs

_CONNECT_SECONDS = 5
_WAIT_SECONDS = 30
_PAUSE_SECONDS = 10  # A worker that is paused and idle for this long will free no memory.
_ATTEMPTS = 3
_BACKLOG = 6  # Jobs that may wait for each thread that has their shape, before another compiles it.


class ClusterRunner:
    def __init__(self, address: str) -> None:
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module="distributed")
        self._address = address
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except OSError, ValueError:
            raise Problem(
                f"TABTRIAL_SCHEDULER: no Dask scheduler answers at {address}. "
                "Start one, or unset the variable to train on this machine."
            ) from None
        self._threads: dict[str, int] = {}  # By worker that can take jobs.
        self._names: dict[str, str] = {}
        self._paused_since: dict[str, float] = {}
        self._uses: dict[tuple[str, ...], Uses] = {}  # By a recipe's needs.
        self._checked: set[tuple[str, tuple[str, ...]]] = set()
        self._waiting: Counter[str] = Counter()
        self._shapes: defaultdict[Hashable, set[str]] = defaultdict(set)
        self._data: dict[int, Future[FoldData]] = {}
        self._enlist()

    async def run(self, job: Job, data: FoldData, report: Callable[[float], None]) -> list[Fit]:
        for _ in range(_ATTEMPTS):
            worker = self._choose(job.program(data))
            if not self._check(worker, job.recipe.code):
                await asyncio.sleep(1)  # For the scheduler to notice that it is gone.
                self._enlist()
                continue
            self._waiting[worker] += 1
            # Tied to one checked worker; if that dies, the job is sent again from here.
            own = self._uses[job.recipe.code].own
            future = self._client.submit(
                guarded, own, run_job, job, self._sent(data, worker), workers=[worker], pure=False
            )
            try:
                if fits := await self._collect(future, worker):
                    return fits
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

        worker = min(self._threads, key=lambda one: (one in self._paused_since, backlog(one)))
        self._shapes[shape].add(worker)
        return worker

    def _sent(self, data: FoldData, worker: str) -> Future[FoldData]:
        """A worker fetches it once, and keeps it."""
        if id(data) not in self._data or self._data[id(data)].status != "finished":
            try:
                self._data[id(data)] = self._client.scatter(data, hash=False, timeout=_WAIT_SECONDS)
            except TimeoutError:
                raise self._out_of_memory([worker]) from None
        return self._data[id(data)]

    async def _collect(self, future: Future[Any], worker: str) -> list[Fit] | None:
        """None if the job, its data or its result went down with a worker."""
        done, loop = asyncio.Event(), asyncio.get_running_loop()
        future.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(done.set))

        async def fetch() -> list[Fit] | None:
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
        """Learn who the workers are now, check each new one, and leave out those that are stuck."""
        try:
            if not self._client.nthreads():
                self._client.wait_for_workers(1, _WAIT_SECONDS)
            workers = self._client.scheduler_info(-1)["workers"]
        except OSError:
            workers = {}
        if not workers:
            raise Problem(
                f"TABTRIAL_SCHEDULER: the scheduler at {self._address} is gone, or has no worker. "
                "Start one: dask worker ADDRESS"
            )
        self._names |= {worker: about["name"] for worker, about in workers.items()}
        stuck = self._stuck(workers)
        if len(stuck) == len(workers):
            raise self._out_of_memory(stuck)
        for worker in self._threads.keys() & stuck:
            print(
                f"Dask worker {self._names[worker]} is paused for lack of memory. "
                "The others take its jobs.",
                file=sys.stderr,
            )
        self._threads = {
            one: about["nthreads"] for one, about in workers.items() if one not in stuck
        }
        for worker in self._threads:
            self._check(worker, ())
        self._enlisted = time.monotonic()

    def _stuck(self, workers: dict[str, Any]) -> list[str]:
        """Dask pauses a worker that is short of memory, and lets its jobs wait for ever."""
        now = time.monotonic()
        self._paused_since = {
            worker: self._paused_since.get(worker, now)
            for worker, about in workers.items()
            if about["status"] == "paused" and not about["metrics"]["task_counts"].get("executing")
        }
        return [one for one, since in self._paused_since.items() if now - since > _PAUSE_SECONDS]

    def _out_of_memory(self, workers: list[str]) -> Problem:
        names = ", ".join(str(self._names[worker]) for worker in workers)
        return Problem(
            f"Dask worker {names}: paused for lack of memory, and no other is running. "
            "Restart it with a higher --memory-limit, or with fewer --nthreads."
        )

    def _check(self, worker: str, needs: tuple[str, ...]) -> bool:
        """Refuse a worker whose results could differ from ours. False if it does not answer."""
        if (worker, needs) in self._checked:
            return True
        if needs not in self._uses:
            self._uses[needs] = used_by_jobs(needs)
        ours = environment(self._uses[needs])
        answers = self._client.run(objection, ours, needs, workers=[worker], on_error="return")
        if isinstance(answer := answers[worker], OSError):
            return False
        if isinstance(answer, Exception):
            answer = "it lacks our tabtrial. Start it in a copy of this project (make setup)."
        if answer:
            raise Problem(f"Dask worker {self._names[worker]}: {answer}")
        self._checked.add((worker, needs))
        return True
