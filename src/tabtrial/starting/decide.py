"""What `init` decides about a table: the task, the columns and the split."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from tabtrial.data import screening
from tabtrial.data.fetch import read_table
from tabtrial.data.names import require
from tabtrial.data.reading import Reading
from tabtrial.data.settings import Data
from tabtrial.data.table import Table
from tabtrial.errors import Problem
from tabtrial.settings import parse
from tabtrial.splitting.settings import Split
from tabtrial.splitting.split import Parts, split_table

_FOLDED_ROWS = 30_000  # Up to here, five folds; above, one holdout is precise enough.
_VALIDATION_ROWS = 50_000
_CLASS_NAMES = {"class", "label", "category", "type", "digit", "species", "cluster", "code"}


@dataclass(frozen=True)
class Decisions:
    data: dict[str, Any]
    kinds: dict[str, str]
    dropped: dict[str, str]  # By column: the reason.
    split: dict[str, Any]
    table: Table
    parts: Parts
    training: pd.DataFrame  # The rows that a decision may rest on.


def data_settings(options: dict[str, Any]) -> Data:
    given = {key: value for key, value in options.items() if key in Data.model_fields}
    kinds = dict(pair.rpartition("=")[::2] for pair in options.get("kinds", ()))
    return parse(Data, given | {"kinds": kinds}, "data")


def decide(options: dict[str, Any], files: Sequence[Path]) -> Decisions:
    data = data_settings(options)
    table, origin = read_table(data, files)
    if data.task is None and _holds_class_codes(table):
        table, origin = read_table(data.model_copy(update={"task": "classification"}), files)
    frame, schema = table.frame, table.schema
    split = _split_settings(options, frame)
    helpers = [split[key] for key in ("column", "group") if key in split]
    stated = [*options.get("keep", ()), *data.kinds, schema.target, split.get("time"), *helpers]
    kept = {require(name, schema.file_columns, "data.keep") for name in stated if name}
    open_to_doubt = {name: kind for name, kind in schema.kinds.items() if name not in kept}

    # Ids go first: with them, no two rows would be copies.
    ids = screening.identifiers(frame, open_to_doubt)
    parts = split_table(
        frame.drop(columns=list(ids)), schema, parse(Split, split), origin.test_rows
    )
    first, *more = parts.folds.folds
    training = parts.rows if more else parts.rows.iloc[first.train]
    found = screening.useless_or_leaking(training, schema.target)
    dropped = {name: "as you asked" for name in schema.file_columns if name not in frame}
    dropped |= ids | {name: reason for name, reason in found.items() if name not in kept}

    kinds = schema.kinds | {
        name: "category" for name in open_to_doubt if screening.is_named_as_id(name)
    }
    kinds = {name: kind for name, kind in kinds.items() if name not in (*dropped, schema.target)}
    features = {name: kind for name, kind in kinds.items() if name not in helpers}
    if not features:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in dropped.items())
        raise Problem(f"No column is left to learn from ({reasons}). Keep one with --keep.")

    settings = {key: value for key, value in options.items() if key in Reading.model_fields}
    metric = data.task_for(parts.folds.classes).metric
    settings |= {"target": schema.target, "task": schema.task, "metric": metric}
    if position := data.coordinates or screening.coordinates(training, features):
        settings["coordinates"] = [require(name, features, "data.coordinates") for name in position]
    return Decisions(settings, kinds, dropped, split, table, parts, training)


def _split_settings(options: dict[str, Any], frame: pd.DataFrame) -> dict[str, Any]:
    split: dict[str, Any] = {} if {"column", "test_source"} & set(options) else {"test": 0.2}
    if len(frame) <= _FOLDED_ROWS and "time" not in options:
        split["folds"] = 5
    else:
        split["validation"] = 0.2 if len(frame) < 5 * _VALIDATION_ROWS else _VALIDATION_ROWS
    split["seed"] = 0
    ways = (key for key in ("column", "time", "group") if key in options)
    return split | {key: require(options[key], frame.columns, f"split.{key}") for key in ways}


def _holds_class_codes(table: Table) -> bool:
    """Whole numbers are amounts, unless their name, or their even counts, say that they are not."""
    target = table.frame[table.schema.target]
    if table.schema.task != "regression" or not (target % 1 == 0).all():
        return False
    counts = target.value_counts()
    named = _CLASS_NAMES & set(screening.words(table.schema.target))
    even = target.min() in (0, 1) and counts.min() >= max(20, counts.max() / 1.5)
    return len(counts) <= 100 and bool(named or even)
