"""What earlier runs left in MLflow: this very result, or half of one."""

from contextlib import suppress

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from tabtrial.project.tracking.search import CHAMPION_TAG, RESULT_TAG, RESULTS, children, every


def find_result(
    client: MlflowClient, experiment_id: str, fingerprint: str, sole_writer: bool
) -> Run | None:
    """Its parent run, if it was logged whole. Half-written results are cleared away.

    On a shared server, another result may be half-written because someone is logging it now.
    """
    wanted = RESULTS if sole_writer else f"{RESULTS} AND tags.`{RESULT_TAG}` = '{fingerprint}'"
    found = None
    for run in list(every(client.search_runs, [experiment_id], wanted)):
        if CHAMPION_TAG not in run.data.tags:
            _clear_away(client, run)
        elif run.data.tags[RESULT_TAG] == fingerprint:
            found = run
    return found


def has_model(client: MlflowClient, model_id: str) -> bool:
    """Someone may have deleted it, or its files."""
    try:
        return bool(client.list_logged_model_artifacts(model_id))
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return False


def _clear_away(client: MlflowClient, parent: Run) -> None:
    """As far as the server allows: a user who may write often may not delete."""
    runs = [run.info.run_id for run in (*children(client, parent), parent)]
    with suppress(MlflowException):
        client.set_terminated(parent.info.run_id, "FAILED")
        for model in list(every(client.search_logged_models, [parent.info.experiment_id])):
            if model.source_run_id in runs:
                client.delete_logged_model(model.model_id)
        for run in runs:
            client.delete_run(run)
