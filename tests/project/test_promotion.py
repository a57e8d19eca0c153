"""The alias `champion`, through real DVC and MLflow."""

import signal

import pytest
from mlflow import MlflowClient

from helpers import houses
from projects import SIMPLE, Project, interrupt


def aliases(project):
    found = MlflowClient(project.store, project.store).get_registered_model("houses").aliases
    return {alias: int(version) for alias, version in found.items()}


@pytest.mark.slow
def test_a_worse_or_useless_model_is_only_a_challenger(tmp_path):
    project = Project.make(tmp_path / "houses", simple=SIMPLE)
    with project.params() as params:
        params["features"]["few"]["columns"] = ["area", "rooms", "town", "garden"]
    project.repro()
    project.commit()
    table, before = (
        "data/sources/houses.csv",
        project.run("tabtrial", "predict", "data/sources/houses.csv"),
    )

    with project.params() as params:
        params["features"]["few"]["columns"] = ["area"]
    for stage in ("choose", "ship"):
        interrupt(project, stage, signal.SIGKILL)
    assert "`dvc checkout models/champion`" in project.run("tabtrial", "predict", table, fails=True)
    project.run("dvc", "checkout", "models/champion")
    assert project.run("tabtrial", "predict", table) == before

    project.repro()
    assert "is clearly worse than version 1's on 48 validation rows" in project.output
    assert aliases(project) == {"champion": 1, "challenger": 2}
    both = ("--model", "models:/houses@champion", "--model", "models:/houses@challenger")
    assert "models:/houses@challenger is worse" in project.run("tabtrial", "evaluate", table, *both)
    project.run("tabtrial", "promote")
    assert aliases(project) == {"champion": 2}

    with project.params() as params:
        params["features"]["few"]["columns"] = ["noise"]
    project.repro()
    assert "cannot be told from a constant" in project.output
    assert aliases(project) == {"champion": 2, "challenger": 3}

    project.run("git", "checkout", ".")  # The first champion's settings.
    project.repro()
    assert "judged before. Version 2 stays champion; `tabtrial promote`" in project.output
    assert aliases(project)["champion"] == 2
    project.run("tabtrial", "promote")
    assert aliases(project)["champion"] == 1


@pytest.mark.slow
def test_a_renamed_column_neither_lets_a_weak_model_in_nor_keeps_a_new_table_out(tmp_path):
    project = Project.make(tmp_path / "houses", simple={"features": "plain", "model": "linear"})
    project.repro()
    with project.params() as params:
        params["features"]["plain"]["drop"] = ["rooms", "town", "garden"]

    def retrain(table):
        table = table.replace("Ash", "None").rename(columns={"noise": "idle"})
        table.to_csv(project.folder / "data/sources/houses.csv", index=False)
        project.repro()
        return aliases(project)

    assert retrain(houses()) == {"champion": 1, "challenger": 2}
    assert "is clearly worse than version 1's on 48 validation rows" in project.output
    assert retrain(houses(seed=1))["champion"] == 3
    assert "reads columns which this table of other rows lacks" in project.output
