"""Find runs and models in MLflow, which gives them a page at a time."""

from collections.abc import Callable, Iterator
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run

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
