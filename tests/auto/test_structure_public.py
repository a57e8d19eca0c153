"""The split that each public table calls for."""

import pytest

from tabtrial.auto.structure.choice import Structure, find_structure
from tabtrial.config.data import Data
from tabtrial.data.fetch import read_table

pytestmark = pytest.mark.slow

INDEPENDENT = {
    "ames.csv": "SalePrice",
    "app-reviews.csv": "Positive",
    "auto_imports.csv": "column_26",
    "bank-additional.csv": "y",
    "blood.csv": "Class",
    "car-rating.csv": "class",
    "card-default.csv": "default",
    "clothing-reviews.csv": "Rating",
    "contraception.csv": "Contraceptive_method_used",
    "cpu-activity.csv": "usr",
    "electrical-grid.csv": "stabf",
    "elevators.csv": "Goal",
    "gems.csv": "Price",
    "housing.csv": "median_house_value",
    "kin8nm.csv": "y",
    "letterdata.csv": "letter",
    "power-plant.txt": "column_5",
    "satellite.csv": "Class",
    "sick.csv": "Class",
    "spambase.csv": "class",
    "splice.csv": "Class",
    "stroke.csv": "stroke",
    "telco-churn.csv": "Churn",
    "telescope.csv": "Class",
    "vehicle.csv": "Class",
    "wages.csv": "WAGE",
    "winequality-white.csv": "quality",
}
STRUCTURED = {
    "bike-hourly.csv": ("cnt", {"time": ["dteday"]}),
    "bike-sharing-daily.csv": ("cnt", {"time": ["dteday"]}),
    "mice.csv": ("Genotype", {"clusters": ["MouseID"]}),
    "parkinsons.data": ("total_UPDRS", {"group": "subject#"}),
    "store-sales.csv": ("Weekly_Sales", {"time": ["Date"], "categories": ["Store"]}),
    "vowel.csv": ("Class", {"group": "Speaker Number"}),
}
DROPPED = {
    "clothing-reviews.csv": ["Recommended IND"],
    "mice.csv": ["class"],
    "parkinsons.data": ["motor_UPDRS"],
    "splice.csv": ["Instance_name"],
    "vowel.csv": ["Train or Test"],
}


def read(public_data, name, target):
    path = public_data / "tables" / name
    data = Data(source=str(path), target=target, drop=DROPPED.get(name, []))
    return read_table(data, [path])[0].frame


@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_rows_are_split_at_random(public_data, name):
    found = find_structure(read(public_data, name, INDEPENDENT[name]), INDEPENDENT[name])
    assert found == Structure(evidence=found.evidence)


@pytest.mark.parametrize("seed", range(4))
def test_a_car_s_make_and_mileage_stay_features_in_any_order(public_data, seed):
    frame = read(public_data, "auto_imports.csv", "column_26").sample(frac=1, random_state=seed)
    found = find_structure(frame, "column_26")
    assert found == Structure(evidence=found.evidence)


@pytest.mark.parametrize("name", STRUCTURED)
def test_dates_and_entities_are_found(public_data, name):
    target, expected = STRUCTURED[name]
    found = find_structure(read(public_data, name, target), target)
    assert found == Structure(**expected, evidence=found.evidence)


@pytest.mark.parametrize("name", ["mice.csv", "parkinsons.data", "vowel.csv"])
def test_entities_are_found_under_another_name_and_without_their_column(public_data, name):
    target, expected = STRUCTURED[name]
    frame, column = read(public_data, name, target), expected.get("group", "MouseID")
    renamed = find_structure(frame.rename(columns={column: "k"}), target)
    assert "k" in (renamed.group, *renamed.clusters)
    assert find_structure(frame.drop(columns=column), target).clusters
