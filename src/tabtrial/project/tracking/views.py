"""Saved views for MLflow's run list, which by itself shows no score."""

import json
import time
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run

from tabtrial.evaluation.ranking import Ranking, grouped
from tabtrial.project.tracking.runs import run_name
from tabtrial.project.tracking.search import RESULTS, children, variants_of

_NAME = "attributes.`Run Name`"
_BY_OPTIMIZER = {
    "aggregateFunction": "average",
    "groupByKeys": [{"mode": "param", "groupByData": "optimizer"}],
}


def save_views(client: MlflowClient, parent: Run, ranking: Ranking) -> None:
    """Point them at the result whose run is `parent`."""
    metric = ranking.task.metric
    validation, test = (f"metrics.`{rows}_{metric}`" for rows in ("validation", "test"))
    columns = [validation, test, "tags.`verdict`"]
    columns += [f"params.`{name}`" for name in ("optimizer", "features", "learning_rate")]
    columns += [f"metrics.`validation_{metric}_spread`", "metrics.`training_seconds`"]
    longest = max(len(run_name(entry.title)) for entry in ranking.entries)
    variants = _showing(columns, longest) | {
        "searchFilter": variants_of(parent),
        "orderByKey": validation,
        "orderByAsc": ranking.task.sign > 0,
    }
    results = _showing([validation, test, "tags.`champion`"], 30) | {"searchFilter": RESULTS}
    views = {"results": ("Latest results", variants), "all": ("All results", results)}
    if ids := ", ".join(f"'{run}'" for run in _rival_optimizers(client, parent, ranking)):
        rivals = {"searchFilter": f"attributes.run_id IN ({ids})", "groupBy": _BY_OPTIMIZER}
        views["optimizers"] = "Latest optimizers", variants | rivals
    else:  # It must not go on showing another result's.
        views["optimizers"] = "Latest optimizers", variants

    for key, (name, state) in views.items():
        view = {"name": name, "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
        tag = f"mlflow.sharedViewState.{key}"
        client.set_experiment_tag(parent.info.experiment_id, tag, json.dumps(view))


def _showing(columns: list[str], longest_name: int) -> dict[str, Any]:
    widths = {column: 150 if column.startswith("metrics") else 110 for column in columns}
    widths[_NAME] = min(70 + 7 * longest_name, 700)
    return {"selectedColumns": columns, "columnOrder": [_NAME, *columns], "columnWidths": widths}


def _rival_optimizers(client: MlflowClient, parent: Run, ranking: Ranking) -> list[str]:
    """The runs of each optimizer's best, in the study and feature set that has the most."""
    networks = (entry for entry in ranking.variants if entry.has_optimizer)
    studies = grouped(networks, lambda entry: (entry.study, entry.features)).values()
    bests = [[own[0] for own in grouped(c, lambda e: e.method).values()] for c in studies]
    names = {run_name(entry.title) for entry in max(bests, key=len, default=[])}
    return [run.info.run_id for run in children(client, parent) if run.info.run_name in names]
