"""What MLflow runs to serve a model. A copy of this file and of the library goes with each one."""

import warnings
from contextlib import chdir
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

import tabtrial


class Served(PythonModel):
    def load_context(self, context: Any) -> None:
        # Whoever loads an MLflow model already runs its code.
        self.model = tabtrial.load(context.artifacts["model"], trust=True)
        if plugins := context.artifacts.get("plugins"):
            # The first prediction reads `plugins.py` of the current folder. It must be this one.
            with chdir(plugins), warnings.catch_warnings(action="ignore"):
                self.model.predict(dict.fromkeys(self.model.columns))

    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        try:
            return self.model.predict(model_input, (params or {}).get("interval") or None)
        except tabtrial.Problem as problem:
            raise MlflowException.invalid_parameter_value(str(problem)) from None


set_model(Served())
