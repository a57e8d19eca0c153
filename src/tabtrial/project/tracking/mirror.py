"""Bring MLflow up to date with one result, whatever an earlier attempt left there."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow import MlflowClient

from tabtrial.core.errors import Problem
from tabtrial.project.tracking.connection import ARTIFACT_ROOT_TAG, follow_move
from tabtrial.project.tracking.earlier import find_result, has_model
from tabtrial.project.tracking.promotion import settle
from tabtrial.project.tracking.runs import TrackedResult, add_name, log_champion, log_result
from tabtrial.project.tracking.search import CHAMPION_TAG
from tabtrial.project.tracking.versions import register
from tabtrial.project.tracking.views import save_views

_ABOUT = (
    "For scores, choose Views: Latest results has the variants of the last run, and All results "
    "a row for each `dvc repro` or `dvc exp run`. That row's description holds the findings, and "
    "its artifacts the report."
)

OwnStore = tuple[Path, Path] | None  # The project's database and artifact folder, if in use.


def mirror(name: str, result: TrackedResult, own_store: OwnStore, overrule: bool) -> str:
    """Say what was done."""
    if own_store:
        create_store(own_store[0])
    client = MlflowClient()
    experiment = _experiment(client, name, own_store)
    mlflow.set_experiment(experiment_id=experiment)

    if found := find_result(client, experiment, result.fingerprint, bool(own_store)):
        if result.experiment:
            add_name(client, found, result.experiment)
        if not has_model(client, found.data.tags[CHAMPION_TAG]):
            log_champion(client, found.info.run_id, result)
    parent = client.get_run(found.info.run_id if found else log_result(client, experiment, result))
    save_views(client, parent, result.challenger.ranking)
    version = register(client, name, parent, result)
    if result.experiment:
        return f"its champion is models:/{name}/{version}"
    return settle(client, name, version, result.challenger, overrule)


def _experiment(client: MlflowClient, name: str, own_store: OwnStore) -> str:
    """Its id. It is made if there is none."""
    tags = {"mlflow.experimentKind": "custom_model_development", "mlflow.note.content": _ABOUT}
    location = None
    if own_store:
        database, artifacts = own_store
        tags[ARTIFACT_ROOT_TAG] = location = artifacts.resolve().as_uri()
        follow_move(database, location)
    if (found := client.get_experiment_by_name(name)) is None:
        return client.create_experiment(name, location, tags)
    if found.lifecycle_stage == "deleted":
        raise Problem(
            f'someone deleted the experiment "{name}". Change name in params.yaml, or run '
            f"`mlflow experiments restore -x {found.experiment_id}`"
        )
    return str(found.experiment_id)


def create_store(database: Path) -> None:
    """Whole or not at all: MLflow cannot open a database whose creation was cut short."""
    if database.exists():
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        MlflowClient(f"sqlite:///{scratch}/new.db").search_experiments()
        shutil.copyfile(f"{scratch}/new.db", draft := database.with_suffix(".db-new"))
    draft.replace(database)
