"""`tabtrial.fit`, and models from Python."""

import asyncio
import gc
import html

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tabtrial
from helpers import QUICK, graded, houses
from tabtrial import Problem
from tabtrial.core import store

STUDIES = {"main": {"features": "zscore", "models": {"network": QUICK, "linear": {}}}}


@pytest.fixture(scope="module")
def frame():
    rows = houses().assign(id=range(300)).set_axis([f"house {i}" for i in range(300)])
    return rows.assign(price=rows.price.mask(rows.id == 4))


@pytest.fixture(scope="module")
def result(frame):
    async def in_a_notebook():  # Its cells run inside an event loop.
        return tabtrial.fit(frame, target="price", drop="noise", studies=STUDIES)

    return asyncio.run(in_a_notebook())


def test_it_gives_a_model_a_leaderboard_findings_and_the_report(result):
    assert set(result.model.columns) == {"area", "rooms", "town", "garden", "sold", "lat", "lon"}
    assert set(result.leaderboard.variant) >= {"zscore-adam", "zscore-linear"}
    assert "random rows like these" in result.findings[0]
    assert html.escape("<h2>Leaderboard</h2>") in result._repr_html_()
    assert len(repr(result.model)) < 400


def test_validation_predictions_stand_under_their_own_rows(result, frame):
    predicted = result.validation_predictions.prediction
    assert predicted.index.is_unique
    error = np.sqrt(np.mean((predicted - frame.price[predicted.index]) ** 2))
    assert (len(predicted), error) == (
        239,
        pytest.approx(result.leaderboard.validation_rmse[0], rel=0.05),
    )


def test_any_kind_of_table_gives_the_same_predictions(result):
    rows = houses(5, seed=1)
    expected = result.model.predict(rows)
    for other in (pl.from_pandas(rows), pa.Table.from_pandas(rows), rows.to_dict("records")):
        pd.testing.assert_frame_equal(result.model.predict(other), expected)
    pd.testing.assert_frame_equal(result.model.predict(rows.iloc[0].to_dict()), expected[:1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tiem": "sold"}, 'no option "tiem". Did you mean "time"'),
        ({"group": "twon"}, '^split.group: unknown column "twon"'),
        ({"time": "sold", "independent": True}, "contradicts"),
        ({"studies": {"a": {"features": "raw", "stepz": 1}}}, "^studies.a: unknown setting"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(Problem, match=message):
        tabtrial.fit(houses(), "price", **options)


@pytest.mark.parametrize(("rows", "folds"), [(5, 3), (8, 5)])
def test_a_tiny_table_gets_as_many_folds_as_it_has_room_for(rows, folds):
    linear = {"main": {"features": "zscore", "model": "linear"}}
    found = tabtrial.fit(pl.from_pandas(houses(rows)[["lat", "price"]]), "price", studies=linear)
    assert f"folds: {folds}" in found.params


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"kind":"network"', '"kind":"spline"', 'unknown predictor "spline"'),
        ('["zscore"', '["boxcox"', 'unknown normalizer "boxcox"'),
        ('"kind":"one_hot"', '"kind":"hashed"', 'the part "hashed"'),
        ('"temperature"', '"humidity"', 'the part "humidity"'),
    ],
)
def test_a_part_that_this_release_lacks_is_refused_by_name(result, tmp_path, old, new, named):
    result.model.save(tmp_path)
    text = (tmp_path / "model.json").read_text().replace(old, new)
    (tmp_path / "model.json").write_text(text)
    arrays = dict(np.load(tmp_path / "arrays.npz")) | {"seal": store._seal(text.encode())}
    np.savez(tmp_path / "arrays.npz", **arrays)
    with pytest.raises(Problem, match=f"{named}, which this tabtrial lacks"):
        tabtrial.load(tmp_path)


LINEAR = {"main": {"features": "zscore", "model": "linear"}}


@pytest.mark.parametrize("classes", [["0", "1"], [0, 1], [False, True], [0.5, 1.0], ["AA", "Aa"]])
def test_classes_come_back_in_the_targets_own_type(classes):
    frame = graded(houses(), classes)
    predicted = tabtrial.fit(frame, "price", studies=LINEAR).model.predict(frame).prediction
    assert (predicted == frame.price).mean() > 0.85
    assert type(predicted.tolist()[0]) is type(classes[0])


def test_a_dated_index_puts_the_table_in_time_and_the_split_is_printed_as_made(capsys):
    walks = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=0)
    frame = pd.DataFrame(walks, pd.date_range("2020-01-01", periods=500), ["a", "b", "y"])
    result = tabtrial.fit(frame, "y", studies=LINEAR, split={"test": 0})
    assert "time: index" in result.params
    assert "500: 0 to test" in capsys.readouterr().out


def test_a_model_reads_the_frame_that_it_learned_from_whatever_its_names():
    frame = houses().rename(columns={"rooms": "Area", "noise": "area "})
    model = tabtrial.fit(frame, "price", studies=LINEAR).model
    assert np.corrcoef(model.predict(frame).prediction, frame.price)[0, 1] > 0.9


def test_a_fit_frees_what_earlier_ones_compiled_and_traced():
    def alive_after_a_fit(rows):
        tabtrial.fit(houses(rows), "price", studies={"a": {"features": "zscore", **QUICK}})
        gc.collect()
        return sum(type(one).__name__ in ("Session", "FuncGraph") for one in gc.get_objects())

    assert 0 < alive_after_a_fit(110) >= alive_after_a_fit(120)
