import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import hypothesis
import numpy as np
import pytest

from helpers import QUICK, houses, settings, trial
from projects import NETWORKS, SIMPLE, Project
from tabtrial.models.families.network import backend  # noqa: F401  It sets TensorFlow up before Keras can.

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=80)
hypothesis.settings.load_profile("seeded")

# MLflow's UI asks its server for a login, presigned links and an assistant, and does without. On a
# busy machine, it also logs the browser's notice that a layout took more than one frame.
HARMLESS = "users/current|presigned|assistant/|ResizeObserver loop"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def web():
    """Serve answers on loopback, in turn, the last for good.

    Each is (status, body, stated length), then any further headers as (name, value).
    """
    waiting = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, length, *headers = waiting.pop(0) if waiting[1:] else waiting[0]
            self.send_response(status)
            if length is not None:
                self.send_header("Content-Length", str(length))
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    def serve(*answers):
        waiting[:] = answers
        return f"http://127.0.0.1:{server.server_port}/table"

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield serve
        server.shutdown()


@pytest.fixture(scope="session")
def champion_folder(tmp_path_factory):
    """A blend of a network and trees, on every kind of column."""
    given = settings(
        {"models": {"network": QUICK | {"embedding": 4}, "xgboost": {"trees": 20}}},
        data={"coordinates": ["lat", "lon"], "derive": {"ratio": "area / rooms"}},
        features={"plain": {"normalize": "auto"}},
    )
    folder = tmp_path_factory.mktemp("champion")
    trial(houses(), given).champion.save(folder)
    return folder


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A small project after one `dvc repro`, committed. Copy it before changing it."""
    project = Project.make(
        tmp_path_factory.mktemp("finished") / "houses", networks=NETWORKS, simple=SIMPLE
    )
    project.repro()
    project.commit()
    return project


@pytest.fixture
def page():
    """A page in the system's Chromium. An error in its console fails the test."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    errors = []

    def note(message):
        said = f"{message.text} at {message.location['url']}"
        if message.type == "error" and not re.search(HARMLESS, said):
            errors.append(said)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.on("console", note)
        page.on("pageerror", errors.append)
        yield page
    assert errors == []


@pytest.fixture
def public_data():
    if not (folder := os.environ.get("TABTRIAL_DATA")):
        pytest.skip("Set TABTRIAL_DATA to the folder of public tables that docs/accuracy.md lists.")
    return Path(folder).resolve()
