"""tabtrial on one of `tables.py`'s splits, as a user would call it."""

import io
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from ruamel.yaml import YAML

import tabtrial
from common import remembered
from tables import Split, Table
from tabtrial.auto.decide import decide
from tabtrial.auto.starter import starter_params
from tabtrial.data.block import FRAME
from tabtrial.data.fetch import read_frames
from tabtrial.project.steps import ship, train


@dataclass(frozen=True)
class Measured:
    error: float  # Of the model that ships.
    tested_error: float  # Of the model that was tested, before its refit.
    seconds: float  # Of the whole call.
    training: float  # The seconds of its studies.
    coverage: float | None  # Of the 90% intervals.


def measure(table: Table, split: Split, options: dict[str, Any] | None = None) -> Measured:
    """`fit` gets the training rows alone, and sets its own test rows aside within them."""
    train_study, training = train.train_study, []

    def timed(*arguments: Any) -> Any:
        start = time.perf_counter()
        done = train_study(*arguments)
        training.append(time.perf_counter() - start)
        return done

    options = {"task": table.task, "independent": True, **(options or {})}
    with (
        redirect_stdout(io.StringIO()),
        patch.object(train, "train_study", timed),
        patch.object(ship, "ship", wraps=ship.ship) as shipping,
    ):
        start = time.perf_counter()
        model = tabtrial.fit(split.train, table.target, **options).model
        seconds = time.perf_counter() - start
    error, coverage = _scores(table, split, model)
    tested_error, _ = _scores(table, split, shipping.call_args.args[0])
    return Measured(error, tested_error, seconds, sum(training), coverage)


def at_the_defaults(table: Table, effort: str = "normal") -> list[Measured]:
    """For each split, in a process of their own. The results are kept in benchmarks/.ours.json."""

    def in_new_process() -> list[dict[str, Any]]:
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as process:
            return process.submit(_each_split, table, effort).result()

    return [Measured(**run) for run in remembered("ours", f"{table.name} {effort}", in_new_process)]


def _each_split(table: Table, effort: str) -> list[dict[str, Any]]:
    return [asdict(measure(table, split, {"effort": effort})) for split in table.splits()]


def _scores(table: Table, split: Split, model: Any) -> tuple[float, float | None]:
    """The error is scikit-learn's, on what `predict` says of rows without their target."""
    rows, truth = split.test.drop(columns=table.target), split.test[table.target]
    with warnings.catch_warnings(action="ignore"):
        answer = model.predict(rows, interval=None if table.has_classes else 0.9)
    if table.has_classes:
        shares = answer.filter(like="probability_")
        named = shares.rename(columns=lambda name: name.removeprefix("probability_"))
        return table.error(split.test, named), None
    covered = truth.between(answer.lower, answer.upper).mean()
    return table.error(split.test, answer.prediction), covered


def default_studies(table: Table, split: Split) -> dict[str, Any]:
    """As `init` would write them."""
    given = {"source": FRAME, "target": table.target, "task": table.task, "independent": True}
    decisions = decide(given, partial(read_frames, frame=split.train))
    return YAML(typ="safe").load(starter_params("fit", decisions, {"source": FRAME}))["studies"]


def summary(ratios: list[float]) -> list[str]:
    """The geometric mean, the median, the wins and the worst of our errors over another's."""
    return [
        f"{np.exp(np.mean(np.log(ratios))):.3f}",
        f"{np.median(ratios):.3f}",
        f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)}",
        f"{max(ratios):.3f}",
    ]


SUMMARY = ["geometric mean", "median", "wins", "worst"]
