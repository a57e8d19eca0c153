"""Which MLflow store to use, and the care that the project's own store needs."""

import logging
import os
import sqlite3
import warnings
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tabtrial.core.errors import redact

ARTIFACT_ROOT_TAG = "tabtrial.artifact_root"

_QUIET_AND_QUICK = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_RECORD_ENV_VARS_IN_MODEL_LOGGING": "false",
    # A busy server is asked again after 0, 2 and 4 s, or when it says. MLflow would wait minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_JITTER": "0.2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}
_LOCATIONS = {
    "experiments": "artifact_location",
    "experiment_tags": "value",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def tracking_uri(database: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{database}"


def is_own_store(uri: str, database: Path) -> bool:
    path = uri.removeprefix("sqlite:///")
    return path != uri and Path(path).resolve() == database.resolve()


def configure(uri: str) -> None:
    """Call before importing MLflow. A password leaves the URI, which MLflow prints and stores."""
    for name, value in _QUIET_AND_QUICK.items():
        os.environ.setdefault(name, value)
    # A project's uv.lock may name private indexes, and would replace the model's requirements.
    os.environ["MLFLOW_UV_AUTO_DETECT"] = os.environ["MLFLOW_LOG_UV_FILES"] = "false"
    address = urlsplit(uri)
    if address.scheme in ("http", "https") and address.username:
        os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(address.username)
        os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(address.password or "")
        uri = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
    os.environ["MLFLOW_TRACKING_URI"] = uri
    logging.disable(logging.ERROR)
    warnings.simplefilter("ignore")


def cause(error: BaseException) -> str:
    """In a line: what the system or the database said, under MLflow's wrappers, if anything."""
    plainest, link = error, error.__context__
    while link:
        plainest = link if isinstance(link, OSError | sqlite3.Error) else plainest
        link = link.__context__
    return redact(" ".join(str(plainest).split()))[:240]


@dataclass(frozen=True)
class Receipt:
    """A note of the last logging, good until the result, the store or their place changes."""

    path: Path
    database: Path
    project: str
    fingerprint: str

    def read(self) -> str | None:
        if not (self.path.exists() and self.database.exists()):
            return None
        state, _, message = self.path.read_text("utf-8").rpartition("\n")
        return message if state == self._state() else None

    def write(self, message: str) -> None:
        self.path.write_text(f"{self._state()}\n{message}", "utf-8")

    def _state(self) -> str:
        stored, experiment = self.database.stat(), os.environ.get("DVC_EXP_NAME")
        store = self.database.resolve(), stored.st_size, stored.st_mtime_ns
        return repr((self.project, self.fingerprint, experiment, *store))


def follow_move(database: Path, artifact_root: str) -> None:
    """MLflow stores absolute paths and cannot change them. Point them at the project's place."""
    with closing(sqlite3.connect(database, timeout=60)) as store, store:
        query = "SELECT DISTINCT value FROM experiment_tags WHERE key = ? AND value != ?"
        for [old] in store.execute(query, [ARTIFACT_ROOT_TAG, artifact_root]).fetchall():
            for table, column in _LOCATIONS.items():
                store.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                    {"old": old, "new": artifact_root},
                )
