import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import ROOT, houses, normalize, settings
from tabtrial import Problem
from tabtrial.config.data import Data
from tabtrial.config.features import FeatureSet
from tabtrial.config.params import Champion, Params, load_params, parse_params
from tabtrial.config.split import Split
from tabtrial.config.study import Study, Tune
from tabtrial.features import normalizers
from tabtrial.models.families import setting_names
from tabtrial.models.families.network import draws, forward, optimizers
from tabtrial.models.family import EarlyStopping
from tabtrial.models.metrics import METRICS
from tabtrial.training.check import check_params
from tabtrial.training.grid import grid


def features(**plain):
    return settings(features={"plain": plain})


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (
            settings({"optimizers": {"adam": {"learnig_rate": 1}}}),
            'studies.main.optimizers.adam: unknown setting "learnig_rate". '
            'Did you mean "learning_rate"?',
        ),
        (settings({"stepz": 1}), 'studies.main: unknown setting "stepz". Did you mean "steps"?'),
        (settings({"optimizers": ["adan"]}), 'unknown optimizer "adan". Did you mean "adam"?'),
        (
            settings({"learning_rate": -1}),
            "studies.main.learning_rate: -1 is not allowed. Give a number above 0",
        ),
        (
            settings({"optimizers": {"sgd": {"beta1": 0.5}}}),
            'optimizers.sgd.beta1: sgd has no "beta1"',
        ),
        (settings({"steps": 5, "epochs": 5}), "steps and epochs both"),
        (settings({"optimizer": "sgd", "momentum": 0.9}), 'main.momentum: sgd has no "momentum"'),
        (settings({"model": "xgboost", "dropout": 0.1}), 'dropout: xgboost has no "dropout"'),
        (settings({"models": ["linear", "constant"], "seeds": 3}), "linear and constant have no"),
        (settings({"model": "linear", "vary": {"depth": [1, 2]}}), "main.vary.depth: linear has"),
        (settings({"sensitivity": {"rho": [0.5]}}), "main.sensitivity.rho: adam has no"),
        (settings({"variants": {"a": {"trees": 5}}}), "main.variants.a.trees: adam has no"),
        (settings({"steps": 5, "variants": {"a": {"epochs": 1}}}), "main.steps: every variant"),
        (settings({"hidden": [], "dropout": 0.1}), "main.dropout: adam has no"),
        (settings({"settings": {"beta_1": 0.1}}), "main.settings.beta_1: adam has no"),
        (settings({"loss": {"kind": "absolute", "delta": 2}}), "main.loss.delta: absolute has no"),
        (settings({"initializer": {"kind": "he_normal", "limit": 2}}), "initializer.limit: he_n"),
        (settings({"output": "softmax"}), "main.output: it has no effect in regression"),
        (settings({"model": "nonesuch.Model"}), 'main.model: "nonesuch.Model" needs the package'),
        (settings({"model": "sklearn.svm.SVRR"}), 'sklearn.svm has no "SVRR". Did you mean "SVR"'),
        (settings({"model": "sklearn.svm.SVC"}), "main.model: sklearn.svm.SVC is for classif"),
        (
            settings({"model": "sklearn.svm.SVR", "settings": {"c": 1}}),
            'settings.c: sklearn.svm.SVR has no "c"',
        ),
        (
            settings({"model": "sklearn.svm.SVR", "learning_rate": 1}),
            'main.learning_rate: sklearn.svm.SVR has no "learning_rate"',
        ),
        (
            settings({"model": "lightgbm.LGBMRegressor", "settings": {"n_estimator": 1}}),
            '"n_estimators"?',
        ),
        (settings({"optimizer": "keras.optimizers.Adamax", "settings": {"beta1": 1}}), '"beta_1"?'),
        (settings({"model": "lightgbm.LGBMRegressor", "settings": {"trees": 1}}), 'has no "trees"'),
        (settings({"model": "sklearn.svm.SVR", "seeds": 2}), "main.seeds: sklearn.svm.SVR has no"),
        (settings({"model": "sklearn.cluster.KMeans"}), "is for another task"),
        (settings({"optimizer": "keras.layers.Dense"}), "is not an optimizer"),
        (settings(studies={2024: {"features": "plain"}}), 'Write it in quotes: "2024"'),
        (settings({"variants": {64: {}, "deep": {}}}), "main.variants.64: DVC needs"),
        (settings(data={"source": "https://ada:a/b c@example.org/t.csv"}), "~/.netrc"),
        (settings(champion={"threshold": 0.3}), "champion.threshold: it is for two classes"),
        (settings({"steps": True}), "studies.main.steps: True is not allowed"),
        (settings({"features": "plane"}), 'unknown feature set "plane". Did you mean "plain"?'),
        (settings({"vary": {"dropout": [0.1, 2]}}), "studies.main.vary.dropout: 2 is not allowed"),
        (
            settings({"sensitivity": {"hiden": [1]}}),
            'studies.main.sensitivity: unknown setting "hiden"',
        ),
        (settings({"tune": {"budget": 10**6, "settings": {"seed": [1]}}}), "limit of 2,000"),
        (settings({"hidden": [10**4] * 2}), "studies.main.hidden: 100,"),
        (
            settings({"loss": "cross_entropy"}),
            "studies.main.loss: cross_entropy is not for regression",
        ),
        (settings(studies={"$(id)": {"features": "plain"}}), "cannot name a study"),
        (settings(split={"test": 1.5}), "split.test: 1.5 is not allowed"),
        (settings(split={"test": 299}), "split.test: 299 leaves too few"),
        (settings(data={"metric": "auc"}), "data.metric: auc is not for regression"),
        (settings(data={"metric": "accuracy"}), "needs data.tolerance"),
        (
            settings(data={"target": "prise"}),
            'data.target: unknown column "prise". Did you mean "price"?',
        ),
        (settings(data={"derive": {"x": "price / area"}}), 'data.derive.x: "price" is the target'),
        (settings(data={"derive": {"x": "area * town"}}), 'data.derive.x: "town" is a category'),
        (settings(data={"derive": {"x": "__import__('os')"}}), "data.derive.x: cannot read"),
        (settings(data={"normalize_target": {"threshold": 1}}), "cannot be undone"),
        (settings(data={"coordinates": ["area", "lon"]}), "does not hold degrees"),
        (features(columns=["area", "price"]), 'features.plain.columns: "price" is the target'),
        (features(overrides={"aera": "log"}), 'features.plain.overrides: unknown column "aera"'),
        (
            features(overrides={"lon": "log"}),
            'features.plain: column "lon": log needs values above -1',
        ),
        (features(normalize={"clip": [5, 0]}), "is backwards"),
        (features(normalize="clip"), "like this: clip: [0, 5000]"),
    ],
)
def test_a_bad_setting_is_named_in_one_line_before_any_training(wrong, message):
    with pytest.raises(Problem) as raised:
        normalize(houses(), wrong)
    assert str(raised.value).startswith("params.yaml: ")
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_scientific_notation_is_a_number(tmp_path):
    text = (ROOT / "params.yaml").read_text().replace("learning_rate: auto", "learning_rate: 1e-3")
    (tmp_path / "params.yaml").write_text(text)
    [variant, *_] = grid("compare", load_params(tmp_path / "params.yaml").studies["compare"])
    assert variant.recipe.rate == 0.001


def test_a_grid_crosses_everything_and_repeats_no_baseline():
    study = {"optimizers": ["sgd", "adam"], "models": ["linear"], "vary": {"hidden": [[4], [4, 4]]}}
    assert [
        variant.name for variant in grid("main", parse_params(settings(study)).studies["main"])
    ] == [
        "plain-sgd hidden=4",
        "plain-sgd hidden=4x4",
        "plain-adam hidden=4",
        "plain-adam hidden=4x4",
        "plain-linear",
    ]


anything = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["auto", "adam", "log", ""]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from([*setting_names(), "kind", "adam", "clip", "settings", 1]),
            inner,
            max_size=2,
        )
    ),
    max_leaves=5,
)


@given(st.sampled_from([*Study.model_fields, *setting_names()]), anything)
def test_any_value_of_any_study_setting_is_taken_or_explained(key, value):
    try:
        outcome = check_params(parse_params(settings({key: value}))) is None
    except Problem as problem:
        outcome = str(problem).startswith("params.yaml: studies.main")
    assert outcome


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "studies:\n  a: &s {features: x}\n  b: *s\n",
            r"studies\.b: .* the alias \*s would change",
        ),
        ("a: &s {x: {y: 1}}\nb:\n  <<: *s\n", r"b: .* the alias \*s"),
        ("a: " + "[" * 600 + "]" * 600, "line 1: it is nested more than"),
        (
            "a0: &a0 [1]\n"
            + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)),
            "a1: ",
        ),
    ],
    ids=["alias", "merge", "deep", "aliases of aliases"],
)
def test_yaml_that_dvc_would_mishandle_is_refused(text, message, tmp_path):
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(Problem, match=message):
        load_params(tmp_path / "params.yaml")


def test_a_setting_that_some_variant_uses_is_taken():
    tuned = {"settings": {"optimizer": ["sgd", "momentum"], "momentum": {"low": 0.1, "high": 0.9}}}
    for study in ({"optimizers": ["sgd", "momentum"], "momentum": 0.5}, {"tune": tuned}):
        assert normalize(houses(), settings(study)).sets


def test_the_reference_describes_every_setting():
    reference = (ROOT / "docs/parameters.md").read_text()
    kinds = [Data, Split, FeatureSet, Params, Champion, Study, Tune]
    kinds += [draws.Initializer, draws.Schedule, EarlyStopping]
    names = [name for kind in kinds for name in kind.model_fields if name != "shared"]
    names += [*setting_names(), *METRICS, *normalizers.NORMALIZERS, *optimizers.OPTIMIZERS]
    names += [*forward.ACTIVATIONS, *draws.INITIALIZERS]
    assert [name for name in names if f"`{name}" not in reference] == []
