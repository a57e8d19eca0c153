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

from ruamel.yaml import YAML

import tabtrial
from common import remembered
from tables import Split, Table
from tabtrial.auto.decide import decide
from tabtrial.auto.starter import starter_params
from tabtrial.data.block import FRAME
from tabtrial.data.fetch import read_frames
from tabtrial.project.steps import ship


@dataclass(frozen=True)
class Measured:
    error: float  # Of the model that ships.
    tested_error: float  # Of the model that was tested, before its refit.
    seconds: float  # Of the whole call.
    coverage: float | None  # Of the 90% intervals.


def measure(table: Table, split: Split) -> Measured:
    """`fit` gets the training rows alone, and sets its own test rows aside within them."""
    options = {"task": table.task, "independent": True}
    with (
        redirect_stdout(io.StringIO()),
        patch.object(ship, "ship", wraps=ship.ship) as shipping,
    ):
        start = time.perf_counter()
        model = tabtrial.fit(split.train, table.target, **options).model
        seconds = time.perf_counter() - start
    error, coverage = _scores(table, split, model)
    tested_error, _ = _scores(table, split, shipping.call_args.args[0])
    return Measured(error, tested_error, seconds, coverage)


def at_the_defaults(table: Table) -> list[Measured]:
    """For each split, in a process of their own. The results are kept in benchmarks/.ours.json."""

    def in_new_process() -> list[dict[str, Any]]:
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as process:
            return process.submit(_each_split, table).result()

    return [Measured(**run) for run in remembered("ours", table.name, in_new_process)]


def _each_split(table: Table) -> list[dict[str, Any]]:
    return [asdict(measure(table, split)) for split in table.splits()]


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
