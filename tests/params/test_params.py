import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import ROOT, houses, normalize, settings
from tabtrial import Problem
from tabtrial.params.project import load_params, parse_params
from tabtrial.params.recipe import Choices
from tabtrial.params.study import Study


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
        (settings({"optimizers": {"sgd": {"beta1": 0.5}}}), 'optimizers.sgd: sgd has no "beta1"'),
        (settings({"steps": 5, "epochs": 5}), "steps and epochs both"),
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
def test_a_BadSetting_is_named_in_one_line_before_any_training(wrong, message):
    with pytest.raises(Problem) as raised:
        normalize(houses(), wrong)
    assert str(raised.value).startswith("params.yaml: ")
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_scientific_notation_is_a_number(tmp_path):
    text = (ROOT / "params.yaml").read_text().replace("learning_rate: auto", "learning_rate: 1e-3")
    (tmp_path / "params.yaml").write_text(text)
    [variant, *_] = load_params(tmp_path / "params.yaml").studies["compare"].grid("compare")
    assert variant.recipe.rate == 0.001


def test_a_grid_crosses_everything_and_repeats_no_baseline():
    study = {"optimizers": ["sgd", "adam"], "models": ["linear"], "vary": {"hidden": [[4], [4, 4]]}}
    assert [
        variant.name for variant in parse_params(settings(study)).studies["main"].grid("main")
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
            st.sampled_from([*Choices.model_fields, "kind", "adam", "clip", "settings", 1]),
            inner,
            max_size=2,
        )
    ),
    max_leaves=5,
)


@given(st.sampled_from(list(Study.model_fields)), anything)
def test_any_value_of_any_study_setting_is_taken_or_explained(key, value):
    try:
        outcome = parse_params(settings({key: value})).studies["main"].grid("main")
    except Problem as problem:
        outcome = str(problem).startswith("params.yaml: studies.main")
    assert outcome


def test_the_reference_describes_every_setting():
    from tabtrial.params import data, features, project, recipe, study

    reference = (ROOT / "docs/parameters.md").read_text()
    kinds = [data.Data, data.Split, features.FeatureSet, project.Params, project.Champion]
    kinds += [Study, study.Tune, recipe.Initializer, recipe.Schedule, recipe.EarlyStopping]
    names = [name for kind in kinds for name in kind.model_fields]
    names += [*features.NORMALIZERS, *recipe.OPTIMIZERS, *recipe.ACTIVATIONS, *recipe.INITIALIZERS]
    assert [name for name in names if f"`{name}" not in reference] == []
