"""Saved views for MLflow's run list, which by itself shows no score."""

import json
import time
from collections.abc import Mapping
from typing import Any

from mlflow import MlflowClient

from tabtrial.results.ranking import Ranking, grouped

# Grouping also takes the runs out from under their closed parent.
_BY_OPTIMIZER = {
    "aggregateFunction": "average",
    "groupByKeys": [{"mode": "param", "groupByData": "optimizer"}],
}


def save_views(
    client: MlflowClient, experiment_id: str, runs: Mapping[str, str], ranking: Ranking
) -> None:
    """`runs` has the id of each variant's run, by title."""
    metric = ranking.task.metric
    scores = (f"validation_{metric}", f"validation_{metric}_spread", f"test_{metric}")
    columns = [f"metrics.`{name}`" for name in (*scores, "training_seconds")]
    columns += ["params.`learning_rate`", "tags.`verdict`"]
    views: dict[str, Any] = {"results": {}}

    networks = (entry for entry in ranking.variants if entry.has_optimizer)
    races = grouped(networks, lambda entry: (entry.study, entry.features)).values()
    if bests := [[rivals[0] for rivals in grouped(r, lambda e: e.method).values()] for r in races]:
        ids = ", ".join(f"'{runs[entry.title]}'" for entry in max(bests, key=len))
        views["optimizers"] = {
            "searchFilter": f"attributes.run_id IN ({ids})",
            "groupBy": _BY_OPTIMIZER,
        }

    for name, state in views.items():
        text = json.dumps(state | {"selectedColumns": columns})
        view = {"name": f"Latest {name}", "createdAt": int(time.time() * 1000), "state": text}
        client.set_experiment_tag(experiment_id, f"mlflow.sharedViewState.{name}", json.dumps(view))
