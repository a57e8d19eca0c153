"""Mirror the result into MLflow, once, and show the ranking."""

import os
import sys
from pathlib import Path

import stage
from filelock import FileLock

from tabtrial import paths, store
from tabtrial.errors import redact
from tabtrial.params.project import load_params
from tabtrial.tracking import connection

NEXT = f"""\
Next:
  {paths.REPORT!s:26}the findings, in a browser
  {paths.LEADERBOARD!s:26}every variant
  make ui                   every run, in MLflow
  tabtrial predict FILE     the champion's predictions
  dvc exp run -S KEY=VALUE  an experiment; `make experiments` lists them"""


def main() -> None:
    root = Path.cwd()
    summary = paths.SUMMARY.read_text("utf-8")
    fingerprint = store.digest(paths.RANKING, paths.EVALUATION, paths.CHAMPION)
    os.chdir(paths.workspace())  # An experiment's copy logs to the real project's store.
    uri = connection.tracking_uri(paths.MLFLOW_DATABASE)
    try:
        with FileLock(paths.TRACKING_LOCK):
            print(f"MLflow ({redact(uri)}) holds this result; {track(root, uri, fingerprint)}.")
    except Exception as error:  # If this stage failed, DVC would not keep the experiment.
        print(
            f"WARNING: this result was not logged to MLflow at {redact(uri)} "
            f"({connection.cause(error)}). It is kept, and the next `dvc repro` on it logs it.",
            file=sys.stderr,
        )
    print(f"\n{summary}\n\n{NEXT}")


def track(root: Path, uri: str, fingerprint: str) -> str:
    params = load_params(root / paths.PARAMS)
    own = connection.is_own_store(uri, paths.MLFLOW_DATABASE)
    receipt = connection.Receipt(
        paths.TRACKING_RECEIPT, paths.MLFLOW_DATABASE, params.name, fingerprint
    )
    if own and (message := receipt.read()):
        return message

    connection.configure(uri)
    from tabtrial.tracking.gather import gather  # Seconds of imports that an idle run is spared.
    from tabtrial.tracking.mirror import mirror

    store_paths = (paths.MLFLOW_DATABASE, paths.MLFLOW_ARTIFACTS) if own else None
    message = mirror(params.name, gather(root, params, fingerprint), store_paths)
    if own:
        receipt.write(message)
    return message


if __name__ == "__main__":
    stage.run(main)
