"""One result as MLflow runs: a parent, and under it a run for each variant."""

import json
import re
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag

from tabtrial import paths, store
from tabtrial.results.ranking import Entry, Evaluation
from tabtrial.results.rivalry import Contender
from tabtrial.tracking.models import log_model
from tabtrial.tracking.promotion import TRAIL
from tabtrial.tracking.views import save_views

RESULT_TAG = "tabtrial.result"
CHAMPION_TAG = "tabtrial.champion_model"  # Set last, so it also says that the runs are complete.
_PARENT_TAG = "mlflow.parentRunId"


@dataclass(frozen=True)
class Result:
    fingerprint: str
    contender: Contender
    evaluation: Evaluation
    settings: dict[str, str]  # params.yaml, flat.
    findings: list[str]
    seconds: dict[str, float]  # By variant's title.
    project: Path
    files: list[Path]
    commit: str | None
    experiment: str | None  # DVC's name for it.


def log_result(client: MlflowClient, experiment_id: str, result: Result) -> tuple[str, str]:
    """The ids of the parent run and of the champion's model."""
    ranking, now = result.contender.ranking, int(time.time() * 1000)
    tags = {
        RESULT_TAG: result.fingerprint,
        "mlflow.source.git.commit": result.commit,
        "mlflow.source.name": "dvc exp run" if result.experiment else "dvc repro",
        "dvc.experiment": result.experiment,
    }
    shared = {name: value for name, value in tags.items() if value}
    own = {
        "champion": ranking.champion_title,
        "test_rows": result.evaluation.new_rows,
        "mlflow.note.content": markdown(result.findings),
    }
    name = result.experiment or f"repro {result.fingerprint[:7]}"
    parent = client.create_run(experiment_id, now, shared | own, name).info.run_id
    scores = _scores(ranking.champion.scores, result.evaluation.scores.get(ranking.champion_title))
    for entry in reversed(ranking.variants):  # The best is written last, and stays.
        scores[f"best/{entry.study}"] = scores[f"best/{entry.study}/{entry.method}"] = entry.score
    _log(client, parent, result.settings, [Metric(k, v, now, 0) for k, v in scores.items()])
    client.log_inputs(parent, [_dataset(result)])
    for path in result.files:
        client.log_artifact(parent, str(path))
    with TemporaryDirectory() as scratch:
        store.save(Path(scratch), result.contender.trail())
        client.log_artifacts(parent, scratch, TRAIL)

    champion = {"variant": ranking.champion_title}
    champion_model = log_model(result.project, paths.CHAMPION, "champion", parent, champion)
    bests = {entry.study: entry for entry in reversed(ranking.variants)}
    runs = {}
    for rank, entry in enumerate(ranking.entries, 1):
        # The UI lists the latest first, so the best variant is given the latest start.
        start, seconds = now - rank, result.seconds.get(entry.title)
        own = {_PARENT_TAG: parent, "verdict": entry.verdict, "mlflow.note.content": _about(entry)}
        run = client.create_run(experiment_id, start, shared | own, entry.title).info.run_id
        runs[entry.title] = run
        settings = {"study": entry.study, **entry.printed}
        _log(client, run, settings, _metrics(entry, result, seconds, now))
        if entry is bests.get(entry.study):
            folder = paths.FINALISTS / str(entry.finalist)
            log_model(result.project, folder, f"study {entry.study}", run, {"variant": entry.title})
        status = {"diverged": "FAILED", "stopped": "KILLED"}.get(entry.verdict, "FINISHED")
        client.set_terminated(run, status, start + round(1000 * (seconds or 0)))
    save_views(client, experiment_id, runs, ranking)
    client.set_terminated(parent, end_time=now + round(1000 * sum(result.seconds.values())))
    client.log_batch(parent, tags=[RunTag(CHAMPION_TAG, champion_model)])
    return parent, champion_model


def find_result(
    client: MlflowClient, experiment_id: str, fingerprint: str, sole_writer: bool
) -> tuple[str, str] | None:
    """What `log_result` gave for this result, if it finished. Half-written results are deleted.

    On a shared server, another result may be half-written because someone is logging it now.
    """
    which = "LIKE '%'" if sole_writer else f"= '{fingerprint}'"
    found = None
    for run in client.search_runs(
        [experiment_id], f"tags.`{RESULT_TAG}` {which} AND tags.champion LIKE '%'"
    ):
        if CHAMPION_TAG not in run.data.tags:
            _delete(client, experiment_id, run.info.run_id)
        elif run.data.tags[RESULT_TAG] == fingerprint:
            found = run.info.run_id, run.data.tags[CHAMPION_TAG]
    return found


def markdown(sentences: list[str]) -> str:
    """A list in which every character of users' names stays text."""
    escaped = (re.sub(r"[\\`*_\[\]<>&$#|~@:]", lambda c: f"&#{ord(c[0])};", s) for s in sentences)
    return "\n".join(f"- {sentence}" for sentence in escaped)[:5000]


def _delete(client: MlflowClient, experiment_id: str, parent: str) -> None:
    children = client.search_runs(
        [experiment_id], f"tags.`{_PARENT_TAG}` = '{parent}'", max_results=50_000
    )
    runs = [*(child.info.run_id for child in children), parent]
    for model in client.search_logged_models([experiment_id], max_results=1000):
        if model.source_run_id in runs:
            client.delete_logged_model(model.model_id)
    for run in runs:
        client.delete_run(run)


def _scores(validation: dict[str, float], test: dict[str, float] | None) -> dict[str, float]:
    return {
        f"{rows}_{metric}": score
        for rows, scores in (("validation", validation), ("test", test or {}))
        for metric, score in scores.items()
    }


def _metrics(entry: Entry, result: Result, seconds: float | None, now: int) -> list[Metric]:
    metric = result.contender.ranking.task.metric
    scores = _scores(entry.scores, result.evaluation.scores.get(entry.title))
    if entry.evidence and entry.evidence.scores.size > 1:
        scores[f"validation_{metric}_spread"] = entry.evidence.spread
    if seconds is not None:
        scores["training_seconds"] = round(seconds, 3)
    return [Metric(name, score, now, 0) for name, score in scores.items()] + [
        Metric(f"curve/{rows}_{metric}", float(score), now, int(step))
        for step, *point in entry.curve[:: -(1 + len(entry.curve) // 200)]
        for rows, score in zip(("training", "validation"), point, strict=True)
    ]


def _log(client: MlflowClient, run: str, settings: dict[str, str], metrics: list[Metric]) -> None:
    keys = {re.sub(r"[^\w .-]|\.(?=\.)", "_", key)[:250]: value for key, value in settings.items()}
    client.log_batch(run, metrics, [Param(key, value[:6000]) for key, value in keys.items()])


def _about(entry: Entry) -> str:
    lines = [f"Against the best variant: {entry.verdict}."] if entry.evidence else []
    if entry.stopped:
        lines.append(
            f"Stopped {entry.stopped}: a blend of the study's first fits had no use for it."
        )
    elif entry.chosen_on_validation:
        chosen = ", ".join(entry.chosen_on_validation)
        lines.append(f"Chosen on validation rows: {chosen}. Its validation score flatters it.")
    return markdown([*lines, *([entry.printed["members"]] if entry.role == "blend" else [])])


def _dataset(result: Result) -> DatasetInput:
    origin = result.contender.origin
    types = {"number": "double", "boolean": "boolean", "date": "datetime"}
    kinds = origin.table.kinds.items()
    columns = [{"name": name, "type": types.get(kind, "string")} for name, kind in kinds]
    remote = "://" in origin.source
    dataset = Dataset(
        name=Path(origin.source).name,
        digest=origin.checksum.partition(":")[2][:16],
        source_type="http" if remote else "local",
        source=json.dumps({"url" if remote else "uri": origin.source}),
        schema=json.dumps({"mlflow_colspec": columns[:500]}),
        profile=json.dumps({"num_rows": origin.rows, "num_elements": origin.rows * len(columns)}),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])
