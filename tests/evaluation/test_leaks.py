"""Nothing is fitted, stopped or chosen on rows that it should not see."""

import numpy as np
import pandas as pd
import pytest

from helpers import QUICK, graded, houses, normalize, settings, trial
from tabtrial.core import store

STOPPED = {"early_stopping": {"patience": 60}}
EVERYTHING = settings(
    {
        "features": ["plain", "auto"],
        "models": {
            "network": QUICK | STOPPED | {"learning_rate": "auto", "embedding": 4, "seeds": 2},
            "xgboost": STOPPED,
            "linear": {},
            "constant": {},
        },
    },
    data={"coordinates": ["lat", "lon"], "derive": {"ratio": "area / rooms"}},
    features={"plain": {}, "auto": {"normalize": "auto"}},
    champion={"test_all": True},
)


def table(rows=400, seed=0):
    shops = np.random.default_rng(seed).integers(100, size=rows)
    return houses(rows, seed).assign(shop=[f"shop {seed} {shop}" for shop in shops])


def saved(folder, record):
    record.save(folder)
    return store.digest(folder)


def with_other_rows(frame, replaced):
    return frame.where(
        ~pd.Series(replaced), table(seed=1).assign(price=lambda f: f.price * 9), axis=0
    )


def test_changing_the_test_rows_changes_no_fitted_value_weight_or_choice(tmp_path):
    first = trial(table(), EVERYTHING)
    test = first.parts.test.rows.frame
    is_tested = table().lat.isin(test.lat) & table().lon.isin(test.lon)
    second = trial(with_other_rows(table(), is_tested), EVERYTHING)
    assert first.evaluation.scores != second.evaluation.scores
    for a, b in [
        (first.studies[0], second.studies[0]),
        (first.ranking, second.ranking),
        (first.tested, second.tested),
    ]:
        assert saved(tmp_path, a) == saved(tmp_path, b)


def test_changing_the_validation_rows_changes_no_normalizer_or_training_input(tmp_path):
    parts = ["train"] * 300 + ["validation"] * 100
    given = EVERYTHING | {"split": {"column": "part"}}
    first, second = (
        normalize(frame.assign(part=parts), given)
        for frame in (table(), with_other_rows(table(), np.arange(400) >= 300))
    )
    assert saved(tmp_path, first.sets[1].features) == saved(tmp_path, second.sets[1].features)
    assert np.array_equal(first.inputs[1][:300], second.inputs[1][:300])
    assert not np.array_equal(first.inputs[1][300:], second.inputs[1][300:])


def test_normalization_is_fitted_inside_each_fold():
    prepared = normalize(
        houses(), settings(features={"plain": {"columns": "noise"}}, split={"folds": 3})
    )
    for fold in prepared.inputs[0].reshape(3, -1):
        assert (fold[:160].mean(), fold[:160].std()) == pytest.approx((0, 1), abs=1e-5)


@pytest.mark.parametrize("labels", [None, ["a", "b"]])
def test_with_shuffled_targets_nothing_beats_the_constant_on_test_rows(labels):
    frame = graded(table(1000), labels) if labels else table(1000)
    frame["price"] = np.random.default_rng(0).permutation(frame.price)
    result = trial(pd.concat([frame, frame[:500]]), EVERYTHING | {"split": {"test": 0.4}})
    scores = {
        title: scores[result.ranking.task.metric]
        for title, scores in result.evaluation.scores.items()
    }
    assert len(scores) >= 8
    assert min(scores.values()) > 0.985 * scores["main/plain-constant"]
