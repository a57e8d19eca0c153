"""Wild rows, unlike rows, forks, and what a model gives away."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tabtrial
from helpers import QUICK, graded, houses, settings, trial
from projects import command
from tabtrial import UnlikeTraining
from tabtrial.features.view import positions
from tabtrial.serving.profile import reference_rows

NEW = houses(500, seed=5).drop(columns="price")
BOTH = {"models": {"network": QUICK, "linear": {}}}
wild = st.none() | st.floats(allow_infinity=False) | st.sampled_from([1e3, 1e38, -1e300])

pytestmark = pytest.mark.filterwarnings("ignore::tabtrial.UnlikeTraining")


@pytest.fixture(scope="module")
def model():
    frame = houses().assign(price=lambda f: np.exp(f.price / 100), same=5.0, country="UK")
    study = BOTH | {"vary": {"normalize_target": ["zscore", "auto"]}}
    return trial(frame, settings(study, data={"coordinates": ["lat", "lon"]})).champion


def usual(rows=NEW):
    return rows.assign(same=5.0, country="UK")


@given(area=wild, rooms=wild, lat=wild, year=st.integers(1, 9999))
def test_no_row_leaves_the_widened_range_or_goes_negative(model, area, rooms, lat, year):
    row = usual().iloc[1].to_dict() | {"area": area, "rooms": rooms, "lat": lat}
    answer = model.predict(row | {"sold": f"{year:04}-12-31"}, 0.9).to_numpy()
    assert ((answer >= 0) & (answer <= 2 * np.exp(houses().price / 100).max())).all()


def test_wild_rows_keep_probabilities_that_sum_to_one():
    champion = trial(graded(houses(), ["a", "b", "c"]), settings(BOTH)).champion
    answer = champion.predict(NEW.assign(area=1e300, noise=-1e300))
    np.testing.assert_allclose(answer.iloc[:, 1:].sum(axis=1), 1)


def test_a_model_of_format_1_is_bounded_too():
    folder = Path(__file__).with_name("format-1")
    rows = pd.read_csv(folder / "rows.csv")
    with pytest.warns(UnlikeTraining, match="met the model's bound"):
        found = tabtrial.load(folder).predict(rows.assign(area=1e9, rooms=1e9, noise=-1e9))
    assert found.prediction.abs().max() < 4 * rows.prediction.max()


def test_a_column_that_was_constant_has_no_effect(model):
    other = NEW.assign(same=[900.0, None] * 250, country="FR")
    pd.testing.assert_frame_equal(model.predict(other), model.predict(usual()))


def test_a_target_s_offset_costs_no_accuracy():
    study = QUICK | {"learning_rate": "auto", "early_stopping": {"patience": 50}}
    small, big = (
        trial(houses().assign(price=lambda f, by=offset: f.price + by), settings(study)).evaluation
        for offset in (0, 1e12)
    )
    assert big.scores["main/plain-adam"]["rmse"] == pytest.approx(
        small.scores["main/plain-adam"]["rmse"], rel=0.02
    )


def test_intervals_follow_a_skewed_target():
    random = np.random.default_rng(0)
    x = random.uniform(1, 10, 6000)
    frame = pd.DataFrame({"x": x, "price": x * random.exponential(size=6000) ** 1.5})
    champion = trial(frame[:2000], settings({"model": "linear"}, split={"folds": 5})).champion
    answer, truth = champion.predict(frame[2000:], 0.9), frame.price[2000:]
    above, below = answer.upper - answer.prediction, answer.prediction - answer.lower
    assert (above / below).median() > 1.5
    for part in (x[2000:] < 4, x[2000:] > 7):
        assert truth.between(answer.lower, answer.upper)[part].mean() == pytest.approx(
            0.9, abs=0.04
        )


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"area": NEW.area * 10.76}, ['"area" is outside']),
        ({"lat": NEW.lon, "lon": NEW.lat}, ['"lat" is outside', '"lon" is outside']),
        ({"town": "Oak"}, ['"town" is a label that it never learned in 100%']),
        ({"rooms": NEW.rooms.where(NEW.index % 3 > 0)}, ['"rooms" is empty in 33%']),
    ],
)
def test_columns_that_are_unlike_training_s_are_named(model, change, named):
    with pytest.warns(UnlikeTraining) as heard:
        model.predict(usual().assign(**change))
    said = str(heard[0].message)
    assert (all(text in said for text in named), said.count('" is')) == (True, len(named))


def test_ordinary_rows_stay_quiet_alone_and_together_and_later_in_time(model):
    frame = houses(1000).sort_values("sold")
    in_time = trial(frame[:800], settings({"model": "linear"}, split={"time": "sold"})).champion
    with warnings.catch_warnings(action="error"):
        in_time.predict(frame[800:])
        model.predict(usual(houses(5000, seed=3)))
        for start in range(60):
            model.predict(usual()[start : start + 1])


def test_a_process_may_fork_after_predicting(champion_folder, tmp_path):
    houses(5000).to_parquet(tmp_path / "rows.parquet")
    script = f"""if True:
        import multiprocessing, pandas, tabtrial
        model, rows = tabtrial.load({str(champion_folder)!r}), pandas.read_parquet("rows.parquet")
        def predict(_):
            return model.predict(rows)
        first = predict(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            inherited = pool.map_async(predict, range(2)).get(60)
            sent = pool.map_async(model.predict, [rows]).get(60)
        print("xgboost" in model.needs and all(map(first.equals, inherited + sent)))
    """
    assert command("python", "-c", script, cwd=tmp_path).strip() == "True"


@pytest.mark.parametrize(("refit", "rows", "parts"), [(None, 600, 1), (False, 480, 3)])
def test_a_model_holds_no_rare_label_and_no_single_row(tmp_path, refit, rows, parts):
    frame = houses(600)
    frame["owner"] = [f"o{i % 40}" if i < 400 else f"rare{i // 2}@example.org" for i in frame.index]
    given = settings({"model": "linear"}, {"coordinates": ["lat", "lon"]}, split={"folds": 3})
    given["champion"] = {"refit": refit}
    champion = trial(frame, given | {"features": {"plain": {"normalize": "auto"}}}).champion
    champion.save(tmp_path)
    assert "o17" in (tmp_path / "model.json").read_text()
    assert "rare" not in (tmp_path / "model.json").read_text()
    for part in champion.parts:
        [stored] = [
            encoder for encoder in part.features.transformers if encoder.kind == "neighbours"
        ]
        assert len(stored.points) == rows // 3
        gaps = np.linalg.norm(stored.points[:, None] - positions(frame, ["lat", "lon"]), axis=2)
        assert gaps.min() > 1e-3
    # Two folds' own tables would differ by single rows.
    for kind, array in {"neighbours": "points", "label_means": "table"}.items():
        encoders = [
            e for part in champion.parts for e in part.features.transformers if e.kind == kind
        ]
        assert (len(encoders), len({getattr(e, array).tobytes() for e in encoders})) == (parts, 1)
    made_up = reference_rows(champion.profile, champion.kinds)
    assert made_up.merge(frame, on=["lat", "lon"]).empty


@pytest.mark.parametrize("name", ["sklearn.linear_model.Ridge", "__main__.dense"])
def test_loading_and_predicting_change_nothing_in_the_caller_s_process(name, tmp_path, monkeypatch):
    def dense(inputs, outputs):
        import keras

        return keras.Sequential([keras.Input((inputs,)), keras.layers.Dense(outputs)])

    monkeypatch.setattr(sys.modules["__main__"], "dense", dense, raising=False)
    is_keras = name == "__main__.dense"
    study = {"model": name} | ({"steps": 5, "learning_rate": 0.01} if is_keras else {})
    trial(houses(), settings(study)).champion.save(tmp_path)
    script = f"""if True:
        import os, sys, tabtrial
        model = tabtrial.load(".")
        model.predict(dict.fromkeys(model.columns))
        assert not {{"XLA_FLAGS", "TF_NUM_INTRAOP_THREADS"}} & set(os.environ)
        assert ("tensorflow" in sys.modules) == {is_keras}
    """
    command("python", "-c", script, cwd=tmp_path)
