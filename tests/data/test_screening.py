import io

import numpy as np
import pandas as pd
import pytest

from helpers import cut, graded, houses, settings
from reading import read
from tabtrial.data import screening
from tabtrial.data.names import find

RANDOM = np.random.default_rng(1)


def screened(frame):
    _, parts = cut(frame, settings(split={"test": 0}))
    kinds = {name: kind for name, kind in parts.dev.folds.table.kinds.items() if name != "price"}
    return screening.identifiers(parts.dev.rows.frame, kinds) | screening.useless_or_leaking(
        parts.dev.rows.frame, "price"
    )


def test_ids_row_numbers_and_constants_are_named():
    frame = houses().assign(
        code=[f"H-{i}" for i in range(300)],
        ownerId=RANDOM.integers(10**6, size=300),
        n=range(1, 301),
        country="UK",
    )
    assert screened(frame) == {
        "code": "an id",
        "ownerId": "an id",
        "n": "a row number",
        "country": "constant",
    }


def test_texts_of_any_script_are_told_from_ids_and_labels():
    numbers = range(300)
    columns = {
        "remarks": [f"a fine house with view number {i}" for i in numbers],
        "評価": [f"とても良い家でした{i}" for i in numbers],
        "टिप्पणी": [f"यह घर बहुत अच्छा है {i}" for i in numbers],
        "stock": [
            f"one of a few dozen sentences that agents like to use {i % 60}" for i in numbers
        ],
        "uuid": [f"3f2a-{i:04}-9bce-aa{i}" for i in numbers],
        "email": [f"first.last.{i}@example.com" for i in numbers],
        "plate": [f"AB {i} 12 34" for i in numbers],
        "style": [f"detached with a garden {i % 5}" for i in numbers],
    }
    frame = pd.DataFrame(columns).astype("category")
    assert screening.texts(frame, dict.fromkeys(frame, "category")) == list(columns)[:4]


def test_a_sum_is_found_despite_a_few_mistyped_rows():
    frame = houses().assign(cost=RANDOM.uniform(1000, 5000, 300))
    frame["takings"] = frame.price + frame.cost
    frame.loc[:3, "takings"] += 500
    assert screened(frame) == dict.fromkeys(
        ["cost", "takings"], "gives the target away: it is - cost + takings"
    )


@pytest.mark.parametrize("copy", [np.log, lambda price: (price / 3).round()])
def test_a_copy_of_the_target_in_other_units_is_found(copy):
    assert list(screened(houses().assign(other=lambda frame: copy(frame.price)))) == ["other"]


def test_columns_that_give_a_class_away_are_found():
    frame = graded(houses(), ["stay", "leave"]).assign(score=houses().price)
    frame["reason"] = np.where(frame.price == "leave", RANDOM.choice(["moved", "cost"], 300), None)
    assert list(screened(frame)) == ["score", "reason"]


def test_a_strong_honest_predictor_stays():
    frame = houses().assign(estimate=lambda frame: frame.price + RANDOM.normal(0, 4, 300))
    assert frame.estimate.corr(frame.price) > 0.999
    assert (
        screened(frame)
        == screened(graded(frame, ["low", "high"]).assign(estimate=frame.area))
        == {}
    )
    assert screened(houses()[["lat"]].assign(price=lambda frame: frame.lat**4)) == {}


def test_coordinates_are_known_by_name_and_range():
    frame = houses().rename(columns={"lat": "pickupLatitude", "lon": "pickup_lng", "area": "lat"})
    kinds = dict.fromkeys(["lat", "pickupLatitude", "pickup_lng"], "number")
    assert screening.coordinates(frame, kinds) == ["pickupLatitude", "pickup_lng"]


def test_misspelt_coordinates_with_a_few_markers_are_known_and_the_markers_named():
    frame = houses().rename(columns={"lat": "Lattitude", "lon": "Longtitude"})
    frame.loc[:4, ["Lattitude", "Longtitude"]] = 999
    table = read(frame, "price")
    assert screening.coordinates(table.frame, table.schema.kinds) == ["Lattitude", "Longtitude"]
    assert "Lattitude is no position in 5 of the rows, such as 999" in table.remarks[0]


@pytest.mark.parametrize("wild", [1, 3])
def test_a_few_wild_rows_neither_make_a_leak_nor_hide_one(wild):
    frame = houses().assign(cents=lambda frame: frame.price * 100)
    frame.loc[1:wild, ["area", "rooms", "price", "town"]] = [1e7, 1e6, 1e8, "All"]
    frame.loc[10 : 9 + wild, "cents"] = 1e12
    assert list(screened(frame)) == ["cents"]


def test_pandas_unnamed_index_is_left_out_and_known_by_either_name():
    content = houses().sample(100, random_state=0).to_csv()
    for table in (read(content, "price"), read(pd.read_csv(io.StringIO(content)), "price")):
        index = find("column_1", table.frame.columns)
        assert screening.identifiers(table.frame, table.schema.kinds) == {index: "a row number"}
