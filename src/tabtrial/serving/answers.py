"""Predictions as the table that a user gets."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tabtrial.core.errors import Problem
from tabtrial.core.store import Array
from tabtrial.models.task import Task
from tabtrial.serving.drift import DriftMonitor
from tabtrial.serving.profile import reference_rows
from tabtrial.serving.shapley import explain

if TYPE_CHECKING:
    from tabtrial.serving.model import Model


@dataclass(frozen=True)
class PredictOptions:
    interval: float | None = None
    threshold: float | None = None
    explain: bool = False
    as_written: bool = False  # Keeps labels as the text that the training file had.


def answer(
    model: Model, typed: pd.DataFrame, options: PredictOptions, monitor: DriftMonitor
) -> pd.DataFrame:
    predicted = model.predict_typed(typed, monitor)
    answers = present(model, predicted, options)
    if not options.explain:
        return answers
    players, task = _players(model), _deciding(model.task, options.threshold)
    outputs = task.decide(predicted) if task.classes else np.zeros(len(typed), int)
    references = reference_rows(model.profile, model.kinds)
    shares = explain(model.predict_typed, typed, outputs, references, players)
    names = ["base", *(f"contribution_{'+'.join(columns)}" for columns in players)]
    return pd.concat([answers, pd.DataFrame(shares, columns=names)], axis=1)


def present(model: Model, predicted: Array, options: PredictOptions) -> pd.DataFrame:
    task = _deciding(model.task, options.threshold)
    columns: dict[str, Any] = {"prediction": predicted[:, 0]}
    if task.classes:
        label_type = "text" if options.as_written else model.table.label_type
        columns["prediction"] = _labels(task, label_type)[task.decide(predicted)]
        names = (f"probability_{label}" for label in task.classes)
        columns |= dict(zip(names, predicted.T, strict=True))
    if options.interval is not None:
        columns["lower"], columns["upper"] = model.bounds(predicted[:, 0], options.interval)
    return pd.DataFrame(columns)


def _deciding(task: Task, threshold: float | None) -> Task:
    if threshold is None:
        return task
    if len(task.classes) != 2:
        raise Problem("A threshold is for a model of two classes. Leave it out.")
    if not 0 <= threshold <= 1:
        raise Problem(f"The threshold {threshold} is not a probability. Give one from 0 to 1.")
    return task.model_copy(update={"threshold": float(threshold)})


def _labels(task: Task, label_type: str) -> Array:
    text = np.array(task.classes, object)
    if label_type == "boolean":
        return np.char.lower(text.astype(str)) == "true"
    return text.astype({"integer": int, "float": float}.get(label_type, object))


def _players(model: Model) -> list[list[str]]:
    """The columns, with a latitude and a longitude as one."""
    position = model.roles.position if set(model.roles.position) <= set(model.columns) else []
    players = [position if name in position else [name] for name in model.columns]
    return [list(columns) for columns in dict.fromkeys(map(tuple, players))]
