"""Score the finalists on the test rows, through the `predict` that users call."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from tabtrial.core.errors import Problem
from tabtrial.core.rows import Blocks, Targets
from tabtrial.core.store import Array
from tabtrial.data.dates import with_zones
from tabtrial.evaluation.comparisons import FEWEST_BLOCKS, compare, interval
from tabtrial.evaluation.ranking import Evaluation, Ranking
from tabtrial.models.evidence import gather_evidence
from tabtrial.models.task import Task
from tabtrial.serving.model import Model, ReferenceScores
from tabtrial.split.sets import TestSet

INTERVAL = 0.9


def evaluate(finalists: Iterable[Model], ranking: Ranking, test_set: TestSet) -> Evaluation:
    test, task, scores, about_champion = test_set.rows, ranking.task, {}, {}
    remarks = unknown_classes(task, test, "test rows")
    if len(test) and not task.is_defined(test):
        remarks.append(f"The test rows are all of one class, so they give no {task.metric}.")
    for model in finalists if len(test) and task.is_defined(test) else ():
        inputs = test.frame.drop(columns=model.table.target)
        with warnings.catch_warnings(action="ignore"):  # The report shows how the splits differ.
            answer = model.predict(with_zones(inputs, model.table.spelling.zones))
        predicted = answer.iloc[:, -task.outputs :].to_numpy(float)
        defined = [metric for metric in task.metrics if task.is_defined(test, metric)]
        scores[model.name] = {name: model.task.score(test, predicted, name) for name in defined}
        if model.name == ranking.champion_title:
            about_champion = _uncertainty(model, predicted, ranking, test_set)
            about_champion |= {} if task.classes else _numbers(model, predicted, test_set)
    remarks += too_few(test_set.blocks) if scores else []
    return Evaluation(
        rows=len(test), new_rows=test_set.new_rows, remarks=remarks, scores=scores, **about_champion
    )


def unknown_classes(task: Task, truth: Targets, rows: str) -> list[str]:
    count = np.count_nonzero(truth.target < 0) if task.classes else 0
    said = f"{count:,} {rows} are of a class that the model never saw, and count as missed."
    return [said] * bool(count)


def score_interval(
    task: Task, truth: Targets, predicted: Array, blocks: Blocks, metric: str
) -> tuple[float, float] | None:
    return interval(gather_evidence(task, [truth], [[predicted]], metric), blocks)


def too_few(blocks: Blocks) -> list[str]:
    said = f"{blocks.count} {blocks.noun} are too few for an interval around the score."
    return [said] * (blocks.count < FEWEST_BLOCKS)


def _uncertainty(
    model: Model, predicted: Array, ranking: Ranking, test_set: TestSet
) -> dict[str, Any]:
    task = model.task
    constant = test_set.rows.totals(np.broadcast_to(ranking.constant, predicted.shape))
    own, rival = (
        gather_evidence(task, [test_set.rows], [[p]], task.skill_metric)
        for p in (predicted, constant)
    )
    return {
        "interval": score_interval(task, test_set.rows, predicted, test_set.blocks, task.metric),
        "against_constant": compare(own, rival, test_set.blocks),
    }


def _numbers(model: Model, predicted: Array, test_set: TestSet) -> dict[str, Any]:
    test = test_set.rows

    def median(values: Array) -> float:
        return float(np.quantile(values, 0.5, weights=test.weight, method="inverted_cdf"))

    found = {"typical_error": median(np.abs(predicted[:, 0] - test.target))}
    if model.task.quantile:
        found["not_above"] = float(test.mean(test.target <= predicted[:, 0]))
    if (share := coverage(model, test, predicted)) is not None:
        lower, upper = model.bounds(predicted[:, 0], INTERVAL)
        found |= {"coverage": share, "typical_width": median(upper - lower)}
    return found


def coverage(model: Model, truth: Targets, predicted: Array) -> float | None:
    """None if it had too few validation rows for an interval."""
    try:
        lower, upper = model.bounds(predicted[:, 0], INTERVAL)
    except Problem:
        return None
    return float(truth.mean((lower <= truth.target) & (truth.target <= upper)))


def with_test_scores(champion: Model, evaluation: Evaluation) -> Model:
    if champion.name not in evaluation.scores:
        return champion
    reference = ReferenceScores(
        rows=f"{evaluation.rows:,} test rows",
        scores=evaluation.scores[champion.name],
        interval=evaluation.interval,
        coverage=evaluation.coverage,
    )
    return champion.model_copy(update={"tested": reference})
