"""Saved models as MLflow models that take raw rows."""

import json
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from tabtrial.core import paths
from tabtrial.core.digests import LIBRARY, Tracer, Uses, providers
from tabtrial.data.dates import with_zones
from tabtrial.serving.loading import load_own_model
from tabtrial.serving.model import Model
from tabtrial.serving.profile import reference_rows

# MLflow wants a default for each parameter. A threshold of 0 is a threshold.
_NOT_ASKED = {"interval": 0.0, "threshold": -1.0, "explain": False}
_LABELS = {"text": "string", "integer": "long", "float": "double", "boolean": "boolean"}


def log_model(project: Path, place: Path, name: str, run_id: str, tags: dict[str, str]) -> str:
    """Log the model at `place` in `project` under the run, and give its id."""
    folder = project / place
    model = load_own_model(folder)
    with chdir(project):  # An experiment's copy has its own plugins.
        uses = Tracer().uses("tabtrial.project.tracking.serving", *model.needs)
    with mlflow.start_run(run_id), TemporaryDirectory() as scratch:
        artifacts = {"model": str(_plain_copy(folder, Path(scratch, "model")))}
        if uses.own:
            artifacts["plugins"] = str(_gathered(project, uses, Path(scratch, "plugins")))
        logged = mlflow.pyfunc.log_model(
            name=name,
            python_model=str(Path(__file__).with_name("serving.py")),
            artifacts=artifacts,
            code_paths=[str(LIBRARY)],
            model_config={"not_asked": _NOT_ASKED},
            signature=_signature(model),
            input_example=_example(model),
            pip_requirements=_requirements(uses),
            tags=tags,
        )
    return str(logged.model_id)


def _signature(model: Model) -> ModelSignature:
    # MLflow's `double` refuses a frame's whole numbers, and its `string` a null. The model's own
    # reader takes both, and names any cell that it cannot read.
    inputs: list[Any] = [ColSpec(AnyType(), column) for column in model.columns]
    label = _LABELS[model.table.label_type] if model.task.classes else "double"
    outputs: list[Any] = [ColSpec(label, "prediction")]
    outputs += [ColSpec("double", f"probability_{name}") for name in model.task.classes]
    option = {1: "interval", 2: "threshold"}.get(model.task.outputs)
    options = [ParamSpec(option, "double", _NOT_ASKED[option])] if option else []
    params = ParamSchema([*options, ParamSpec("explain", "boolean", False)])
    return ModelSignature(Schema(inputs), Schema(outputs), params)


def _example(model: Model) -> pd.DataFrame:
    """Made-up rows, as JSON would hold them."""
    rows = with_zones(
        reference_rows(model.profile, model.kinds).head(3), model.table.spelling.zones
    )
    truths = {name: "boolean" for name, kind in model.kinds.items() if kind == "boolean"}
    return pd.DataFrame(
        json.loads(rows.astype(truths).to_json(orient="records", date_format="iso"))
    )


def _plain_copy(folder: Path, place: Path) -> Path:
    """DVC may have made its files read-only links into its cache."""
    return shutil.copytree(folder, place, copy_function=shutil.copyfile)


def _gathered(project: Path, uses: Uses, folder: Path) -> Path:
    """`plugins.py` and the modules that it imports, laid out so that Python finds them."""
    for path in uses.own:
        copy = folder / (path.relative_to(paths.STAGES) if paths.STAGES in path.parents else path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(project / path, copy)
    return folder


def _requirements(uses: Uses) -> list[str]:
    packages: dict[str, str] = {}
    for module in sorted(uses.packages):
        packages |= providers(module)
    return [f"{name}=={version}" for name, version in packages.items()]
