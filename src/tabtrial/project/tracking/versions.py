"""A result's champion as a version in the registry."""

import io
from contextlib import redirect_stderr, suppress

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from tabtrial.evaluation.summary import figure
from tabtrial.models.metrics import METRICS
from tabtrial.project.tracking.runs import TrackedResult, markdown
from tabtrial.project.tracking.search import CHAMPION_TAG, every

_MOST_CHANGES = 8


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
    about += [*_changes(client, name, made - 1, parent), *result.findings[:1]]
    client.update_model_version(name, str(made), f"{_scores(result)}\n\n{markdown(about)}"[:5000])
    return str(made)


def _scores(result: TrackedResult) -> str:
    """The list of versions shows only a description's first few words, and those as written."""
    ranking = result.challenger.ranking
    metric, champion = ranking.task.metric, ranking.champion
    test = result.evaluation.scores.get(champion.title, {}).get(metric)
    scores = f"{figure(champion.score)} on validation rows"
    scores += "" if test is None else f", and {figure(test)} on test rows"
    return f"{METRICS[metric].label} {scores}."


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
