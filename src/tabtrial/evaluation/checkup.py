"""Score saved models on labelled rows, beside their scores at training, and against each other."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate

from tabtrial.config.data import Reading
from tabtrial.config.settings import BadSetting
from tabtrial.config.split import Split
from tabtrial.core.errors import Problem
from tabtrial.core.rows import Blocks, Targets, independent
from tabtrial.core.store import Array
from tabtrial.data.block import Block, block_of_frame
from tabtrial.data.columns import Columns
from tabtrial.data.margins import table_rows
from tabtrial.data.names import find
from tabtrial.data.table import conform
from tabtrial.evaluation.comparisons import LEVEL, against_the_best, tie_margin
from tabtrial.evaluation.evaluate import (
    INTERVAL,
    coverage,
    score_interval,
    too_few,
    unknown_classes,
)
from tabtrial.evaluation.summary import figure
from tabtrial.models.evidence import gather_evidence
from tabtrial.serving.drift import DriftMonitor
from tabtrial.serving.loading import load_model
from tabtrial.serving.model import Model, Roles
from tabtrial.split.clusters import find_clusters, number_groups
from tabtrial.split.ordered import InTime
from tabtrial.split.row_metadata import times, weights
from tabtrial.split.shuffled import AtRandom, ByGroup

_OF_THE_METRIC = {"metric", "tolerance", "quantile", "power"}


@dataclass(frozen=True, repr=False)
class Checkup:
    """Printed, it is what `tabtrial evaluate` shows."""

    # A row for each model and metric: model, metric, score, low, high, promised.
    scores: pd.DataFrame
    remarks: dict[str, list[str]]  # By model: its training rows, and the columns that shifted.
    verdicts: dict[str, str]  # By model, if there are several: best, tied, unclear or worse.
    comparison: list[str]

    def __repr__(self) -> str:
        sections = []
        for name, own in self.scores.groupby("model", sort=False):
            cells = [
                [
                    row.metric,
                    figure(row.score),
                    _range(row.low, row.high, row.score),
                    figure(row.promised),
                ]
                for row in own.itertuples()
            ]
            header = ["", "now", f"{LEVEL:.0%} interval", "at training"]
            table = tabulate(cells, header, disable_numparse=True)
            sections.append("\n".join([f"{name}", table, *self.remarks[name]]))
        return "\n\n".join(filter(None, [*sections, "\n".join(self.comparison)]))


@dataclass(frozen=True)
class _Scored:
    model: Model
    truth: Targets
    blocks: Blocks
    predicted: Array
    remarks: list[str]


def evaluate(frame: Any, *models: Model | str | PathLike[str]) -> Checkup:
    """Score and compare `models`, or their folders, on a table that holds their target."""
    loaded = (one if isinstance(one, Model) else load_model(Path(one)) for one in models)
    named = {f"{number}: {model.name}": model for number, model in enumerate(loaded, 1)}
    return check_up(block_of_frame(frame), named, Reading())


def check_up(block: Block, models: dict[str, Model], reading: Reading) -> Checkup:
    if len({(model.table.target, model.task.kind) for model in models.values()}) != 1:
        raise Problem("Give one model, or several that predict the same target.")
    block = table_rows(block, reading)
    scored = {name: _score(model, block, reading) for name, model in models.items()}
    rows = [{"model": name, **row} for name, one in scored.items() for row in _scores(one)]
    verdicts, comparison = _compare(scored) if len(scored) > 1 else ({}, [])
    remarks = {name: one.remarks for name, one in scored.items()}
    return Checkup(pd.DataFrame(rows), remarks, verdicts, comparison)


def _score(model: Model, block: Block, reading: Reading) -> _Scored:
    target, roles = model.table.target, model.roles
    helpers = {roles.weight: "number", roles.group: "category"}
    helpers |= {name: model.table.kinds.get(name, "number") for name in roles.time}
    helpers |= {name: model.table.kinds.get(name, "category") for name in roles.clusters}
    present = {name: kind for name, kind in helpers.items() if name and find(name, block.names)}
    kinds = model.kinds | present | {target: model.table.kinds[target]}
    block = conform(block, model.table, list(kinds))
    frame = Columns(block, reading, model.table.spelling, target).frame(kinds)
    frame = frame.dropna(subset=[target], ignore_index=True)
    if len(frame) < 2:
        raise Problem(f'{block.file}: fewer than two rows have a "{target}". Fill that column in.')

    truth = independent(model.table.truth_of(frame[target], model.task.classes))
    if roles.weight in present:
        try:
            truth = truth.model_copy(update={"weight": weights(frame[roles.weight])})
        except BadSetting as bad:
            raise Problem(f"{block.file}: {bad.message}") from None
    blocks = _blocks(frame, truth, roles)
    monitor = DriftMonitor(model.table_profile)
    predicted = model.predict_typed(frame[model.columns], monitor)
    absent = [name for name in helpers if name and name not in present]
    remarks = [
        f"{len(frame):,} rows have a target. {_reference(model)}",
        *(f'There is no "{name}", so the rows count as equal and independent.' for name in absent),
        *unknown_classes(model.task, truth, "rows"),
        *too_few(blocks),
        *(monitor.remarks() or ["No column has shifted."] * bool(model.profile)),
    ]
    return _Scored(model, truth, blocks, predicted, remarks)


def _blocks(frame: pd.DataFrame, truth: Targets, roles: Roles) -> Blocks:
    """As the model's own split would count them, if the rows have its columns."""
    if roles.group in frame:
        return ByGroup().blocks(
            truth.model_copy(update={"unit": number_groups(frame[roles.group])})
        )
    if roles.clusters and set(roles.clusters) <= set(frame):
        return ByGroup().blocks(
            truth.model_copy(update={"unit": find_clusters(frame[roles.clusters])})
        )
    if roles.time and set(roles.time) <= set(frame):
        return InTime().blocks(
            truth.model_copy(update={"time": times(frame, Split(time=roles.time))})
        )
    return AtRandom().blocks(truth)


def _reference(model: Model) -> str:
    if (reference := model.tested or model.validated) is None:
        return "This model holds no scores from its training, and cannot tell a shifted column."
    ends = reference.interval
    span = f" ({model.task.metric}: {_range(*ends, ends[1])})" if ends else ""
    return f"At training, it was scored on {reference.rows}{span}."


def _scores(one: _Scored) -> list[dict[str, Any]]:
    task, reference = one.model.task, one.model.tested or one.model.validated
    found: list[tuple[Any, ...]] = []
    for metric in (metric for metric in task.metrics if task.is_defined(one.truth, metric)):
        ends = score_interval(task, one.truth, one.predicted, one.blocks, metric) or (None, None)
        promised = reference.scores.get(metric) if reference else None
        found.append((metric, task.score(one.truth, one.predicted, metric), *ends, promised))
    if not task.classes and (held := coverage(one.model, one.truth, one.predicted)) is not None:
        label = f"coverage of {INTERVAL:.0%} intervals"
        found.append((label, held, None, None, reference.coverage if reference else None))
    names = ("metric", "score", "low", "high", "promised")
    return [
        {n: np.nan if v is None else v for n, v in zip(names, row, strict=True)} for row in found
    ]


def _compare(scored: dict[str, _Scored]) -> tuple[dict[str, str], list[str]]:
    """By the first model's metric, on the same rows."""
    first = next(iter(scored.values()))
    task, evidence = first.model.task, {}
    for name, one in scored.items():
        own = one.model.task.model_copy(
            update=task.model_dump(include=_OF_THE_METRIC) | {"custom": task.custom}
        )
        truth = first.truth.model_copy(update={"target": one.truth.target})
        evidence[name] = gather_evidence(own, [truth], [[one.predicted]], task.metric)
    best, *others = sorted(evidence, key=lambda name: task.signed_loss(evidence[name].score))
    like = evidence[best].score
    gaps = against_the_best(evidence[best], [evidence[name] for name in others], first.blocks)
    verdicts, lines = {best: "best"}, [f"By {task.metric}, {best} is best."]
    for name, gap in zip(others, gaps, strict=True):
        verdicts[name] = gap.verdict(task.sign, tie_margin(gaps, task.error(like)))
        ends = _range(*gap.worse_by(task.sign), like)
        lines.append(
            f"{name} is {verdicts[name]}: behind by {figure(abs(gap.size), like)}"
            + ("." if too_few(first.blocks) else f" ({LEVEL:.0%} interval {ends}).")
        )
    return verdicts, lines


def _range(low: float, high: float, like: float) -> str:
    return "" if np.isnan(low) else f"{figure(low, like)} to {figure(high, like)}"
