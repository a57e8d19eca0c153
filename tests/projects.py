"""Real projects on disk, driven through real commands."""

import io
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil
import requests
from ruamel.yaml import YAML

from helpers import ROOT, houses, settings, to_yaml
from tabtrial.project.cli.project import create_project

INHERITED = re.compile("MLFLOW_|DVC_|TF_|XLA_|MAKE")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not INHERITED.match(name)} | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}
NETWORKS = {
    "features": "plain",
    "optimizers": {"adam": {"learning_rate": 0.02}, "momentum": {"learning_rate": 0.01}},
    "hidden": [8],
    "steps": 200,
    "seeds": 2,
}
SIMPLE = {"features": "few", "models": ["linear", "constant"]}
FIRST_RELEASE, SECOND_RELEASE = "03a3361", "6a7d838"


def unpack_release(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    assert archive.returncode == 0, "These tests need the whole history: git fetch --unshallow"
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder)
    return folder


def command(*words, cwd=None, env=None, fails=False, **options):
    """What it printed. It must fail if and only if `fails`, and never with a traceback."""
    done = subprocess.run(
        list(map(str, words)),
        cwd=cwd,
        env=ENVIRONMENT | (env or {}),
        capture_output=True,
        text=True,
        timeout=900,
        **options,
    )
    output = done.stdout + done.stderr
    assert (done.returncode != 0, "Traceback" in output) == (fails, False), output
    return output


@contextmanager
def started(*words, cwd=None, env=None, output=subprocess.DEVNULL):
    """A command in the background, as a process group of its own that ends with the block."""
    with subprocess.Popen(
        list(map(str, words)),
        cwd=cwd,
        env=ENVIRONMENT | (env or {}),
        stdout=output,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if condition():
                return
        time.sleep(0.1)
    raise TimeoutError


@contextmanager
def mlflow_server(*words, cwd, env=None):
    """The address of an `mlflow` command that serves on loopback, once it answers."""
    address = f"http://127.0.0.1:{(port := free_port())}"
    with started(
        "mlflow", *words, "--host", "127.0.0.1", "--port", port, "--workers", 1, cwd=cwd, env=env
    ):
        wait_until(lambda: requests.get(f"{address}/health", timeout=30).ok)
        yield address


class Project:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def make(cls, folder, **studies):
        table = folder.with_name("houses.csv")
        houses().replace("Ash", "None").to_csv(table, index=False)
        given = settings(
            data={"source": "data/sources/houses.csv"},
            features={
                "plain": {"normalize": "zscore"},
                "few": {"columns": ["area", "rooms", "town"], "normalize": "zscore"},
            },
            split={"seed": 0},
            studies=studies,
            name="houses",
        )
        create_project(folder, "houses", to_yaml(given), {given["data"]["source"]: table})
        return cls(folder)

    def copy(self, folder):
        return Project(shutil.copytree(self.folder, folder, symlinks=True))

    def run(self, *words, **options):
        return command(*words, cwd=self.folder, **options)

    def repro(self, *targets, **options):
        """The stages that ran, apart from the two that always do."""
        self.output = self.run("dvc", "repro", *targets, **options)
        return [
            name
            for name in re.findall("Running stage '(.*)'", self.output)
            if name not in ("check", "track")
        ]

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--message", "Results")

    @contextmanager
    def params(self):
        params = YAML().load(self.folder / "params.yaml")
        yield params
        YAML().dump(params, self.folder / "params.yaml")

    @property
    def results(self):
        return [
            (self.folder / "reports" / name).read_bytes()
            for name in ("metrics.json", "leaderboard.csv")
        ]

    @property
    def leaderboard(self):
        return pd.read_csv(self.folder / "reports/leaderboard.csv")

    @property
    def store(self):
        return f"sqlite:///{self.folder}/mlflow.db"


def logged(uri):
    """The store's parent runs, oldest first. Each must be whole, with no stray run beside them."""
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    runs = client.search_runs(
        [client.get_experiment_by_name("houses").experiment_id], order_by=["start_time"]
    )
    parents = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert all("tabtrial.champion_model" in parent.data.tags for parent in parents)
    assert {run.data.tags.get("mlflow.parentRunId") for run in runs} == {
        None,
        *(p.info.run_id for p in parents),
    }
    return parents


def champion_run(uri):
    from mlflow import MlflowClient

    return MlflowClient(uri, uri).get_model_version_by_alias("houses", "champion").run_id


def wait_for_its_own_code(dvc):
    """Until the stage's Python has started, and is importing the library or is handed over."""
    for _ in range(20_000):
        with suppress(psutil.Error, OSError):
            for child in psutil.Process(dvc).children(recursive=True):
                is_stage = child.cmdline()[1:] and child.cmdline()[1].startswith("stages/")
                is_importing = "pydantic_core" in Path(f"/proc/{child.pid}/maps").read_text()
                if is_stage and (is_importing or child.net_connections("unix")):
                    return
        time.sleep(0.001)
    raise TimeoutError


def disturb(project, stage, fault):
    """Run `dvc repro`, and call `fault` with its process id in a stage. Gives all it printed."""
    with started("dvc", "repro", cwd=project.folder, output=subprocess.PIPE) as process:
        seen = ""
        while f"> python stages/{stage}" not in seen:
            line = process.stdout.readline()
            assert line, seen
            seen += line
        wait_for_its_own_code(process.pid)
        fault(process.pid)
        return seen + process.communicate(timeout=120)[0]


def interrupt(project, stage, signal_number, when=None):
    """Signal the whole process group, as a terminal would."""

    def send(dvc):
        if when:
            when()
        os.killpg(dvc, signal_number)

    printed = disturb(project, stage, send)
    assert "Champion:" not in printed
    return printed
