"""Tracking, serving and the UI, against real MLflow servers."""

import http.client
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from playwright.sync_api import expect
from sklearn.metrics import root_mean_squared_error

import tabtrial
from helpers import houses
from projects import champion_run, free_port, logged, mlflow_server

pytestmark = pytest.mark.xdist_group("finished")


def test_each_variant_is_a_run_and_the_reloaded_champion_gives_its_test_score(finished):
    client = mlflow.MlflowClient(finished.store)
    [parent] = logged(finished.store)
    children = client.search_runs(
        [parent.info.experiment_id], f"tags.mlflow.parentRunId = '{parent.info.run_id}'"
    )
    board = finished.leaderboard
    assert [run.data.metrics["validation_rmse"] for run in children] == pytest.approx(
        list(board.validation_rmse)
    )
    adam = next(run for run in children if run.info.run_name == "networks/plain-adam")
    assert (adam.data.params["learning_rate"], adam.data.params["beta1"]) == ("0.02", "0.9")
    assert adam.data.metrics["training_seconds"] > 0
    assert len(client.get_metric_history(adam.info.run_id, "curve/training_rmse")) == 20
    models = {
        model.name: model for model in client.search_logged_models([parent.info.experiment_id])
    }
    assert set(models) == {"champion", "study networks", "study simple"}

    place = mlflow.artifacts.download_artifacts(models["champion"].artifact_location)
    logged_model = mlflow.models.Model.load(place)
    assert all(column.required for column in logged_model.signature.inputs)
    example = logged_model.load_input_example(place)
    assert (len(example), len(example.merge(houses(), on=["lat", "lon"]))) == (3, 0)
    assert set(example.town) <= {"Ash", "Birch", "Cedar", "None"}
    assert parent.data.tags["test_rows"] == "random rows like these"

    test = pd.read_parquet(finished.folder / "data/test/rows.parquet")
    reported = json.loads(finished.results[0])["champion"]["test_rmse"]
    through_mlflow = mlflow.pyfunc.load_model(models["champion"].artifact_location)
    for model in (tabtrial.load(finished.folder / "models/champion"), through_mlflow):
        assert root_mean_squared_error(test.price, model.predict(test).prediction) == pytest.approx(
            reported
        )


def test_the_champion_is_served_from_outside_the_project(finished, tmp_path):
    rows = houses(3, seed=9).drop(columns="price").astype({"sold": "str"})
    records = json.loads(rows.to_json(orient="records"))
    records[1] |= {"town": None, "area": 80, "garden": "yes", "unknown": 1}
    expected = tabtrial.load(finished.folder / "models/champion").predict(
        pd.DataFrame(records), 0.9
    )
    serve = ("models", "serve", "-m", "models:/houses@champion", "--env-manager", "local")
    with mlflow_server(
        *serve, cwd=tmp_path, env={"MLFLOW_TRACKING_URI": finished.store}
    ) as address:

        def ask(records, **more):
            return requests.post(
                f"{address}/invocations", json={"dataframe_records": records, **more}, timeout=60
            )

        np.testing.assert_allclose(
            pd.DataFrame(ask(records, params={"interval": 0.9}).json()["predictions"]), expected
        )
        for record, prediction in zip(records, expected.prediction, strict=True):
            assert ask([record]).json()["predictions"] == [
                {"prediction": pytest.approx(prediction)}
            ]
        refused = ask([{"area": 1}])
        assert (refused.status_code, "rooms" in refused.text) == (400, True)

        explained = pd.DataFrame(ask(records, params={"explain": True}).json()["predictions"])
        np.testing.assert_allclose(explained.iloc[:, 1:].sum(axis=1), expected.prediction)
        labelled = [records[1] | {"town": town} for town in ("None", None)]
        body, kind = pd.DataFrame(labelled).to_csv(index=False), {"Content-Type": "text/csv"}
        as_csv = requests.post(f"{address}/invocations", body, headers=kind, timeout=60).json()
        assert as_csv == ask(labelled).json()
        assert as_csv["predictions"][0] != as_csv["predictions"][1]


@contextmanager
def failing_after(allowed, address):
    """The address of a relay to a server, which goes dead after `allowed` requests."""
    left = iter(range(allowed))

    class Relay(BaseHTTPRequestHandler):
        def relay(self):
            if next(left, None) is None:
                return
            upstream = http.client.HTTPConnection(address.removeprefix("http://"))
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream.request(self.command, self.path, body, dict(self.headers))
            answer = upstream.getresponse()
            self.send_response(answer.status)
            self.end_headers()
            self.wfile.write(answer.read())

        do_GET = do_POST = do_PUT = do_PATCH = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_server_that_is_down_then_fails_part_way_then_works(finished, tmp_path):
    project = finished.copy(tmp_path / "copy")

    def at(address):
        return {"MLFLOW_TRACKING_URI": address.replace("//", "//ada:hunter2@")}

    down = at(f"http://127.0.0.1:{free_port()}")
    printed = project.run(
        "dvc", "exp", "run", "--name", "kept", "-S", "features.few.columns=[area]", env=down
    )
    assert re.search("WARNING: this result was not logged.*Connection refused", printed)
    assert "kept" in project.run("dvc", "exp", "list")
    with mlflow_server(
        "server", "--backend-store-uri", "sqlite:///server.db", cwd=tmp_path
    ) as address:
        with failing_after(30, address) as relay:
            printed += project.run("dvc", "repro", env=at(relay))
        assert printed.count("WARNING: this result was not logged") == 2
        assert mlflow.MlflowClient(address).search_runs(["1"])
        for _ in range(2):
            printed += project.run("dvc", "repro", env=at(address))
        assert [run.info.run_id for run in logged(address)] == [champion_run(address)]
    assert "hunter2" not in printed
    assert b"hunter2" not in (tmp_path / "server.db").read_bytes()


def test_a_review_in_the_ui(finished, page):
    expect.set_options(timeout=60_000)
    [parent] = logged(finished.store)
    with mlflow_server("ui", cwd=finished.folder) as address:
        runs = f"{address}/#/experiments/1/runs"
        page.goto(f"{runs}?workflowType=machine_learning&viewStateShareKey=results")
        expect(page.get_by_role("columnheader", name="test_rmse").first).to_be_visible()
        page.get_by_role("link", name=parent.info.run_name).click()
        expect(page.get_by_text("The champion is")).to_be_visible()
        page.goto(f"{runs}/{parent.info.run_id}/artifacts/report.html")
        expect(
            page.frame_locator("iframe").get_by_role("heading", name="Leaderboard")
        ).to_be_visible()
        page.goto(f"{runs}?viewStateShareKey=optimizers")
        expect(page.get_by_role("link", name="networks/plain-momentum")).to_be_visible()
        page.goto(f"{address}/#/models/houses/versions/1")
        expect(page.get_by_text("Inputs (8)")).to_be_visible()
        page.close()
