"""Score the finalists on the test rows, through the `predict` that users call."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from tabtrial.errors import Problem
from tabtrial.model.model import Model, Promise
from tabtrial.results.ranking import Evaluation, Ranking
from tabtrial.rows import Truth
from tabtrial.scoring.compare import compare, interval
from tabtrial.scoring.evidence import weigh
from tabtrial.splitting.split import Held
from tabtrial.store import Array

INTERVAL = 0.9


def evaluate(finalists: Iterable[Model], ranking: Ranking, held: Held) -> Evaluation:
    test, scores, about_champion = held.test, {}, {}
    for model in finalists if len(test) else ():
        with warnings.catch_warnings(action="ignore"):  # The report shows how the splits differ.
            answer = model.predict(test.frame.drop(columns=model.table.target))
        predicted = answer.iloc[:, -model.task.outputs :].to_numpy(float)
        scores[model.name] = model.task.scores(test, predicted)
        if model.name == ranking.champion_title:
            about_champion = _uncertainty(model, predicted, ranking, held)
            about_champion |= {} if model.task.classes else _numbers(model, predicted, held)
    return Evaluation(rows=len(test), new_rows=held.new_rows, scores=scores, **about_champion)


def _uncertainty(model: Model, predicted: Array, ranking: Ranking, held: Held) -> dict[str, Any]:
    constant = np.broadcast_to(ranking.constant, predicted.shape)
    own, rival = (weigh(model.task, [held.test], [[one]]) for one in (predicted, constant))
    return {
        "interval": interval(own, held.blocks),
        "against_constant": compare(own, rival, held.blocks),
    }


def _numbers(model: Model, predicted: Array, held: Held) -> dict[str, Any]:
    test = held.test

    def median(values: Array) -> float:
        return float(np.quantile(values, 0.5, weights=test.weight, method="inverted_cdf"))

    found = {"typical_error": median(np.abs(predicted[:, 0] - test.target))}
    if (share := coverage(model, test, predicted)) is not None:
        lower, upper = model.bounds(predicted[:, 0], INTERVAL)
        found |= {"coverage": share, "typical_width": median(upper - lower)}
    return found


def coverage(model: Model, truth: Truth, predicted: Array) -> float | None:
    """None if it had too few validation rows for an interval."""
    try:
        lower, upper = model.bounds(predicted[:, 0], INTERVAL)
    except Problem:
        return None
    return float(truth.mean((lower <= truth.target) & (truth.target <= upper)))


def with_test_scores(champion: Model, evaluation: Evaluation) -> Model:
    if champion.name not in evaluation.scores:
        return champion
    promise = Promise(
        rows=f"{evaluation.rows:,} test rows",
        scores=evaluation.scores[champion.name],
        interval=evaluation.interval,
        coverage=evaluation.coverage,
    )
    return champion.model_copy(update={"tested": promise})
