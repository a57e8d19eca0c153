"""After any fault, one more `dvc repro` gives what an undisturbed run gave."""

import hashlib
import re
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import pytest
from ruamel.yaml import YAML

from helpers import ROOT, houses
from projects import (
    NETWORKS,
    SIMPLE,
    Project,
    champion_run,
    disturb,
    free_port,
    interrupt,
    logged,
    wait_until,
)

pytestmark = pytest.mark.xdist_group("faults")
STAGES = list(YAML().load(ROOT / "dvc.yaml")["stages"])


def wait_until_half_logged(project):
    wait_until(lambda: any(project.folder.glob("mlruns/*/artifacts/report.html")))


@pytest.mark.slow
def test_ctrl_c_and_sigkill_in_every_stage(finished, tmp_path):
    project = Project.make(tmp_path / "houses", networks=NETWORKS, simple=SIMPLE)
    for stage in STAGES:
        assert "Traceback" not in interrupt(project, stage, signal.SIGINT)
        interrupt(project, stage, signal.SIGKILL)
    interrupt(project, "track", signal.SIGKILL, lambda: wait_until_half_logged(project))
    assert project.repro() == []
    assert project.results == finished.results
    assert [run.info.run_id for run in logged(project.store)] == [champion_run(project.store)]


def test_ctrl_c_ends_a_fit_that_would_take_days_and_keeps_finished_studies(tmp_path):
    project = Project.make(tmp_path / "houses", simple=SIMPLE, endless=NETWORKS | {"steps": 10**9})
    assert "Interrupted" in interrupt(
        project, 'train.py "endless"', signal.SIGINT, lambda: time.sleep(10)
    )
    assert "train@simple" not in project.run("dvc", "status")


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "--types", "tmpfs", "--options", "size=40m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("Mounting a small disk takes root.")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.slow
def test_a_disk_that_fills_up_in_every_stage(finished, small_disk):
    project = Project.make(small_disk / "houses", networks=NETWORKS, simple=SIMPLE)
    filler = small_disk / "filler"

    def fill(_):
        with suppress(OSError):
            filler.write_bytes(bytes(shutil.disk_usage(small_disk).total))

    def fill_while_logging(dvc):
        wait_until_half_logged(project)
        fill(dvc)

    def run_out(stage, fault=fill):
        printed = disturb(project, stage, fault)
        assert "Traceback" not in printed
        assert re.search("No space left|disk is full|disk I/O", printed), printed
        filler.unlink()

    for stage in STAGES[1:-1]:
        run_out(stage)
    # DVC rewrites its lock file in place, so let that reach its full size while there is room.
    project.repro(env={"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{free_port()}"})
    run_out("track")
    run_out("track", fill_while_logging)
    project.repro()
    assert project.results == finished.results
    assert [run.info.run_id for run in logged(project.store)] == [champion_run(project.store)]


@pytest.mark.slow
def test_a_failed_download_and_credentials_that_reach_no_output(web, finished, tmp_path):
    table = houses().to_csv(index=False).encode()
    project = Project.make(tmp_path / "houses", simple=SIMPLE)
    with project.params() as params:
        params["data"]["source"] = web().replace("//", "//ada:hunter2@")
    printed = project.run("dvc", "repro", fails=True)
    assert "~/.netrc" in printed
    with project.params() as params:
        params["data"]["source"] = web() + "?key=hunter2"
    for message, answer in {
        "answered 404": (404, b"", 0),
        "answered 503": (503, b"", 0),
        "was cut": (200, table[:900], len(table)),
        "web page": (200, b"<html>Sign in</html>", 20),
    }.items():
        web(answer)
        printed += project.run("dvc", "repro", fails=True)
        assert message in printed
        assert not (project.folder / "data/raw").exists()
    with project.params() as params:
        params["data"]["checksum"] = f"sha256:{hashlib.sha256(table).hexdigest()}"
    web((200, table[:-40], len(table) - 40))
    printed += project.run("dvc", "repro", fails=True)
    assert "its checksum is" in printed
    web((200, table, len(table)))
    printed += project.run("dvc", "repro")
    scores = [
        p.leaderboard.set_index("variant").validation_rmse["few-linear"]
        for p in (project, finished)
    ]
    assert scores[0] == scores[1]

    web((503, b"", 0))
    assert project.repro() == []  # Once fetched, it works offline.
    assert "hunter2" not in printed
    outputs = [
        path
        for name in ("data", "models", "reports", "mlruns")
        for path in (project.folder / name).rglob("*")
    ]
    leaks = [
        p
        for p in [*outputs, project.folder / "mlflow.db"]
        if p.is_file() and b"hunter2" in p.read_bytes()
    ]
    assert leaks == []


@pytest.mark.slow
def test_a_project_moved_to_a_path_with_spaces_and_accents(tmp_path):
    project = Project.make(tmp_path / "houses", simple=SIMPLE)
    project.repro()
    moved = Project(project.folder.rename(tmp_path / "mes données (2)"))
    with moved.params() as params:
        params["split"]["seed"] = 1
    moved.repro()
    assert not project.folder.exists()
    assert len(logged(moved.store)) == 2
    script = """if True:
        import mlflow
        for version in ("/1", "@champion"):
            model = mlflow.pyfunc.load_model(f"models:/houses{version}")
            print(model.predict([{"area": 90, "rooms": 3, "town": "Ash"}]))
    """
    assert moved.run("python", "-c", script).count("prediction") == 2
