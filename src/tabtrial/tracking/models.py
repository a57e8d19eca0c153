"""Saved models as MLflow models that take raw rows, and the champion in the registry."""

import io
import json
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import mlflow
import pandas as pd
from mlflow import MlflowClient
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

import tabtrial
from tabtrial.model.loading import load_model
from tabtrial.model.members import Trees
from tabtrial.model.model import Model
from tabtrial.versions import XGBOOST, installed

ALIAS = "champion"
_NEEDED = ("mlflow", "numpy", "pandas", "pyarrow", "pydantic", "psutil", "scipy")
_LABELS = {"text": "string", "integer": "long", "float": "double", "boolean": "boolean"}


def log_model(
    folder: Path, name: str, run_id: str, rows: pd.DataFrame, tags: dict[str, str]
) -> str:
    """Log the model in `folder` under the run, and give its address. `rows` are the example."""
    model = load_model(folder)
    example = json.loads(rows[model.columns].to_json(orient="records", date_format="iso"))
    with mlflow.start_run(run_id):
        logged = mlflow.pyfunc.log_model(
            name=name,
            python_model=str(Path(__file__).with_name("serving.py")),
            artifacts={"model": str(folder)},
            code_paths=[str(Path(tabtrial.__file__).parent)],
            signature=_signature(model),
            input_example=pd.DataFrame(example),
            pip_requirements=_requirements(model),
            tags=tags,
        )
    return str(logged.model_id)


def register(client: MlflowClient, name: str, run_id: str, model_id: str, about: str) -> str:
    """The registry's version of this run's champion, made if there is none."""
    for version in client.search_model_versions(f"run_id = '{run_id}'"):
        if version.name == name:
            return str(version.version)
    with redirect_stderr(io.StringIO()):  # It announces itself.
        made = str(mlflow.register_model(f"models:/{model_id}", name).version)
    client.update_model_version(name, made, about)
    return made


def _signature(model: Model) -> ModelSignature:
    # MLflow's `double` refuses a frame's whole numbers, and its `string` a null. The model's own
    # reader takes both, and names any cell that it cannot read.
    inputs: list[Any] = [ColSpec(AnyType(), column, required=False) for column in model.columns]
    label = _LABELS[model.table.label_type] if model.task.classes else "double"
    outputs: list[Any] = [ColSpec(label, "prediction")]
    outputs += [ColSpec("double", f"probability_{name}") for name in model.task.classes]
    interval: Any = (
        None if model.task.classes else ParamSchema([ParamSpec("interval", "double", 0.0)])
    )
    return ModelSignature(Schema(inputs), Schema(outputs), interval)


def _requirements(model: Model) -> list[str]:
    predictors = (member.predictor for part in model.parts for _, member in part.members)
    trees = XGBOOST if any(isinstance(predictor, Trees) for predictor in predictors) else ()
    return [f"{name}=={version}" for name, version in installed(*_NEEDED, *trees).items()]
