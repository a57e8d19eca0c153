"""Every path in a project, relative to its root, where DVC runs each stage."""

import os
from pathlib import Path

PARAMS = Path("params.yaml")
PLUGINS = Path("plugins.py")
DVC_LOCK = Path("dvc.lock")

STAGES = Path("stages")
DIGESTS = Path("digests")  # For each stage, the code and the libraries that it uses.
REQUIREMENTS = Path("requirements.txt")
VENDOR = Path("vendor")  # The pinned wheel, unless the pin is a Git commit.
RECORD = Path(".tabtrial.json")  # The release that gave the project its pipeline.
SET_ASIDE = Path("before-upgrade")

SOURCES = Path("data/sources")
CHECKSUMS = Path("data/checksums.json")
RAW = Path("data/raw")
SPLIT = Path("data/split")
TEST = Path("data/test")
FEATURES = Path("data/features")  # A folder for each study.

STUDIES = Path("models/studies")  # A folder for each study.
RANKING = Path("models/ranking")
FINALISTS = Path("models/finalists")  # A folder for each model that meets the test rows.
CHAMPION = Path("models/champion")
SHIPMENT = CHAMPION / "shipment"
SHIPPED = SHIPMENT / "summary.txt"

EVALUATION = Path("reports/evaluation")
SUMMARY = EVALUATION / "summary.txt"
METRICS = Path("reports/metrics.json")
LEADERBOARD = Path("reports/leaderboard.csv")
CURVES = Path("reports/plots/curves.csv")
PREDICTIONS = Path("reports/plots/predictions.csv")
REPORT = Path("reports/report.html")
FIGURES = Path("reports/figures")

# These are shared by all experiments, so they are relative to `workspace()`.
MLFLOW_DATABASE = Path("mlflow.db")
MLFLOW_ARTIFACTS = Path("mlruns")
TRACKING_LOCK = Path(".dvc/tmp/tabtrial/tracking.lock")
TRACKING_RECEIPT = Path(".dvc/tmp/tabtrial/tracked.txt")


def workspace() -> Path:
    """The user's own folder, also while a queued or `--temp` experiment runs in a copy."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def cache(stage: str, study: str) -> Path:
    """Outside the stage's output, which DVC deletes before running it."""
    return workspace() / ".dvc/tmp/tabtrial/cache" / stage / study


def timings(digest: str) -> Path:
    """How long a trained study took. No stage depends on this, because timings never repeat."""
    return workspace() / ".dvc/tmp/tabtrial/timings" / f"{digest}.json"
