"""Training on a real Dask scheduler and workers, on loopback."""

import os
import shutil
import signal
import sys
import threading
import time
from contextlib import ExitStack

import pytest
from distributed import Client

from helpers import QUICK, houses, settings, trial
from projects import free_port, started, wait_until
from tabtrial import Problem
from tabtrial.core.digests import LIBRARY
from tabtrial.evaluation.tables import leaderboard
from tabtrial.training import cluster
from tabtrial.training.runner import open_runner

STUDY = {
    "models": {"network": QUICK | {"learning_rate": "auto", "seeds": 10}, "xgboost": {}},
    "vary": {"seed": [*range(0, 60, 10)]},
}
LINEAR = {"model": "linear"}
LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def board(study, address=None):
    result = trial(houses(), settings(study), address and open_runner(address))
    return leaderboard(result.ranking, result.evaluation).to_csv()


class Cluster:
    def __init__(self, running, folder):
        self.running, self.folder = running, folder
        self.address = f"tcp://127.0.0.1:{(port := free_port())}"
        running.enter_context(started("dask", "scheduler", "--port", port, *LOCAL, cwd=folder))
        self.client = running.enter_context(Client(self.address, timeout=60, set_as_default=False))

    def worker(self, name, *options, cwd=None, env=None):
        words = ("dask", "worker", self.address, "--name", name, "--nthreads", 1, "--no-nanny")
        process = started(*words, *LOCAL, *options, cwd=cwd or self.folder, env=env)
        process = self.running.enter_context(process)
        wait_until(lambda: name in self.statuses())
        return process

    def statuses(self):
        workers = self.client.scheduler_info(-1)["workers"].values()
        return {worker["name"]: worker["status"] for worker in workers}


@pytest.fixture
def dask(tmp_path):
    with ExitStack() as running:
        yield Cluster(running, tmp_path)


def test_a_cluster_gives_the_local_leaderboard_even_if_a_worker_dies(dask):
    doomed, _ = dask.worker("one"), dask.worker("two")

    def jobs_done():
        return dask.client.run(lambda dask_worker: dask_worker.state.executed_count)

    expected = board(STUDY)
    assert board(STUDY, dask.address) == expected
    before = jobs_done()
    assert min(before.values()) > 0

    def kill_part_way():
        wait_until(lambda: all(done > before[name] for name, done in jobs_done().items()))
        os.killpg(doomed.pid, signal.SIGKILL)

    threading.Thread(target=kill_part_way).start()
    assert board(STUDY, dask.address) == expected
    assert list(dask.statuses()) == ["two"]


@pytest.mark.slow
@pytest.mark.parametrize("imported_by", ["an earlier run", "a preload"])
def test_a_worker_is_judged_by_the_code_that_it_imported(dask, tmp_path, imported_by):
    other = shutil.copytree(LIBRARY, tmp_path / "other/tabtrial")
    with (other / "core/errors.py").open("a") as file:
        file.write("# older\n")
    preload = ("--preload", "tabtrial.core.errors") if imported_by == "a preload" else ()
    dask.worker("stale", *preload, env={"PYTHONPATH": str(other.parent)})
    if not preload:
        with pytest.raises(Problem, match="Dask worker stale: its tabtrial code is"):
            open_runner(dask.address)

    time.sleep(1)  # Well after its start.
    copy = shutil.copyfile if preload else shutil.copy2  # The second keeps the old date.
    copy(LIBRARY / "core/errors.py", other / "core/errors.py")
    with pytest.raises(Problem, match=r"Dask worker stale: .*errors\.py changed after it started"):
        open_runner(dask.address)


def test_a_paused_worker_is_passed_over_or_else_named(dask, monkeypatch):
    monkeypatch.setattr(cluster, "_PAUSE_SECONDS", 1)
    monkeypatch.setattr(cluster, "_WAIT_SECONDS", 2)
    dask.worker("cramped", "--memory-limit", "20MB")
    wait_until(lambda: dask.statuses()["cramped"] == "paused")
    with pytest.raises(Problem, match="Dask worker cramped: paused for lack of memory"):
        board(LINEAR, dask.address)
    dask.worker("roomy")
    assert board(LINEAR, dask.address) == board(LINEAR)


def test_a_worker_that_pauses_with_jobs_waiting_hands_them_on(dask, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "_PAUSE_SECONDS", 1)
    dask.worker("first")
    [first], runner = dask.client.nthreads(), open_runner(dask.address)
    dask.worker("second")

    def fill(dask_worker):
        dask_worker.memory_manager.memory_limit = 1

    dask.client.run(fill, workers=[first])
    wait_until(lambda: dask.statuses()["first"] == "paused")
    result = trial(houses(), settings(LINEAR), runner)
    assert leaderboard(result.ranking, result.evaluation).to_csv() == board(LINEAR)
    assert "Dask worker first is paused for lack of memory" in capsys.readouterr().err


def test_an_unreachable_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    with pytest.raises(Problem, match="no Dask scheduler answers"):
        open_runner(f"tcp://127.0.0.1:{free_port()}")


@pytest.mark.slow
def test_a_worker_needs_the_same_plugins_only_for_a_study_that_names_one(
    dask, tmp_path, monkeypatch
):
    plugin = "from sklearn.linear_model import Ridge\n\ndef ridge():\n    return Ridge({})\n"
    study, (ours, theirs) = {"model": "plugins.ridge"}, (tmp_path / "ours", tmp_path / "theirs")
    for folder in (ours, theirs):
        folder.mkdir()
    monkeypatch.chdir(ours)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setitem(sys.modules, "plugins", None)  # So that ours is forgotten afterwards.
    (ours / "plugins.py").write_text(plugin.format(1))
    dask.worker("bare", cwd=theirs)
    assert board(LINEAR, dask.address) == board(LINEAR)
    with pytest.raises(Problem, match=r"Dask worker bare: its plugins\.py is missing"):
        board(study, dask.address)

    shutil.copy(ours / "plugins.py", theirs)
    for _ in range(2):
        assert board(study, dask.address) == board(study)
    for folder in (ours, theirs):
        (folder / "plugins.py").write_text(plugin.format(100))
    with pytest.raises(Problem, match=r"Dask worker bare: plugins\.py changed after it started"):
        board(study, dask.address)
