"""What MLflow runs to serve a model. A copy of this file and of the library goes with each one."""

from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

import tabtrial


class Served(PythonModel):
    def load_context(self, context: Any) -> None:
        self.model = tabtrial.load(context.artifacts["model"])

    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        try:
            return self.model.predict(model_input, (params or {}).get("interval") or None)
        except tabtrial.Problem as problem:
            raise MlflowException.invalid_parameter_value(str(problem)) from None


set_model(Served())
