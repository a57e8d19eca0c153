"""Training on a real Dask scheduler and workers, on loopback."""

import os
import shutil
import signal
import threading
from contextlib import ExitStack

import pytest
from distributed import Client

from helpers import QUICK, ROOT, houses, settings, trial
from projects import free_port, started, wait_until
from tabtrial import Problem
from tabtrial.results.tables import leaderboard
from tabtrial.training import cluster
from tabtrial.training.runner import open_runner

STUDY = {
    "models": {"network": QUICK | {"learning_rate": "auto", "seeds": 10}, "xgboost": {}},
    "vary": {"seed": [*range(0, 60, 10)]},
}


def board(runner=None):
    result = trial(houses(), settings(STUDY), runner)
    return leaderboard(result.ranking, result.evaluation).to_csv()


def test_a_cluster_gives_the_local_leaderboard_even_if_a_worker_dies(tmp_path):
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    with ExitStack() as running:

        def worker(name, **options):
            words = (
                "dask",
                "worker",
                address,
                "--name",
                name,
                "--nthreads",
                1,
                "--no-nanny",
                *local,
            )
            return running.enter_context(started(*words, cwd=tmp_path, **options))

        running.enter_context(started("dask", "scheduler", "--port", port, *local, cwd=tmp_path))
        doomed, _ = worker("one"), worker("two")
        client = running.enter_context(Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, 120)

        def jobs_done():
            return client.run(lambda dask_worker: dask_worker.state.executed_count)

        expected = board()
        assert board(open_runner(address)) == expected
        before = jobs_done()
        assert min(before.values()) > 0

        def kill_part_way():
            wait_until(lambda: all(done > before[name] for name, done in jobs_done().items()))
            os.killpg(doomed.pid, signal.SIGKILL)

        threading.Thread(target=kill_part_way).start()
        assert board(open_runner(address)) == expected
        assert len(client.nthreads()) == 1

        other = shutil.copytree(ROOT / "stages/tabtrial", tmp_path / "other/tabtrial")
        with (other / "training/draws.py").open("a") as file:
            file.write("# changed\n")
        worker("stale", env={"PYTHONPATH": str(other.parent)})
        client.wait_for_workers(2, 120)
        with pytest.raises(Problem, match="Dask worker stale: its tabtrial code is"):
            open_runner(address)


def test_an_unreachable_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    with pytest.raises(Problem, match="no Dask scheduler answers"):
        open_runner(f"tcp://127.0.0.1:{free_port()}")
