"""One set of rules for every family."""

import numpy as np
import pandas as pd
import pytest

import tabtrial
from helpers import QUICK, graded, houses, settings, trial
from tabtrial.core import store
from tabtrial.models.families import all_families, family_of

PLUGINS = """
import keras

def small(inputs, outputs):
    hidden = [keras.layers.Dense(8, "relu"), keras.layers.Dropout(0.05)]
    return keras.Sequential([keras.Input((inputs,)), *hidden, keras.layers.Dense(outputs)])
"""
FOREST = {"settings": {"n_estimators": 10, "min_samples_leaf": 3}}
MODELS = {  # `{}` stands for Regressor or Classifier.
    "constant": {},
    "linear": {},
    "xgboost": {"trees": 30, "depth": 3},
    "kernel": {},
    "network": QUICK | {"gates": True},
    "plugins.small": {"steps": 300, "batch_size": 16, "learning_rate": 0.02},
    "sklearn.ensemble.RandomForest{}": FOREST,
    "lightgbm.LGBM{}": {"settings": {"n_estimators": 40, "min_child_samples": 5}},
    "catboost.CatBoost{}": {"settings": {"iterations": 30, "depth": 3}, "learning_rate": 0.3},
}
NEW = houses(300, seed=5)


@pytest.fixture(params=MODELS)
def model(request):
    return request.param


@pytest.fixture(autouse=True)
def plugins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plugins.py").write_text(PLUGINS)


def champion(model, frame, **sections):
    name = model.format("Regressor" if frame.price.dtype == float else "Classifier")
    return trial(frame, settings({"model": name, **MODELS[model]}, **sections)).champion


@pytest.mark.parametrize("labels", [None, ["a", "b"], ["a", "b", "c"]])
def test_it_learns_reloads_and_predicts_a_row_alone_as_in_a_batch(model, labels):
    frame, new = (graded(rows, labels) if labels else rows for rows in (houses(), NEW))
    champion(model, frame).save("saved")
    loaded = tabtrial.load("saved")
    answer = loaded.predict(new)
    if labels:
        has_skill = (answer.prediction == new.price).mean() > 1 / len(labels) + 0.25
    else:
        has_skill = (answer.prediction - new.price).std() < 0.5 * new.price.std()
    assert has_skill == (model != "constant")
    pd.testing.assert_frame_equal(loaded.predict(new[7:8]), answer[7:8], rtol=1e-5)


def test_it_repeats_itself(model, tmp_path):
    first, second = (champion(model, houses()) for _ in range(2))
    pd.testing.assert_frame_equal(first.predict(NEW), second.predict(NEW), check_exact=True)
    first.save("first")
    second.save("second")
    if "catboost" not in model:  # It writes the time of day into its models.
        assert store.digest(tmp_path / "first") == store.digest(tmp_path / "second")


def test_it_honours_weights(model):
    """Nothing tells the light rows from the heavy ones, and they cost 300 more."""
    heavy = np.arange(600) % 2 == 0
    frame = houses(600).assign(trust=np.where(heavy, 1, 0.001))
    frame["price"] += 300 * ~heavy
    predicted = champion(model, frame, data={"weight": "trust"}).predict(NEW).prediction
    assert abs(np.median(predicted - NEW.price)) < 40


def test_no_family_is_missing_here():
    assert {family_of(name.format("Regressor")) for name in MODELS} == set(all_families())
