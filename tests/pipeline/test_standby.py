"""Stages run in forks of warm processes, and nothing but the speed may show it."""

import signal
import time
from contextlib import suppress

import psutil
import pytest

from projects import NETWORKS, SIMPLE, Project, disturb, wait_until

pytestmark = pytest.mark.xdist_group("standby")
MINE = {"features": "few", "model": "plugins.model"}
STARTS_THREADS = """
import inspect
import tensorflow as tf

tf.reduce_sum(tf.ones((500, 500)) @ tf.ones((500, 500)))
with open("callers.txt", "a") as file:
    print(*(frame.function for frame in inspect.stack(0)), file=file)
"""
SPY = """
import os, sys
from sklearn.linear_model import Ridge

def model():
    with open("seen.txt", "a") as file:
        print(os.environ.get("MARK"), "stage" in sys.orig_argv[-2], file=file)
    return Ridge()
"""


def processes_in(project):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * (process.cwd() == str(project.folder))
    return found


def test_stages_give_the_same_bytes_without_dvc_and_leave_no_process(finished, tmp_path):
    project = Project.make(tmp_path / "houses", networks=NETWORKS, simple=SIMPLE)
    stages = [["check"], ["fetch"], ["split"]]
    stages += [[name, study] for name in ("normalize", "train") for study in ("simple", "networks")]
    for name, *study in [*stages, ["choose"], ["evaluate"]]:
        project.run("python", f"stages/{name}.py", *study)
    assert project.results == finished.results
    project.repro("split")  # It has started TensorFlow's import, for nothing.
    wait_until(lambda: not processes_in(project) and not processes_in(finished), 5)


def test_a_stage_that_was_given_its_own_environment_keeps_it(tmp_path):
    project = Project.make(tmp_path / "houses", mine=MINE)
    (project.folder / "plugins.py").write_text(SPY)
    seen, pipeline = project.folder / "seen.txt", project.folder / "dvc.yaml"
    project.repro("train@mine")
    assert seen.read_text().splitlines()[-1] == "None False"  # A fork of `check`.

    pipeline.write_text(
        pipeline.read_text().replace("python stages/train.py", "MARK=1 python stages/train.py")
    )
    project.repro("train@mine")
    assert seen.read_text().splitlines()[-1] == "1 True"


@pytest.mark.slow
def test_a_plugin_may_start_tensorflow_as_it_is_imported(tmp_path):
    project = Project.make(tmp_path / "houses", networks=NETWORKS, mine=MINE)
    (project.folder / "plugins.py").write_text(STARTS_THREADS + SPY)
    project.repro("train")
    assert "warm_up" not in (project.folder / "callers.txt").read_text().split()


@pytest.mark.parametrize("victim", ["the stage", "its worker"])
def test_a_kill_of_either_process_ends_both(victim, tmp_path):
    project = Project.make(tmp_path / "houses", endless=NETWORKS | {"steps": 10**9})

    def kill(dvc):
        [*_, stage] = psutil.Process(dvc).children(recursive=True)  # A shell may stand between.

        def workers():
            return [p for p in processes_in(project) if p.num_threads() > 4 and p.pid != dvc]

        wait_until(lambda: [p for p in workers() if p.parent() in processes_in(project)])
        time.sleep(1)
        newest = max(workers(), key=psutil.Process.create_time)
        (stage if victim == "the stage" else newest).send_signal(signal.SIGKILL)

    assert "failed to reproduce 'train@endless'" in disturb(project, "train", kill)
    wait_until(lambda: not processes_in(project), 5)
