"""Costs and thresholds."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

from helpers import graded, houses, settings, trial
from tabtrial.auto.decide import decide
from tabtrial.data.fetch import read_frames
from tabtrial.evaluation import tables

LINEAR = {"model": "linear"}


def events(rows=4000, labels=("fine", "stroke")):
    random = np.random.default_rng(0)
    x = random.normal(size=rows)
    return pd.DataFrame(
        {"x": x, "price": np.take(labels, random.random(rows) < expit(1.2 * x - 3.5))}
    )


@pytest.mark.parametrize("labels", [("fine", "stroke"), ("ok", "fraud")])
def test_a_cost_of_twenty_cuts_at_one_in_twenty_one_and_a_threshold_overrules(labels):
    result = trial(events(labels=labels), settings(LINEAR, champion={"costs": {labels[1]: 20}}))
    test = result.parts.test.rows.frame
    answer, is_event = result.tested.predict(test), test.price == labels[1]
    chance, flagged = answer[f"probability_{labels[1]}"], answer.prediction == labels[1]
    assert flagged.equals(chance > 1 / 21)
    assert (result.tested.predict(test, threshold=0.2).prediction == labels[1]).equals(
        chance >= 0.2
    )
    found = tables.metrics(result.ranking, result.evaluation)["champion"]
    assert [found[f"test_{name}"] for name in ("precision", "recall", "cost")] == pytest.approx(
        [
            metrics.precision_score(is_event, flagged),
            metrics.recall_score(is_event, flagged),
            (20 * (is_event & ~flagged) + (flagged & ~is_event)).mean(),
        ]
    )


def test_with_many_classes_the_prediction_is_the_cheapest():
    frame = graded(houses(), ["a", "b", "c"])
    answer = trial(frame, settings(LINEAR, champion={"costs": {"b": 5}})).champion.predict(frame)
    at_stake = answer.iloc[:, 1:].to_numpy() * [1, 5, 1]
    expected_costs = at_stake.sum(axis=1, keepdims=True) - at_stake
    assert list(answer.prediction) == list(np.take(["a", "b", "c"], expected_costs.argmin(axis=1)))


@pytest.mark.parametrize("metric", ["log_loss", "f1"])
def test_a_threshold_is_fitted_on_validation_rows_and_saved(metric):
    given = settings(LINEAR, {"metric": metric}, champion={"threshold": "f1"}, split={"folds": 5})
    result = trial(events(), given)
    assert 0.05 < result.champion.task.threshold < 0.4
    assert result.evaluation.scores["main/plain-linear"]["f1"] > 0.15
    assert result.ranking.champion.scores["f1"] > 0.2


@pytest.mark.parametrize(
    ("rows", "options", "rule"),
    [
        (4000, {}, {"threshold": "f1"}),
        (400, {}, {}),
        (4000, {"metric": "accuracy"}, {}),
        (4000, {"costs": ["stroke=20"]}, {"costs": {"stroke": 20}}),
    ],
)
def test_init_writes_a_rule_for_a_rare_event(rows, options, rule):
    options = options | {"source": "", "target": "price"}
    assert decide(options, lambda data: read_frames(data, events(rows))).champion == rule
