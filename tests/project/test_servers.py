"""Tracking on a real MLflow server, which may be down, busy, strict or on PostgreSQL."""

import http.client
import itertools
import os
import pwd
import re
import shutil
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
import pytest

from projects import champion_run, command, free_port, logged, mlflow_server
from tabtrial.project.tracking import search

pytestmark = pytest.mark.xdist_group("servers")
IMPATIENT = {"MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0"}


@contextmanager
def relay(address, refusal):
    """The address of a relay to a server. `refusal(path)` gives a status to answer with, or 0."""

    class Relay(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if not (status := refusal(self.command + self.path)):
                upstream = http.client.HTTPConnection(address.removeprefix("http://"))
                upstream.request(self.command, self.path, body, dict(self.headers))
                answer = upstream.getresponse()
            self.send_response(status or answer.status)
            self.end_headers()
            self.wfile.write(b"{}" if status else answer.read())

        def log_message(self, *_):
            pass

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def failing_after(allowed):
    count = itertools.count()
    return lambda _: 503 * (next(count) >= allowed)


@pytest.fixture(scope="module")
def postgres():
    """Its address. It refuses to run as root, and then gets the user nobody."""
    programs = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    if not (initdb := next(filter(None, programs), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed.")
    user, port = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None, free_port()
    with TemporaryDirectory() as folder:
        os.chown(folder, user or os.geteuid(), -1)
        control = (Path(initdb).resolve().with_name("pg_ctl"), "--pgdata", f"{folder}/data")
        command(
            initdb, f"{folder}/data", "-U", "ada", "-E", "UTF8", "--no-sync", cwd=folder, user=user
        )
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        command(*control, "-l", f"{folder}/log", "-o", options, "start", cwd=folder, user=user)
        yield f"postgresql+psycopg2://ada@127.0.0.1:{port}/postgres"
        command(*control, "--mode", "immediate", "stop", cwd=folder, user=user)


@pytest.fixture(scope="module")
def server(postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with mlflow_server("server", "--backend-store-uri", postgres, cwd=folder) as address:
        yield address


def at(address, **more):
    return {"MLFLOW_TRACKING_URI": address.replace("//", "//ada:hunter2@"), **more}


@pytest.mark.slow
def test_a_server_that_is_down_then_fails_part_way_then_works(finished, server, tmp_path):
    project, down = finished.copy(tmp_path / "copy"), f"http://127.0.0.1:{free_port()}"
    with project.params() as params:
        params["studies"]["simple"]["variants"] = {f"{'long' * 70} {end}": {} for end in "ab"}
    printed = project.run("dvc", "exp", "run", "--name", "kept", env=at(down, **IMPATIENT))
    assert re.search("WARNING: this result was not logged.*Connection refused", printed)
    assert "run `dvc exp apply kept && dvc repro`" in printed
    assert "kept" in project.run("dvc", "exp", "list")
    with relay(server, failing_after(30)) as address:
        printed += project.run("dvc", "repro", env=at(address, **IMPATIENT))
    assert printed.count("WARNING: this result was not logged") == 2
    client = mlflow.MlflowClient(server)
    experiment = client.get_experiment_by_name("houses").experiment_id
    assert client.search_runs([experiment])

    for _ in range(2):
        printed += project.run("dvc", "repro", env=at(server))
    assert [run.info.run_id for run in logged(server)] == [champion_run(server)]
    runs = client.search_runs([experiment])
    assert len({run.info.run_name for run in runs}) == 1 + len(project.leaderboard)
    assert "hunter2" not in printed + repr(runs)


@pytest.mark.slow
def test_a_server_that_is_busy_and_forbids_deleting(finished, server, tmp_path, monkeypatch):
    project, busy_until = finished.copy(tmp_path / "copy"), []
    with project.params() as params:
        params["name"] = "strict"

    def strict(request):
        if "runs/create" in request and not busy_until:
            busy_until.append(time.monotonic() + 1.5)
        if busy_until and time.monotonic() < busy_until[0]:
            return 429
        return 403 * ("delete" in request.lower())

    with relay(server, failing_after(30)) as address:
        assert "WARNING" in project.run("dvc", "repro", env=at(address, **IMPATIENT))
    with relay(server, strict) as address:
        assert "strict@champion is version 1" in project.run("dvc", "repro", env=at(address))

    monkeypatch.setattr(search, "PAGE", 2)
    client = mlflow.MlflowClient(server)
    experiment = client.get_experiment_by_name("strict").experiment_id
    whole, half = search.every(client.search_runs, [experiment], search.RESULTS)
    assert (whole.info.status, half.info.status) == ("FINISHED", "FAILED")
    assert len(search.children(client, whole)) == len(project.leaderboard) > 2
