"""`data.monotone` holds for the whole model, and constraints reach the inputs that they name."""

import numpy as np
import pandas as pd
import pytest

import tabtrial
from helpers import QUICK, settings, trial
from tabtrial import Problem
from tabtrial.evaluation.ship import require_monotone

TREES = {"depth": 4, "trees": 40}


def homes(rows=1600):
    """The price truly falls with the area in places, so an unconstrained model would show it."""
    random = np.random.default_rng(0)
    area = random.lognormal(4, 0.7, rows)
    frame = pd.DataFrame(
        {
            "town": random.choice(["Ash", "Elm"], rows),
            "age": random.uniform(0, 50, rows),
            "area": area,
            "garden": area * random.lognormal(0, 0.2, rows),
            "lat": random.uniform(40, 41, rows),
            "lon": random.uniform(3, 4, rows),
        }
    )
    wiggles = 20 * np.sin(area / 9) + 10 * np.cos(frame.age) + 30 * frame.area / frame.garden
    frame["price"] = area - frame.age + wiggles + 9 * (frame.town == "Ash") + 100
    frame.loc[::20, "area"] = np.nan
    return frame


def steps(model, column, output="prediction"):
    grid = np.r_[-1e9, -5, np.linspace(0, 400, 150), 1e9]
    rows = homes(30).loc[np.repeat(range(30), len(grid))].assign(**{column: np.tile(grid, 30)})
    return np.diff(model.predict(rows)[output].to_numpy().reshape(30, -1))


@pytest.mark.filterwarnings("ignore::tabtrial.UnlikeTraining")
@pytest.mark.parametrize("classes", [False, True])
def test_it_holds_through_normalizers_ratios_derived_columns_the_blend_and_a_refit(classes):
    frame = homes()
    frame = frame.assign(price=np.where(frame.price > 130, "yes", "no")) if classes else frame
    models = {
        "network": QUICK | {"steps": 1000},
        "xgboost": TREES,
        "lightgbm.LGBM" + ("Classifier" if classes else "Regressor"): {
            "settings": {"n_estimators": 30}
        },
    }
    data = {
        "monotone": {"area": "increasing", "AGE": "decreasing"},
        "coordinates": ["lat", "lon"],
        "derive": {"wave": "sin(area / 9)"},
    } | ({} if classes else {"normalize_target": [{"multiply": -1}, "zscore"]})
    features = {"plain": {"normalize": "auto", "overrides": {"age": {"multiply": -2}}}}
    given = settings(
        {"models": models}, data, features=features, champion={"refit": True, "test_all": True}
    )
    result = trial(frame, given)
    output = "probability_yes" if classes else "prediction"
    rising, falling = (steps(result.champion, name, output) for name in ("area", "age"))
    assert rising.min() > -1e-9
    assert falling.max() < 1e-9
    assert min(rising.sum(axis=1).mean(), -falling.sum(axis=1).mean()) > (0.1 if classes else 25)
    assert "never falls with area" in result.ranking.notes[-1]

    network = next(model for model in result.finalists if "adam" in model.name)
    pretender = network.model_copy(update={"roles": result.champion.roles})
    with pytest.raises(Problem, match="is not monotone in"):
        require_monotone(pretender, result.parts.dev.rows.frame)


def test_init_writes_studies_that_can_keep_to_it():
    result = tabtrial.fit(homes(300), "price", monotone="area=increasing", effort="quick")
    assert "trees" in result.model.name


@pytest.mark.parametrize(
    ("study", "monotone", "message"),
    [
        (QUICK, {"area": "increasing"}, "no variant can keep to it"),
        ({"model": "xgboost"}, {"town": "increasing"}, '"town" is not a feature of numbers'),
        ({"model": "xgboost"}, {"area": "up"}, "Choose from: increasing, decreasing"),
    ],
)
def test_what_cannot_hold_is_refused(study, monotone, message):
    with pytest.raises(Problem, match=message):
        trial(homes(300), settings(study, {"monotone": monotone}))


@pytest.mark.filterwarnings("ignore::tabtrial.UnlikeTraining")
@pytest.mark.parametrize(
    ("model", "parameter", "by_place"),
    [
        ("xgboost.XGBRegressor", "monotone_constraints", "(0,0,1,0,0,0)"),
        ("lightgbm.LGBMRegressor", "monotone_constraints", [0, 0, 1, 0, 0, 0]),
        ("catboost.CatBoostRegressor", "monotone_constraints", "2:1"),
        ("sklearn.ensemble.RandomForestRegressor", "monotonic_cst", [0, 0, 1, 0, 0, 0]),
    ],
)
def test_an_estimator_s_own_constraints_go_by_name_and_not_by_place(model, parameter, by_place):
    def champion(constraints):
        study = {"model": model, "settings": {parameter: constraints, "n_estimators": 20}}
        return trial(homes(400), settings(study)).champion

    assert steps(champion({"area": 1}), "area").min() > -1e-9
    with pytest.raises(Problem, match=r"goes by place, and its 8 inputs are age, area, garden"):
        champion(by_place)
    with pytest.raises(Problem, match='Did you mean "area"'):
        champion({"areas": 1})


def test_an_estimator_can_ask_for_the_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plugins.py").write_text("""
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

class Told(Ridge):
    def fit(self, x, y, feature_names):
        assert feature_names[:2] == ["age", "area"] and len(feature_names) == x.shape[1]
        return super().fit(x, y)

def by_age():
    return make_pipeline(make_column_transformer(("passthrough", ["age", "town=ash"])), Ridge())
""")
    result = trial(homes(400), settings({"models": ["plugins.Told", "plugins.by_age"]}))
    next(model for model in result.finalists if "by_age" in model.name).save("saved")
    model = tabtrial.load("saved")
    assert np.abs(steps(model, "area")).max() < 1e-9 < np.abs(steps(model, "age")).max()
