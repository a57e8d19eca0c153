"""Score the finalists on the test rows, through the `predict` that users call."""

from collections.abc import Iterable
from contextlib import suppress

import pandas as pd

from tabtrial.data.table import truth_of
from tabtrial.errors import Problem
from tabtrial.model.model import Model
from tabtrial.results.ranking import Evaluation

INTERVAL = 0.9


def evaluate(finalists: Iterable[Model], champion: str, test: pd.DataFrame) -> Evaluation:
    scores, coverage = {}, None
    for model in finalists if len(test) else ():
        truth = truth_of(test[model.table.target], model.task.classes)
        answer = model.predict(test.drop(columns=model.table.target))
        predicted = answer.iloc[:, -model.task.outputs :].to_numpy(float)
        scores[model.name] = model.task.scores(truth, predicted)
        if model.name == champion and model.residuals:
            with suppress(Problem):  # Too few validation rows for an interval.
                lower, upper = model.residuals.bounds(predicted[:, 0], INTERVAL)
                coverage = float(((lower <= truth) & (truth <= upper)).mean())
    return Evaluation(rows=len(test), scores=scores, coverage=coverage)
