"""One result as MLflow runs: a parent, and under it a run for each variant."""

import json
import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run

from tabtrial.core import paths
from tabtrial.evaluation.champion_challenger import Challenger
from tabtrial.evaluation.ranking import Entry, Evaluation, Shipment
from tabtrial.project.tracking.models import log_model
from tabtrial.project.tracking.promotion import TESTED_MODEL, TRAIL
from tabtrial.project.tracking.search import CHAMPION_TAG, PARENT_TAG, RESULT_TAG

_LONGEST_NAME = 250  # Of a run, on PostgreSQL and MySQL.


@dataclass(frozen=True)
class TrackedResult:
    fingerprint: str
    challenger: Challenger
    evaluation: Evaluation
    shipment: Shipment
    settings: dict[str, str]  # params.yaml, flat.
    findings: list[str]
    seconds: dict[str, float]  # By variant's title.
    project: Path
    files: list[Path]
    commit: str | None
    experiment: str | None  # DVC's name for it.

    @property
    def name(self) -> str:
        return self.experiment or f"repro {self.fingerprint[:7]}"


def log_result(client: MlflowClient, experiment_id: str, result: TrackedResult) -> str:
    """Gives the parent run's id."""
    ranking, now = result.challenger.ranking, int(time.time() * 1000)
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
        "shipped": result.shipment.said,
        "mlflow.note.content": markdown(result.findings),
    }
    parent = client.create_run(experiment_id, now, shared | own, run_name(result.name)).info.run_id
    scores = _scores(ranking.champion.scores, result.evaluation.scores.get(ranking.champion_title))
    for entry in reversed(ranking.variants):  # The best is written last, and stays.
        scores[f"best/{entry.study}"] = scores[f"best/{entry.study}/{entry.method}"] = entry.score
    _log(client, parent, result.settings, [Metric(k, v, now, 0) for k, v in scores.items()])
    client.log_inputs(parent, [_dataset(result)])
    with TemporaryDirectory() as scratch:
        for path in result.files:  # They may be links into DVC's cache, which MLflow refuses.
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, Path(scratch, path.name))
        result.challenger.trail().save(Path(scratch, TRAIL))
        if result.shipment.rows:  # The next challenger will be compared with this one.
            tested = result.project / paths.FINALISTS / "0"
            shutil.copytree(tested, Path(scratch, TESTED_MODEL), copy_function=shutil.copyfile)
        client.log_artifacts(parent, scratch)

    bests = {entry.study: entry for entry in reversed(ranking.variants)}
    for rank, entry in enumerate(ranking.entries, 1):
        # The UI lists the latest first, so the best variant is given the latest start.
        start, seconds = now - rank, result.seconds.get(entry.title)
        own = {PARENT_TAG: parent, "verdict": entry.verdict, "mlflow.note.content": _about(entry)}
        run = client.create_run(
            experiment_id, start, shared | own, run_name(entry.title)
        ).info.run_id
        settings = {"study": entry.study, "features": entry.features, **entry.printed}
        _log(client, run, settings, _metrics(entry, result, seconds, now))
        if entry is bests.get(entry.study):
            folder = paths.FINALISTS / str(entry.finalist)
            log_model(result.project, folder, f"study {entry.study}", run, {"variant": entry.title})
        status = {"diverged": "FAILED", "stopped": "KILLED"}.get(entry.verdict, "FINISHED")
        client.set_terminated(run, status, start + round(1000 * (seconds or 0)))
    client.set_terminated(parent, end_time=now + round(1000 * sum(result.seconds.values())))
    log_champion(client, parent, result)
    return parent


def log_champion(client: MlflowClient, parent: str, result: TrackedResult) -> None:
    about = {"variant": result.challenger.ranking.champion_title}
    model = log_model(result.project, paths.CHAMPION, "champion", parent, about)
    client.set_tag(parent, CHAMPION_TAG, model)


def add_name(client: MlflowClient, parent: Run, name: str) -> None:
    """An experiment that repeats an earlier result can still be found by its own name."""
    if run_name(name) not in (names := parent.info.run_name.split(", ")):
        client.update_run(parent.info.run_id, name=", ".join([*names, name])[-_LONGEST_NAME:])


def run_name(name: str) -> str:
    """Variants that share a long start differ at their ends."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def markdown(sentences: list[str]) -> str:
    """A list in which every character of users' names stays text."""
    escaped = (re.sub(r"[\\`*_\[\]<>&$#|~@:]", lambda c: f"&#{ord(c[0])};", s) for s in sentences)
    return "\n".join(f"- {sentence}" for sentence in escaped)[:5000]


def _scores(validation: dict[str, float], test: dict[str, float] | None) -> dict[str, float]:
    return {
        f"{rows}_{metric}": score
        for rows, scores in (("validation", validation), ("test", test or {}))
        for metric, score in scores.items()
    }


def _metrics(entry: Entry, result: TrackedResult, seconds: float | None, now: int) -> list[Metric]:
    task = result.challenger.ranking.task
    metric, followed = task.metric, task.built_in.metric
    scores = _scores(entry.scores, result.evaluation.scores.get(entry.title))
    if entry.evidence and entry.evidence.scores.size > 1:
        scores[f"validation_{metric}_spread"] = entry.evidence.spread
    if seconds is not None:
        scores["training_seconds"] = round(seconds, 3)
    return [Metric(name, score, now, 0) for name, score in scores.items()] + [
        Metric(f"curve/{rows}_{followed}", float(score), now, int(step))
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


def _dataset(result: TrackedResult) -> DatasetInput:
    origin = result.challenger.origin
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
