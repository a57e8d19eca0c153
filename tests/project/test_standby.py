"""Stages run in forks of warm processes, and nothing but the speed may show it."""

import json
import os
import signal
import socket
import time
from contextlib import suppress

import psutil
import pytest

from projects import ENVIRONMENT, NETWORKS, SIMPLE, Project, disturb, wait_until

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
import json, os, resource, sys
from sklearn.linear_model import Ridge

def model():
    os.umask(umask := os.umask(0))
    seen = {"mark": os.environ.get("MARK"), "forked": "train" not in str(sys.orig_argv)}
    seen |= {"files": resource.getrlimit(resource.RLIMIT_NOFILE)[0], "nice": os.nice(0)}
    with open("seen.json", "w") as file:
        json.dump(seen | {"umask": umask}, file)
    return Ridge()
"""
USES_JOBLIB = """
import joblib, numpy
from sklearn.linear_model import Ridge

def model():
    joblib.Parallel(2)(joblib.delayed(len)(numpy.ones(10**6)) for _ in range(2))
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


@pytest.mark.slow
def test_a_stage_that_was_started_in_its_own_way_keeps_that(tmp_path):
    project = Project.make(tmp_path / "houses", mine=MINE)
    (project.folder / "plugins.py").write_text(SPY)
    pipeline = (project.folder / "dvc.yaml").read_text()

    def seen(before="", **env):
        edited = pipeline.replace("python stages/train.py", f"{before}python stages/train.py")
        (project.folder / "dvc.yaml").write_text(edited)
        project.repro("--force", "train@mine", env=env)
        return json.loads((project.folder / "seen.json").read_text())

    assert seen()["forked"]
    assert not seen(TABTRIAL_STANDBY="0")["forked"]
    assert seen("MARK=1 ")["mark"] == "1"
    assert seen("ulimit -n 321; ")["files"] == 321
    assert seen("umask 067; ")["umask"] == 0o067
    assert seen("nice -n 3 ")["nice"] == os.nice(0) + 3


@pytest.mark.slow
def test_a_standby_runs_only_its_own_scripts_for_its_own_dvc(tmp_path):
    project = Project.make(tmp_path / "houses", simple=SIMPLE, endless=NETWORKS | {"steps": 10**9})
    (project.folder / "other.py").write_text("open('ran', 'w')")
    answers = []

    def ask(dvc):
        own = (link for p in processes_in(project) for link in p.net_connections("unix"))
        for address in {link.laddr for link in own if link.laddr.startswith("@tabtrial")}:
            with socket.socket(socket.AF_UNIX) as client, suppress(ConnectionError):
                client.connect(f"\0{address[1:]}")
                answers.append(address)
                client.sendall(b'["other.py"]\n')
        time.sleep(2)
        os.killpg(dvc, signal.SIGKILL)

    disturb(project, "normalize", ask)
    assert (bool(answers), (project.folder / "ran").exists()) == (True, False)


@pytest.mark.slow
def test_workers_that_a_plugin_leaves_end_with_the_stage_in_silence(tmp_path):
    project = Project.make(tmp_path / "houses", mine=MINE)
    (project.folder / "plugins.py").write_text(USES_JOBLIB)
    project.repro("train")
    assert "Warning" not in project.output
    wait_until(lambda: not processes_in(project), 5)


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


@pytest.mark.parametrize("standby", ["1", "0"])
@pytest.mark.slow
def test_a_kill_of_dvc_ends_the_training(standby, tmp_path, monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "TABTRIAL_STANDBY", standby)
    project = Project.make(tmp_path / "houses", endless=NETWORKS | {"steps": 10**9})

    def kill(dvc):
        time.sleep(4)
        os.kill(dvc, signal.SIGKILL)
        wait_until(lambda: not processes_in(project), 10)

    disturb(project, "train", kill)
