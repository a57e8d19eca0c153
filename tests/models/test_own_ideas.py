"""Users' own optimizers and models, from plugins.py."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML
from sklearn.ensemble import ExtraTreesRegressor

import tabtrial
from helpers import QUICK, ROOT, data_of, fit_once, graded, houses, settings, trial
from tabtrial import Problem
from tabtrial.models.families.keras_model.predictor import unknown_classes
from tabtrial.models.fold_data import FitSpec
from tabtrial.report.findings import findings

PAGE = (ROOT / "docs/your-own-ideas.md").read_text()
OWN = """
import keras, numpy as np, pandas as pd, tabtrial
from pathlib import Path
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

Path("imported").touch()

plain = (lambda w, now: (), lambda w, g, state, now: (w - now.rate * g, state))
frozen = tabtrial.Optimizer(lambda w, now: w, plain[1], evaluate=lambda w, first, now: first)
broken = (plain[0], lambda w, g, state, now: (w - now.rat * g, state))

class Shrunk:
    def fit(self, x, y):
        self.slopes = np.linalg.lstsq(x, y)[0]
    def predict(self, x):
        return x @ self.slopes

def gadget():
    return make_pipeline(FunctionTransformer(pd.DataFrame), Ridge())

class Double(keras.Layer):
    def call(self, x):
        return 2 * x

def custom(inputs, outputs):
    return keras.Sequential([keras.Input((inputs,)), Double(), keras.layers.Dense(outputs)])

def wide(inputs, outputs, width=4, most=None):
    limit = most and keras.constraints.MaxNorm(most)
    last = keras.layers.Dense(outputs, kernel_constraint=limit)
    return keras.Sequential([keras.Input((inputs,)), keras.layers.Dense(width, "tanh"), last])

def annotated(inputs: int, outputs: int) -> late.Model:
    import keras as late
    return late.Sequential([late.Input((inputs,)), late.layers.Dense(outputs)])

class Annotated(Ridge):
    def __init__(self, alpha: late.Number = 1.0):
        super().__init__(alpha)

def squashed(inputs, outputs):
    return keras.Sequential([keras.Input((inputs,)), keras.layers.Dense(outputs, "sigmoid")])
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plugins.py").write_text(OWN)


def test_the_manual_s_example_runs_as_written(tmp_path):
    (tmp_path / "plugins.py").write_text(re.search(r"```python\n(.*?)```", PAGE, re.S)[1])
    studies = YAML(typ="safe").load(re.search(r"```yaml\n(.*?)```", PAGE, re.S)[1])
    given = settings(features={"zscore": {}}, champion={"test_all": True}, **studies)
    result = trial(houses(), given)
    assert len(result.variants) == 6
    assert len(result.variants["mine"].search) >= 10
    scores = {title: one["rmse"] for title, one in result.evaluation.scores.items()}
    assert max(scores.values()) < 0.5 * houses().price.std(), scores
    assert "plugins.layerwise" in " ".join(
        findings(result.ranking, result.evaluation, result.shipment)
    )

    for number, model in enumerate(result.finalists):
        model.save(str(number))
    (tmp_path / "plugins.py").unlink()  # None of them needs it to predict.
    for number, model in enumerate(result.finalists):
        found = tabtrial.load(str(number)).predict(houses())
        pd.testing.assert_frame_equal(found, model.predict(houses()))


def test_a_bare_pair_is_an_optimizer_and_may_name_other_weights_to_keep():
    data = data_of(houses())
    own, built_in, frozen = (
        fit_once(data, optimizer=name) for name in ("plugins.plain", "sgd", "plugins.frozen")
    )
    np.testing.assert_allclose(own.predicted, built_in.predicted, rtol=1e-4)
    untrained = fit_once(data, 1e-30, optimizer="sgd")
    np.testing.assert_allclose(frozen.predicted, untrained.predicted, rtol=1e-5)


def test_an_estimator_gives_what_it_gives_by_itself():
    data = data_of(houses(), data={"normalize_target": "none"})
    peer = ExtraTreesRegressor(5, random_state=FitSpec(None, 0, 0).state)
    peer.fit(data.x[data.train[0]], data.y[data.train[0]])
    ours = fit_once(
        data, None, model="sklearn.ensemble.ExtraTreesRegressor", settings={"n_estimators": 5}
    )
    np.testing.assert_allclose(ours.predicted[:, 0], peer.predict(data.x[data.validation[0]]))


def test_an_estimator_s_rate_is_searched_and_its_arguments_are_varied():
    study = {"model": "lightgbm.LGBMRegressor", "learning_rate": "auto"}
    variants = trial(
        houses(), settings(study | {"vary": {"settings.n_estimators": [3, 30]}})
    ).variants
    short, long = variants.values()
    assert long.name == "plain-lightgbm.LGBMRegressor settings.n_estimators=30"
    assert short.rate > 2 * long.rate


@pytest.mark.parametrize(
    ("study", "code"),
    [
        ({"model": "plugins.Shrunk"}, "plugins.Shrunk"),
        ({"model": "plugins.gadget"}, "pandas.DataFrame"),
        ({"model": "plugins.custom", "learning_rate": 0.02, "steps": 20}, "plugins.custom"),
    ],
)
def test_code_beyond_well_known_libraries_is_named_and_runs_only_on_trust(study, code, tmp_path):
    champion = trial(houses(), settings(study)).champion
    champion.save("model")
    (tmp_path / "imported").unlink(missing_ok=True)
    (tmp_path / "plugins.py").write_text(f"{OWN}# Not yet imported.")
    with pytest.raises(Problem, match=f"pass --trust {code} "):
        tabtrial.load("model", trust=["plugins.other"])
    assert not (tmp_path / "imported").exists()
    found = tabtrial.load("model", trust=[code]).predict(houses())
    pd.testing.assert_frame_equal(found, champion.predict(houses()))


@pytest.mark.parametrize(
    "layer",
    [
        {"module": "keras.layers", "class_name": "Lambda"},
        {"module": "keras.utils", "class_name": "get_file"},
        {"module": "builtins", "class_name": "function", "config": "print"},
    ],
)
def test_a_keras_description_that_names_code_needs_trust(layer):
    config = {"module": "keras", "class_name": "Sequential", "config": {"layers": [layer]}}
    assert unknown_classes(json.loads(json.dumps(config))) == {
        "{module}.{class_name}".format(**layer)
    }


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (
            QUICK | {"optimizer": "plugins.broken"},
            r"plugins.broken failed \(plugins.py, line 12\): Attr",
        ),
        (
            {"optimizer": "plugins.plane"},
            'main.optimizer: plugins has no "plane". Did you mean "plain"',
        ),
        ({"optimizer": "plugins.plain", "settings": {"beta": 1}}, "It takes none"),
        ({"model": "plugins.custom", "hidden": [3]}, 'main.hidden: .* has no "hidden"'),
        ({"model": "plugins.squashed", "learning_rate": 0.1}, "with no activation"),
    ],
)
def test_a_fault_in_a_plugin_is_one_line(study, message):
    with pytest.raises(Problem, match=message) as raised:
        trial(graded(houses(), ["a", "b"]), settings(study))
    assert "\n" not in str(raised.value)


def test_muon_with_one_hidden_layer_is_adamw_and_no_rival():
    result = trial(houses(), settings(QUICK | {"optimizers": ["adamw", "muon"]}))
    assert list(result.variants) == ["plain-adamw"]
    assert "muon is exactly adamw" in " ".join(
        findings(result.ranking, result.evaluation, result.shipment)
    )
    [alone] = trial(houses(), settings(QUICK | {"optimizer": "muon"})).variants.values()
    assert (alone.name, alone.score) == (
        "plain-muon as adamw",
        result.variants["plain-adamw"].score,
    )


def test_a_model_whose_code_has_changed_is_refused(tmp_path):
    (tmp_path / "plugins.py").write_text(
        f"import beside\n{OWN}".replace("x @ self", "beside.BY * x @ self")
    )
    (tmp_path / "beside.py").write_text("BY = 1")
    trial(houses(), settings({"model": "plugins.Shrunk"})).champion.save("model")
    tabtrial.load("model", trust=True)
    (tmp_path / "beside.py").write_text("BY = 0.5")
    with pytest.raises(Problem, match=r"plugins\.Shrunk no longer does what it did"):
        tabtrial.load("model", trust=True)


def test_a_keras_model_keeps_its_constraints_and_is_no_rival_of_another_architecture():
    study = {
        "model": "plugins.wide",
        "learning_rate": 0.05,
        "steps": 40,
        "settings": {"most": 0.01},
    }
    rivals = {"variants": {"a": {"optimizer": "muon"}, "b": {"settings": {"width": 2}}}}
    result = trial(houses(), settings(study | rivals))
    [member] = result.variants["a"].members
    assert np.linalg.norm(member.predictor.weights[2]) == pytest.approx(0.01, rel=0.01)
    assert result.variants["a"].method == "adamw"
    assert "Optimizer:" not in " ".join(
        findings(result.ranking, result.evaluation, result.shipment)
    )


def test_arguments_keep_their_own_meaning_and_settings_go_to_those_that_take_them():
    frame = graded(houses(), [1, 2, 3])
    study = {
        "models": {
            "sklearn.tree.DecisionTreeClassifier": {
                "settings": {"class_weight": {2: 1e4}, "max_depth": 1}
            },
            "network": {"steps": 20},
        },
        "learning_rate": 0.01,
        "vary": {"settings.max_features": [None, 1, 1.0]},
    }
    result = trial(frame, settings(study, {"task": "classification"}))
    *trees, network = result.variants.values()
    assert [tree.changes for tree in trees] == [
        {"settings.max_features": v} for v in ("none", "1", "1.0")
    ]
    assert (trees[0].predicted.argmax(axis=1) == 1).mean() > 0.5
    assert (trees[0].rate, network.rate) == (None, 0.01)


@pytest.mark.parametrize("name", ["annotated", "Annotated"])
def test_annotations_may_name_what_is_imported_late(name):
    study = {"model": f"plugins.{name}"} | ({"learning_rate": 0.02} if name.islower() else {})
    assert trial(houses(), settings(study)).ranking.champion.score < 0.5 * houses().price.std()
