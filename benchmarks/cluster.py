"""What Dask adds to each job: the same jobs on local threads and on two workers on loopback."""

import asyncio
import time
from contextlib import closing

from distributed import LocalCluster

from common import ROOT, data_of, load_study, show
from tabtrial.models.fold_data import FitSpec
from tabtrial.training.jobs import make_jobs
from tabtrial.training.recipe import Recipe, layer
from tabtrial.training.runner import Runner, open_runner

JOBS = 200


def per_job(runner: Runner, data: object, steps: int) -> float:
    """Milliseconds between finished jobs of five fits, once warm."""
    fits = [FitSpec(0.01, seed, 0) for seed in range(5 * JOBS)]
    jobs = make_jobs(Recipe.of(layer({"steps": steps, "evaluate_every": steps})), data, fits)

    async def run_all() -> float:
        start = time.perf_counter()
        await asyncio.gather(*(runner.run(job, data, lambda _: None) for job in jobs))
        return 1000 * (time.perf_counter() - start) / JOBS

    return min(asyncio.run(run_all()) for _ in range(3))


if __name__ == "__main__":
    data, rows = data_of(*load_study(ROOT / "params.yaml", "compare")[1:], "zscore"), []
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        for name, address in {
            "two threads": None,
            "two Dask workers": cluster.scheduler_address,
        }.items():
            with closing(open_runner(address)) as runner:
                rows.append(
                    [name, *(f"{per_job(runner, data, steps):.1f} ms" for steps in (1, 2000))]
                )
    show(["", "a job of 1 step", "a job of 2,000 steps"], rows)
