"""What `init` decides about a table: the task, the columns and the split."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.auto.portfolio import most_folds
from tabtrial.auto.split_plan import SplitPlan, Unsplit, overlaid, plan_split
from tabtrial.auto.structure import vocabulary
from tabtrial.auto.structure.sample import is_whole
from tabtrial.config.data import Data, Reading
from tabtrial.config.params import Champion
from tabtrial.config.settings import BadSetting, parse
from tabtrial.core.errors import Problem
from tabtrial.data import screening
from tabtrial.data.names import require
from tabtrial.data.table import Origin, Table
from tabtrial.features.monotone import Monotone
from tabtrial.models.metrics import METRICS
from tabtrial.models.task import Task
from tabtrial.models.task_settings import task_of, with_decision_rule
from tabtrial.split.split import TrainTestSplit

_CLASS_NAMES = {"class", "label", "category", "type", "digit", "species", "cluster", "code"}
_RARE_SHARE, _ENOUGH_OF_THEM = 0.1, 30

Read = Callable[[Data], tuple[Table, Origin]]


@dataclass(frozen=True)
class Decisions:
    data: dict[str, Any]
    kinds: dict[str, str]
    dropped: dict[str, str]  # By column: the reason.
    champion: dict[str, Any]
    table: Table
    plan: SplitPlan
    effort: str
    training: pd.DataFrame  # The rows that a decision may rest on.


def data_settings(options: dict[str, Any]) -> Data:
    given = {key: value for key, value in options.items() if key in Data.model_fields}
    pairs = {key: _pairs(options.get(key, ())) for key in ("kinds", "monotone")}
    data = parse(Data, given | pairs, "data")
    if data.task is None and (metric := METRICS.get(data.metric or "")) and len(metric.tasks) == 1:
        return data.model_copy(update={"task": metric.tasks[0]}) if metric.on_request else data
    return data


def decide(options: dict[str, Any], read: Read, own_split: Mapping[str, Any] = {}) -> Decisions:
    """`own_split` is laid over the settings of the split that is chosen."""
    data, effort = data_settings(options), options.get("effort", "normal")
    folds = most_folds(effort)
    table, origin = read(data)
    if data.stated_task is None and _holds_class_codes(table):
        table, origin = read(data.model_copy(update={"task": "classification"}))
    frame, schema = table.frame, table.schema
    stated = [*options.get("keep", ()), *data.kinds, schema.target]
    kept = {require(name, schema.file_columns, "data.keep") for name in stated}
    monotone = {require(n, frame.columns, "data.monotone"): way for n, way in data.monotone.items()}
    kept |= set(monotone)
    named = {require(name, schema.file_columns, "data.kinds") for name in data.kinds}
    guessed = {n: kind for n, kind in schema.kinds.items() if n not in (*named, schema.target)}
    texts = dict.fromkeys(screening.texts(frame, guessed), "text")
    doubtful = {name: kind for name, kind in (guessed | texts).items() if name not in kept}

    # Ids go first: with them, no two rows would be copies.
    ids = screening.identifiers(frame, doubtful)
    plan = plan_split(options, unsplit := Unsplit(frame, origin, data, ids, folds))
    plan = overlaid(plan, unsplit, own_split) if own_split else plan
    rows, [first, *more] = plan.parts.dev.rows.frame, plan.parts.dev.folds.folds
    training = rows if more else rows.iloc[first.train]
    found = ids | screening.useless_or_leaking(training, schema.target)
    dropped = {name: "as you asked" for name in schema.file_columns if name not in frame}
    dropped |= table.left_out
    dropped |= {name: why for name, why in found.items() if name not in kept | plan.columns}

    # These name things, even if they are written as numbers.
    entities = [
        *(name for name in set(doubtful) - plan.columns if _holds_codes(frame[name])),
        *plan.categories,
        plan.split.get("group"),
    ]
    kinds = schema.kinds | texts | {name: "category" for name in entities if name in doubtful}
    kinds = {name: kind for name, kind in kinds.items() if name not in (*dropped, schema.target)}
    exposure = data.exposure and require(data.exposure, frame.columns, "data.exposure")
    features = {name: kind for name, kind in kinds.items() if name in rows and name != exposure}
    if not features:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in dropped.items())
        raise Problem(f"No column is left to learn from ({reasons}). Keep one with --keep.")

    task = task_of(data, plan.parts.dev.folds, plan.parts.dev.rows)
    settings = {key: value for key, value in options.items() if key in Reading.model_fields}
    settings |= {"target": schema.target, "task": schema.task, "metric": task.metric}
    for key, keeps in (("case_sensitive", True), ("ignore_case", False)):
        if names := [name for name, own in schema.spelling.keeps_case.items() if own == keeps]:
            settings[key] = names
    asked = {"quantile": task.quantile, "exposure": task.exposure, "monotone": monotone}
    settings |= {key: value for key, value in asked.items() if value}
    if task.custom:
        settings["greater_is_better"] = task.sign < 0
    Monotone.of(data, (), plan.parts.dev.folds)
    if data.weight:
        settings["weight"] = require(data.weight, frame.columns, "data.weight")
    if position := data.coordinates or screening.coordinates(training, features):
        settings["coordinates"] = [require(name, features, "data.coordinates") for name in position]
    champion = _decision_rule(options, task, plan.parts)
    return Decisions(settings, kinds, dropped, champion, table, plan, effort, training)


def _holds_codes(column: pd.Series[Any]) -> bool:
    """By its name: an id or, if the numbers repeat, a postcode or a shop."""
    name = str(column.name)
    if screening.is_named_as_id(name):
        return True
    is_place = vocabulary.names_a_postcode(name) or vocabulary.names_a_shop(name)
    return is_place and is_whole(column) and column.nunique() <= column.count() / 2


def _pairs(given: Any) -> dict[str, Any]:
    """`NAME=VALUE` options, or a mapping from Python."""
    if isinstance(given, dict):
        return given
    return dict(
        pair.rpartition("=")[::2] for pair in ([given] if isinstance(given, str) else given)
    )


def _decision_rule(options: dict[str, Any], task: Task, parts: TrainTestSplit) -> dict[str, Any]:
    """Left alone, a model of a rare event would hardly ever predict it."""
    if costs := _pairs(options.get("costs", ())):
        try:
            rule = {"costs": {str(label): float(cost) for label, cost in costs.items()}}
        except ValueError:
            raise BadSetting(
                "champion.costs", "write each as LABEL=NUMBER, such as yes=20."
            ) from None
        with_decision_rule(task, parse(Champion, rule, "champion"))
        return rule
    if len(task.classes) != 2 or task.metric in ("accuracy", "balanced_accuracy", "cost"):
        return {}
    is_event = parts.dev.rows.target[parts.dev.folds.validation] == task.positive
    is_rare = is_event.mean() < _RARE_SHARE and np.count_nonzero(is_event) >= _ENOUGH_OF_THEM
    return {"threshold": "f1"} if is_rare else {}


def _holds_class_codes(table: Table) -> bool:
    """Whole numbers are amounts, unless their name, or their even counts, say that they are not."""
    target = table.frame[table.schema.target]
    if table.schema.task != "regression" or not (target % 1 == 0).all():
        return False
    counts = target.value_counts()
    named = _CLASS_NAMES & set(screening.words(table.schema.target))
    even = target.min() in (0, 1) and counts.min() >= max(20, counts.max() / 1.5)
    return len(counts) <= 100 and bool(named or even)
