"""tabtrial on one of `tables.py`'s splits, as a user would call it."""

import io
import time
import warnings
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np

import tabtrial
from tables import Split, Table
from tabtrial.project.steps import train


@dataclass(frozen=True)
class Measured:
    error: float
    seconds: float  # Of the whole call.
    training: float  # The seconds of its studies.
    coverage: float | None  # Of the 90% intervals.


def measure(table: Table, split: Split, options: dict[str, Any] | None = None) -> Measured:
    """The error is scikit-learn's, on what `predict` says of rows without their target."""
    train_study, training = train.train_study, []

    def timed(*arguments: Any) -> Any:
        start = time.perf_counter()
        done = train_study(*arguments)
        training.append(time.perf_counter() - start)
        return done

    options = {"task": table.task, "independent": True, **(options or {})}
    with redirect_stdout(io.StringIO()), patch.object(train, "train_study", timed):
        start = time.perf_counter()
        model = tabtrial.fit(split.train, table.target, split.test, **options).model
        seconds = time.perf_counter() - start
    with warnings.catch_warnings(action="ignore"):
        answer = model.predict(split.test.drop(columns=table.target))
    predicted = answer.iloc[:, -model.task.outputs :]
    predicted = predicted.rename(columns=lambda name: name.removeprefix("probability_"))
    return Measured(
        table.error(split.test, predicted), seconds, sum(training), model.tested.coverage
    )


def summary(ratios: list[float]) -> list[str]:
    """The geometric mean, the median, the wins and the worst of our errors over another's."""
    return [
        f"{np.exp(np.mean(np.log(ratios))):.3f}",
        f"{np.median(ratios):.3f}",
        f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)}",
        f"{max(ratios):.3f}",
    ]


SUMMARY = ["geometric mean", "median", "wins", "worst"]
