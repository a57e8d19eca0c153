import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from helpers import settings, training_rows, trial
from tabtrial.features.transformers.arithmetic import ArithmeticFeatures
from tabtrial.features.view import View


def fitted(frame, most):
    return ArithmeticFeatures.fit(training_rows(frame, np.zeros(len(frame)), arithmetic=most))


def test_each_input_is_in_the_order_of_the_formula_that_names_it(rng):
    frame = pd.DataFrame(rng.lognormal(9, 2, (200, 4)), columns=list("abcd"))
    [one] = fitted(frame, 10)
    assert len(one.feature_names) == 10
    for (name, _), values in zip(one.feature_names, one.transform(View(frame)), strict=True):
        assert spearmanr(values, frame.eval(name)).statistic > 0.9999


def test_a_gap_or_a_division_by_zero_gives_the_median(rng):
    frame = pd.DataFrame(rng.random((51, 2)), columns=["a", "b"])
    [one] = fitted(frame, 60)
    product, ratio, difference = one.transform(View(pd.DataFrame({"a": [np.nan, 1], "b": 0.0})))
    assert [product[0], *ratio, difference[0]] == [0] * 4
    assert product[1] < 0 < difference[1]


def test_it_needs_two_columns_of_more_than_two_values(rng):
    frame = pd.DataFrame({"a": rng.random(50), "flag": rng.integers(2, size=50).astype(float)})
    assert fitted(frame, 60) == []


def test_it_lets_trees_follow_a_difference(rng):
    frame = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
    frame["price"] = np.sign(frame.a - frame.b)
    features = {"plain": {}, "more": {"arithmetic": 9}}
    study = {"model": "xgboost", "features": list(features)}
    variants = trial(frame, settings(study, features=features)).variants
    assert variants["more-xgboost"].score < 0.6 * variants["plain-xgboost"].score
