"""Bring MLflow up to date with one result, whatever an earlier attempt left there."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow import MlflowClient

from tabtrial.tracking.connection import ARTIFACT_ROOT_TAG, follow_move
from tabtrial.tracking.models import register
from tabtrial.tracking.promotion import settle
from tabtrial.tracking.runs import Result, find_result, log_result, markdown

_ABOUT = (
    "For scores, choose Views, then Latest results. Each top-level run is one result of "
    "`dvc repro` or `dvc exp run`: its description holds the findings, and its artifacts the "
    "report. Under it is a run for each variant, the best first."
)


def mirror(name: str, result: Result, own_store: tuple[Path, Path] | None, overrule: bool) -> str:
    """Say what was done. `own_store` is the project's database and artifact folder, if in use."""
    if own_store:
        create_store(own_store[0])
    client = MlflowClient()
    tags = {"mlflow.experimentKind": "custom_model_development", "mlflow.note.content": _ABOUT}
    location = None
    experiment = client.get_experiment_by_name(name)
    if own_store:
        database, artifacts = own_store
        tags[ARTIFACT_ROOT_TAG] = location = artifacts.resolve().as_uri()
        follow_move(database, location)
    if experiment is None:
        experiment = client.get_experiment(client.create_experiment(name, location, tags))
    elif experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    mlflow.set_experiment(experiment_id=experiment.experiment_id)

    found = find_result(client, experiment.experiment_id, result.fingerprint, bool(own_store))
    run, model = found or log_result(client, experiment.experiment_id, result)
    version = register(client, name, run, model, markdown(result.findings[:1]))
    if result.experiment:
        return f"its champion is models:/{name}/{version}"
    return settle(client, name, version, result.contender, overrule)


def create_store(database: Path) -> None:
    """Whole or not at all: MLflow cannot open a database whose creation was cut short."""
    if database.exists():
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        MlflowClient(f"sqlite:///{scratch}/new.db").search_experiments()
        shutil.copyfile(f"{scratch}/new.db", draft := database.with_suffix(".db-new"))
    draft.replace(database)
