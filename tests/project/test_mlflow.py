"""Tracking, serving and the UI, against real MLflow servers."""

import json
import re

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from sklearn.metrics import root_mean_squared_error

import tabtrial
from helpers import houses
from projects import logged, mlflow_server

pytestmark = pytest.mark.xdist_group("finished")


def test_each_variant_is_a_run_and_the_tested_and_the_shipped_model_reload(finished):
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
    tested = tabtrial.load(client.download_artifacts(parent.info.run_id, "tested_model"))
    assert root_mean_squared_error(test.price, tested.predict(test).prediction) == pytest.approx(
        reported
    )
    shipped = tabtrial.load(finished.folder / "models/champion")
    through_mlflow = mlflow.pyfunc.load_model(models["champion"].artifact_location)
    assert through_mlflow.predict(test).equals(shipped.predict(test))
    assert (
        f"trained again on {shipped.refitted_on}, test rows included" in parent.data.tags["shipped"]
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
        with_bom = body.encode("utf-8-sig")
        assert (
            requests.post(f"{address}/invocations", with_bom, headers=kind, timeout=60).json()
            == as_csv
        )

        columns = {name: [record[name] for record in records] for name in rows}
        cells = [[record[name] for name in rows] for record in records]
        for form in (
            {"inputs": columns},
            {"inputs": records},
            {"instances": records},
            {"dataframe_split": {"columns": list(rows), "data": cells}},
        ):
            answer = requests.post(f"{address}/invocations", json=form, timeout=60)
            assert answer.json() == ask(records).json()
        lacking = ask([records[0], {k: v for k, v in records[2].items() if k != "area"}])
        assert (lacking.status_code, "record 2 lacks" in lacking.text) == (400, True)


@pytest.mark.slow
def test_an_experiment_with_an_old_result_is_found_by_its_name(finished, tmp_path):
    project = finished.copy(tmp_path / "copy")
    project.repro()
    for name in ("control", "again", "again"):
        project.run("dvc", "exp", "run", "--temp", "--force", "--name", name)
    [parent] = logged(project.store)
    assert re.fullmatch(r"repro \w+, control, again", parent.info.run_name)


@pytest.mark.slow
def test_a_champion_that_was_deleted_is_logged_again_from_a_linked_cache(finished, tmp_path):
    project = finished.copy(tmp_path / "copy")
    project.repro()
    client = mlflow.MlflowClient(project.store, project.store)
    client.delete_registered_model("houses")
    client.delete_logged_model(logged(project.store)[0].data.tags["tabtrial.champion_model"])
    project.run("dvc", "config", "cache.type", "symlink")
    project.run("dvc", "checkout", "--relink")
    table = "data/sources/houses.csv"
    for columns in (["area", "rooms", "town"], ["area", "rooms", "town", "garden", "lat"]):
        with project.params() as params:
            params["features"]["few"]["columns"] = columns
        project.repro()
        assert "WARNING" not in project.output
        registered = project.run("tabtrial", "predict", table, "--model", "models:/houses@champion")
        assert registered == project.run("tabtrial", "predict", table)
    first, second = (client.get_model_version("houses", number).description for number in "12")
    assert "features.few.columns is " in second
    assert first.startswith("RMSE ")
    assert "Since version" not in first


def test_an_experiment_that_someone_deleted_stays_deleted(finished, tmp_path):
    project = finished.copy(tmp_path / "copy")
    (client := mlflow.MlflowClient(project.store)).delete_experiment("1")
    project.repro()
    assert "Change name in params.yaml, or run `mlflow experiments restore -x 1`" in project.output
    assert client.get_experiment("1").lifecycle_stage == "deleted"
