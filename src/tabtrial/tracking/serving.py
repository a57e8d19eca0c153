"""What MLflow runs to serve a model. A copy of this file and of the library goes with each one."""

import csv
import sys
import warnings
from contextlib import chdir
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

import tabtrial


def _cells_as_text(csv_input: Any, schema: Any = None) -> pd.DataFrame:
    """MLflow would let pandas guess, which loses the label `None` and the zeros of `007`."""
    try:
        names, *rows = filter(None, csv.reader(csv_input, strict=True))
        if any(len(row) < len(names) or any(row[len(names) :]) for row in rows):
            raise ValueError(f"each row must have the header's {len(names)} cells")
        return pd.DataFrame([row[: len(names)] for row in rows], columns=names, dtype=str)
    except (ValueError, csv.Error) as error:
        raise MlflowException.invalid_parameter_value(f"The body is not CSV: {error}") from None


class Served(PythonModel):
    def load_context(self, context: Any) -> None:
        # Whoever loads an MLflow model already runs its code. It must find its own `plugins.py`.
        with chdir(context.artifacts.get("plugins", ".")), warnings.catch_warnings(action="ignore"):
            self.model = tabtrial.load(context.artifacts["model"], trust=True)
            self.model.predict(dict.fromkeys(self.model.columns))  # This loads every part.
        if server := sys.modules.get("mlflow.pyfunc.scoring_server"):
            vars(server)["parse_csv_input"] = _cells_as_text

    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        try:
            asked = {name: value for name, value in (params or {}).items() if value}
            return self.model.predict(model_input, **asked)
        except tabtrial.Problem as problem:
            raise MlflowException.invalid_parameter_value(str(problem)) from None


set_model(Served())
