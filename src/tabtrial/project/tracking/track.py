"""Mirror the project's current result into MLflow, once."""

from contextlib import chdir
from pathlib import Path

from filelock import FileLock

from tabtrial.config.params import load_params
from tabtrial.core import paths, store
from tabtrial.core.errors import Problem, redact
from tabtrial.project.tracking import connection


class NotTracked(Problem):
    """MLflow could not be reached, or failed."""


def warm_up() -> None:
    """Do ahead what does not depend on the result."""
    with chdir(paths.workspace()):
        connection.configure(uri := connection.tracking_uri(paths.MLFLOW_DATABASE))
        from tabtrial.project.tracking import (
            gather,  # noqa: F401
            mirror,
        )

        if connection.is_own_store(uri, paths.MLFLOW_DATABASE):
            with FileLock(paths.TRACKING_LOCK):
                mirror.create_store(paths.MLFLOW_DATABASE)


def track(overrule: bool = False) -> str:
    """Say where the result is. `overrule` makes it the champion, whatever it is like."""
    root, results = Path.cwd(), (paths.RANKING, paths.EVALUATION, paths.CHAMPION)
    if not all(folder.is_dir() for folder in results):
        raise Problem("There is no finished result in this folder. Run `dvc repro`.")
    fingerprint = store.digest(*results)
    with chdir(paths.workspace()):  # An experiment's copy logs to the real project's store.
        uri = connection.tracking_uri(paths.MLFLOW_DATABASE)
        try:
            with FileLock(paths.TRACKING_LOCK):
                message = _track(root, uri, fingerprint, overrule)
        except Exception as error:
            place = f"MLflow at {redact(uri)} ({connection.cause(error)})"
            raise NotTracked(f"this result was not logged to {place}.") from None
    return f"MLflow ({redact(uri)}) holds this result; {message}."


def _track(root: Path, uri: str, fingerprint: str, overrule: bool) -> str:
    params = load_params(root / paths.PARAMS)
    own = connection.is_own_store(uri, paths.MLFLOW_DATABASE)
    receipt = connection.Receipt(
        paths.TRACKING_RECEIPT, paths.MLFLOW_DATABASE, params.name, fingerprint
    )
    if own and not overrule and (message := receipt.read()):
        return message

    connection.configure(uri)
    from tabtrial.project.tracking.gather import (
        gather,  # Seconds of imports that an idle run is spared.
    )
    from tabtrial.project.tracking.mirror import mirror

    store_paths = (paths.MLFLOW_DATABASE, paths.MLFLOW_ARTIFACTS) if own else None
    message = mirror(params.name, gather(root, params, fingerprint), store_paths, overrule)
    if own:
        receipt.write(message)
    return message
