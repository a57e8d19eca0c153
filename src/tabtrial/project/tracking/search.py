"""Find what earlier runs left in MLflow: this very result, or half of one."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

RESULT_TAG = "tabtrial.result"
CHAMPION_TAG = "tabtrial.champion_model"  # Set last, so it also says that the runs are complete.
PARENT_TAG = "mlflow.parentRunId"
RESULTS = f"tags.`{RESULT_TAG}` LIKE '%' AND tags.champion LIKE '%'"
PAGE = 1000


def every(search: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
    token = None
    while True:
        yield from (page := search(*arguments, max_results=PAGE, page_token=token))
        if not (token := page.token):
            return


def variants_of(parent: Run) -> str:
    """A filter."""
    return f"tags.`{PARENT_TAG}` = '{parent.info.run_id}'"


def children(client: MlflowClient, parent: Run) -> list[Run]:
    return list(every(client.search_runs, [parent.info.experiment_id], variants_of(parent)))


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
