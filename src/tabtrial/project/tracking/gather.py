"""Read a finished result from a project's files."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tabtrial.config.file import read_params
from tabtrial.config.params import Params
from tabtrial.config.settings import spell
from tabtrial.core import paths, store
from tabtrial.core.errors import redact
from tabtrial.data.table import Origin, load_rows
from tabtrial.evaluation.champion_challenger import Challenger
from tabtrial.evaluation.ranking import Evaluation, Ranking, Shipment
from tabtrial.project.dvc.earlier_tables import table_md5
from tabtrial.project.tracking.runs import TrackedResult
from tabtrial.report.findings import findings
from tabtrial.serving.loading import load_own_model
from tabtrial.split.sets import Folds


def gather(root: Path, params: Params, fingerprint: str) -> TrackedResult:
    ranking = Ranking.load(root / paths.RANKING)
    evaluation = Evaluation.load(root / paths.EVALUATION)
    shipment = Shipment.load(root / paths.SHIPMENT)
    seconds: dict[str, float] = {}
    for study in params.studies:
        timings = paths.timings(store.digest(root / paths.STUDIES / study))
        if timings.exists():  # Not if the study came from another machine.
            seconds |= {
                f"{study}/{name}": s for name, s in json.loads(timings.read_bytes()).items()
            }
    head = subprocess.run(
        ["git", "rev-parse", "--verify", "-q", "HEAD"], capture_output=True, text=True, cwd=root
    )
    return TrackedResult(
        fingerprint=fingerprint,
        challenger=Challenger(
            model=load_own_model(root / paths.CHAMPION),
            ranking=ranking,
            folds=Folds.load(root / paths.SPLIT),
            table=load_rows(root / paths.RAW),
            origin=Origin.load(root / paths.RAW),
            table_md5=table_md5(root / paths.RAW),
        ),
        evaluation=evaluation,
        settings=dict(_flat(read_params(root / paths.PARAMS))),
        findings=findings(ranking, evaluation, shipment),
        shipment=shipment,
        seconds=seconds,
        project=root,
        files=[
            root / path for path in (paths.REPORT, paths.FIGURES, paths.LEADERBOARD, paths.METRICS)
        ],
        commit=os.environ.get("DVC_EXP_BASELINE_REV") or head.stdout.strip(),
        experiment=os.environ.get("DVC_EXP_NAME"),
    )


def _flat(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, dict) and key not in ("kinds", "overrides"):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", redact(spell(value, exact=".settings." in prefix))
