"""The split that `init` writes: the one that matches the rows to come."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from tabtrial.auto.structure.choice import find_structure
from tabtrial.config.data import Data
from tabtrial.config.settings import BadSetting, listed, parse
from tabtrial.config.split import Split
from tabtrial.core.errors import Problem
from tabtrial.data.names import require
from tabtrial.data.table import Origin
from tabtrial.split.split import TrainTestSplit, split_table

_FOLDED_ROWS = 30_000  # Up to here, folds; above, one holdout is precise enough...
_FOLDED_GROUPS = 1000  # ...unless it would hold only a few groups.
_VALIDATION_ROWS = 50_000
_FOLDS = 5
_WAYS = ("time", "group", "clusters", "column")  # The settings that name columns.
_ROWS_FOR_MORE_FOLDS, _CELLS_FOR_MORE_FOLDS = 200, 2_000_000  # At least, and at most.


@dataclass(frozen=True)
class SplitPlan:
    split: dict[str, Any]  # Its settings.
    parts: TrainTestSplit
    columns: set[str]  # Those that it rests on.
    categories: list[str]  # Entities that carry on from the training rows to the test rows.
    evidence: str


@dataclass(frozen=True)
class Unsplit:
    """A table, and what bears on any split of it."""

    frame: pd.DataFrame
    origin: Origin
    data: Data
    ids: Collection[str]
    most_folds: int


def plan_split(options: dict[str, Any], unsplit: Unsplit) -> SplitPlan:
    """As the options say, or else as the table's structure asks."""
    frame, origin, data = unsplit.frame, unsplit.origin, unsplit.data
    stated: dict[str, Any] = {
        key: _one_or_all([require(n, frame.columns, f"split.{key}") for n in listed(options[key])])
        for key in ("column", "time", "group")
        if key in options
    }
    stated |= {"copies": options["copies"]} if "copies" in options else {}
    if options.get("independent"):
        if {"time", "group"} & set(stated):
            raise Problem("--independent contradicts --time and --group. Give one or the other.")
        return _with_folds(unsplit, stated)

    # Test rows that the user set aside stay unread.
    own = frame.iloc[: len(frame) - origin.test_rows]
    if "column" in stated:
        own = own[own[stated["column"]].astype("str").str.lower() != "test"]
    helpers = [
        stated.get("column"),
        data.weight and require(data.weight, own.columns, "data.weight"),
        data.exposure and require(data.exposure, own.columns, "data.exposure"),
    ]
    found = find_structure(
        own.drop(columns=list(filter(None, helpers))).reset_index(drop=True),
        origin.table.target,
        time=stated.get("time"),
        group=stated.get("group"),
        with_units=origin.table.spelling.units,
    )
    # A test file of known groups shows that those are the rows to come.
    tested = frame.iloc[len(frame) - origin.test_rows :]
    are_known = found.group and tested[found.group].isin(own[found.group]).mean() > 0.5
    if are_known and "group" not in stated:
        said = f"The test file's values of {found.group} are known ones, so it stays a feature."
        found = replace(found, group=None, categories=[str(found.group)], evidence=said)
    if found.clusters and stated.get("copies") == "apart":  # Copies may be what forms them.
        found = replace(found, clusters=[], evidence="")
    if found.group:
        origin.require_clear_case(found.group)
    ways = {"time": _one_or_all(found.time), "group": found.group, "clusters": found.clusters}
    ways = {key: value for key, value in ways.items() if value} | stated
    try:
        plan = _with_folds(unsplit, ways)
    except Problem:
        if ways == stated:
            raise
        reason = f"{found.evidence} But the rows are too few, or your own parts cut across that."
        return replace(_with_folds(unsplit, stated), evidence=reason)
    return replace(plan, categories=found.categories, evidence=found.evidence)


def overlaid(plan: SplitPlan, unsplit: Unsplit, own: Mapping[str, Any]) -> SplitPlan:
    """With the user's settings laid over it. The evidence for another kind of split is dropped."""
    given = {key: value for key, value in (plan.split | dict(own)).items() if value is not None}
    changed = _try(unsplit, given)
    if {*_WAYS, "shuffle"} & set(own):
        return changed
    return replace(changed, categories=plan.categories, evidence=plan.evidence)


def _one_or_all(names: list[str]) -> str | list[str]:
    return names[0] if len(names) == 1 else names


def _with_folds(unsplit: Unsplit, ways: dict[str, Any]) -> SplitPlan:
    """With as many folds as there is room for."""
    frame, origin = unsplit.frame, unsplit.origin
    cells = len(frame) * (frame.shape[1] - len(unsplit.ids))
    test = {} if "column" in ways or origin.test_rows else {"test": 0.2}
    few_groups = "group" in ways and frame[ways["group"]].nunique() < _FOLDED_GROUPS
    holdout = {"validation": 0.2 if len(frame) < 5 * _VALIDATION_ROWS else _VALIDATION_ROWS}
    sizes: list[dict[str, Any]] = [holdout]
    if len(frame) <= _FOLDED_ROWS * (3 if few_groups else 1):
        # More folds give each fit more rows. In time they would not, and few rows score badly.
        is_ample = len(frame) >= _ROWS_FOR_MORE_FOLDS and cells <= _CELLS_FOR_MORE_FOLDS
        most = unsplit.most_folds if is_ample and set(ways) <= {"column", "copies"} else _FOLDS
        sizes[:0] = [{"folds": count} for count in range(most, 1, -1)]
    for size in sizes:
        try:
            return _try(unsplit, test | size | {"seed": 0} | ways)
        except BadSetting as bad:
            if bad.key not in ("split.test", "split.folds", "split.validation"):
                raise
    what = "groups" if "group" in ways else "dates" if "time" in ways else "rows"
    raise Problem(f"{origin.source}: too few {what} to train, validate and test on. Add more.")


def _try(unsplit: Unsplit, given: dict[str, Any]) -> SplitPlan:
    frame, data, split = unsplit.frame, unsplit.data, parse(Split, given, "split")
    named = {f"split.{key}": given.get(key) for key in _WAYS}
    named |= {"data.weight": data.weight, "data.exposure": data.exposure}
    columns = {
        require(str(name), frame.columns, key)
        for key, names in named.items()
        for name in listed(names or [])
    }
    table = frame.drop(columns=[name for name in unsplit.ids if name not in columns])
    return SplitPlan(given, split_table(table, unsplit.origin, data, split), columns, [], "")
