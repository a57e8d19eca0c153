import numpy as np
import pytest

from helpers import cut, graded, houses, settings
from tabtrial.data import screening

RANDOM = np.random.default_rng(1)


def screened(frame):
    _, parts = cut(frame, settings(split={"test": 0}))
    kinds = {name: kind for name, kind in parts.known.folds.table.kinds.items() if name != "price"}
    return screening.identifiers(parts.known.rows.frame, kinds) | screening.useless_or_leaking(
        parts.known.rows.frame, "price"
    )


def test_ids_row_numbers_prose_and_constants_are_named():
    frame = houses().assign(
        code=[f"H-{i}" for i in range(300)],
        ownerId=RANDOM.integers(10**6, size=300),
        n=range(1, 301),
        remarks=[f"a fine house with view number {i}" for i in range(300)],
        country="UK",
    )
    assert screened(frame) == {
        "code": "an id",
        "ownerId": "an id",
        "n": "a row number",
        "remarks": "free text",
        "country": "constant",
    }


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
