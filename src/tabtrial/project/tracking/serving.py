"""What MLflow runs to serve a model. A copy of this file and of the library goes with each one.

The copy runs with any later release that is installed, so it uses only tabtrial's public names.

It reads the bodies of requests itself. MLflow would let pandas guess, which loses the label `None`,
the zeros of `007`, the last digits of a long id beside a null, and any sign of a forgotten key.
"""

import csv
import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from typing import IO, Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

import tabtrial
from tabtrial import Problem

_FORMS = "dataframe_records, dataframe_split, instances or inputs"


@contextmanager
def _as_bad_request() -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise MlflowException.invalid_parameter_value(str(problem)) from None


class Served(PythonModel):
    def load_context(self, context: Any) -> None:
        # Whoever loads an MLflow model already runs its code. It must find its own `plugins.py`.
        with chdir(context.artifacts.get("plugins", ".")), warnings.catch_warnings(action="ignore"):
            self.model = tabtrial.load(context.artifacts["model"], trust=True)
            with suppress(Problem):  # An empty row loads every part, but has no exposure.
                self.model.predict(dict.fromkeys(self.model.columns))
        if server := sys.modules.get("mlflow.pyfunc.scoring_server"):
            vars(server).update(
                parse_csv_input=self._read_csv, infer_and_parse_data=self._read_json
            )

    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        defaults = context.model_config["not_asked"]
        asked = {name: value for name, value in (params or {}).items() if value != defaults[name]}
        with _as_bad_request():
            return self.model.predict(model_input, **asked)

    def _read_csv(self, csv_input: IO[str], schema: Any = None) -> pd.DataFrame:
        with _as_bad_request():
            return _from_csv(csv_input)

    def _read_json(self, data: dict[str, Any], schema: Any = None) -> pd.DataFrame:
        with _as_bad_request():
            return _from_json(data, schema.input_names() if schema else self.model.columns)


def _from_csv(body: IO[str]) -> pd.DataFrame:
    lines = io.StringIO(body.read().removeprefix("\ufeff"), newline="")
    try:
        names, *rows = filter(None, csv.reader(lines, strict=True))
        if any(len(row) < len(names) or any(row[len(names) :]) for row in rows):
            raise ValueError(f"each row must have the header's {len(names)} cells")
    except (ValueError, csv.Error) as error:
        raise Problem(f"The body is not CSV: {error}") from None
    return pd.DataFrame([row[: len(names)] for row in rows], columns=names, dtype=str)


def _from_json(body: dict[str, Any], needed: list[str]) -> pd.DataFrame:
    """`body` holds the table under the name of its form."""
    if len(body) != 1:
        raise Problem(f"Send the rows under one of the keys {_FORMS}.")
    [(form, table)] = body.items()
    match form, table:
        case "dataframe_split", {"columns": list(names), "data": list(rows)}:
            return _frame(rows, names)
        case "dataframe_split", _:
            raise Problem('dataframe_split needs "columns" and "data", each a list.')
        case _, dict() if table and all(isinstance(cells, list) for cells in table.values()):
            if len(set(map(len, table.values()))) > 1:
                raise Problem(
                    f"{form}: the columns differ in length. Give each a cell for each row."
                )
            return pd.DataFrame(table, dtype=object)
        case _, dict():
            return _records([table], needed)
        case _, list() if all(isinstance(record, dict) for record in table):
            return _records(table, needed)
    raise Problem(f"{form}: give a list of records, or a list of cells under each column's name.")


def _records(records: list[dict[str, Any]], needed: list[str]) -> pd.DataFrame:
    for number, record in enumerate(records, 1):
        if absent := [name for name in needed if name not in record]:
            raise Problem(f'record {number} lacks "{absent[0]}". Send null where it is unknown.')
    return _frame([[record[name] for name in needed] for record in records], needed)


def _frame(rows: list[Any], names: list[str]) -> pd.DataFrame:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(names):
            raise Problem(
                f"row {number} must be a list of {len(names)} cells, one for each column."
            )
    return pd.DataFrame(rows, columns=names, dtype=object)


set_model(Served())
