"""Bring MLflow up to date with one result, whatever an earlier attempt left there."""

import io
import shutil
from contextlib import redirect_stderr, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from tabtrial.core.errors import Problem
from tabtrial.evaluation.summary import figure
from tabtrial.project.tracking.connection import ARTIFACT_ROOT_TAG, follow_move
from tabtrial.project.tracking.promotion import settle
from tabtrial.project.tracking.runs import (
    TrackedResult,
    add_name,
    log_champion,
    log_result,
    markdown,
)
from tabtrial.project.tracking.search import CHAMPION_TAG, every, find_result, has_model
from tabtrial.project.tracking.views import save_views

_ABOUT = (
    "For scores, choose Views: Latest results has the variants of the last run, and All results "
    "a row for each `dvc repro` or `dvc exp run`. That row's description holds the findings, and "
    "its artifacts the report."
)

_MOST_CHANGES = 8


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


def register(client: MlflowClient, name: str, parent: Run, result: TrackedResult) -> str:
    """The version's number. It is made if there is none."""
    source = f"models:/{parent.data.tags[CHAMPION_TAG]}"
    for version in every(client.search_model_versions, f"run_id = '{parent.info.run_id}'"):
        if (version.name, version.source) == (name, source):
            return str(version.version)
    with redirect_stderr(io.StringIO()):  # It announces itself.
        made = int(mlflow.register_model(source, name).version)
    ranking, rows = result.challenger.ranking, result.challenger.origin.rows
    about = [f"{ranking.champion_title}, from {result.name}, on a table of {rows:,} rows."]
    about += [*_changes(client, name, made - 1, parent), *result.findings[:2]]
    client.update_model_version(name, str(made), f"{_scores(result)}\n\n{markdown(about)}"[:5000])
    return str(made)


def _scores(result: TrackedResult) -> str:
    """The list of versions shows only a description's first few words, and those as written."""
    ranking = result.challenger.ranking
    metric, champion = ranking.task.metric, ranking.champion
    test = result.evaluation.scores.get(champion.title, {}).get(metric)
    scores = f"{figure(champion.score)} on validation rows"
    scores += "" if test is None else f", and {figure(test)} on test rows"
    return f"{ranking.task.about().label} {scores}."


def _changes(client: MlflowClient, name: str, earlier: int, parent: Run) -> list[str]:
    """How its settings differ from those of the version before, if that is still there."""
    with suppress(MlflowException):
        if earlier and (run := client.get_model_version(name, str(earlier)).run_id):
            old, new = client.get_run(run).data.params, parent.data.params
            keys = sorted(key for key in old | new if old.get(key) != new.get(key))
            said = [f"{key} is {new.get(key, 'gone')[:60]}" for key in keys[:_MOST_CHANGES]]
            said += [f"and {len(keys) - len(said)} more"] * (len(keys) > len(said))
            return [f"Since version {earlier}: {'; '.join(said) or 'the same settings'}."]
    return []
