"""Open a model by its MLflow address, with this tabtrial and none of the code that it carries."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from tabtrial.core import paths
from tabtrial.core.errors import Problem
from tabtrial.project.tracking import connection
from tabtrial.serving.loading import load_model
from tabtrial.serving.model import Model


def load_registered(address: str, trust: Iterable[str] = ()) -> Model:
    uri = connection.tracking_uri(paths.MLFLOW_DATABASE)
    if connection.is_own_store(uri, paths.MLFLOW_DATABASE) and not paths.MLFLOW_DATABASE.exists():
        raise Problem(
            f"{address}: there is no {paths.MLFLOW_DATABASE} here. Set MLFLOW_TRACKING_URI."
        )
    connection.configure(uri)
    import mlflow

    with TemporaryDirectory() as scratch:
        try:
            mlflow.artifacts.download_artifacts(address, dst_path=scratch)
        except (mlflow.MlflowException, OSError) as error:
            raise Problem(f"{address}: {connection.cause(error)}. Check the address.") from None
        if not (found := list(Path(scratch).glob("**/artifacts/*/model.json"))):
            raise Problem(f"{address}: this is not a tabtrial model. Check the address.")
        try:
            return load_model(found[0].parent, trust)
        except Problem as problem:
            raise Problem(str(problem).replace(str(found[0].parent), address)) from None
