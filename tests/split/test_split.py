import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold, train_test_split

from helpers import ROOT, cut, graded, houses, settings
from tabtrial import Problem


def sides(frame, column="row", **split):
    """For each fold, the column's values in the training, validation and test rows."""
    _, parts = cut(frame, settings(split=split))
    values = parts.dev.rows.frame[column].to_numpy()
    return [
        (values[f.train], values[f.validation], parts.test.rows.frame[column].to_numpy())
        for f in parts.dev.folds.folds
    ]


def numbered(frame):
    return frame.assign(row=np.arange(len(frame)))


def test_california_gets_the_published_split():
    frame = pd.read_parquet(ROOT / "data/sources/california.parquet")
    frame = frame.rename(columns={"median_house_value": "price"})
    rest, test = train_test_split(frame.median_income.to_numpy(), test_size=0.2, random_state=0)
    train, validation = train_test_split(rest, test_size=0.2, random_state=1)
    [found] = sides(frame, "median_income")
    assert [len(side) for side in found] == [13209, 3303, 4128]
    assert all(map(np.array_equal, found, (train, validation, test), strict=True))


def test_classes_are_stratified_as_scikit_learn_does():
    frame = numbered(graded(houses(), ["low", "mid", "high"]))
    rest, test = train_test_split(frame, test_size=0.2, random_state=3, stratify=frame.price)
    expected = StratifiedKFold(4, shuffle=True, random_state=4).split(rest, rest.price)
    for (_, rows), (_, validation, found) in zip(
        expected, sides(frame, folds=4, seed=3), strict=True
    ):
        assert (set(validation), set(found)) == (set(rest.row.iloc[rows]), set(test.row))


def test_a_class_with_one_row_does_not_stop_a_split():
    frame = numbered(graded(houses(), ["low", "high"]))
    frame.loc[0, "price"] = "odd"
    assert sum(map(len, sides(frame, folds=5)[0])) == len(frame)


@pytest.mark.parametrize("folds", [None, 3])
def test_in_time_order_no_row_learns_from_its_future(folds):
    for train, validation, test in sides(houses(), "sold", time="sold", folds=folds):
        assert train.max() < validation.min() <= validation.max() < test.min()


def test_in_row_order_with_row_counts():
    [found] = sides(numbered(houses()), shuffle=False, rows=100, test=20, validation=16)
    assert [list(side) for side in found] == [[*range(64)], [*range(64, 80)], [*range(80, 100)]]


def test_a_split_column_decides_and_is_no_feature():
    frame = numbered(houses()).assign(part=["train", "Train", "validation", "TEST"] * 75)
    _, parts = cut(frame, settings(split={"column": "part"}))
    assert set(parts.dev.rows.frame.row.iloc[parts.dev.folds.validation] % 4) == {2}
    assert set(parts.test.rows.frame.row % 4) == {3}
    assert "part" not in parts.dev.rows.frame
    with pytest.raises(Problem, match='holds "dev"'):
        cut(frame.replace("validation", "dev"), settings(split={"column": "part"}))


def test_accidental_copies_stay_on_one_side():
    frame = numbered(houses())
    for train, validation, test in sides(pd.concat([frame, frame[:100]]), folds=3):
        assert not set(train) & set(validation)
        assert not {*train, *validation} & set(test)


def test_rows_that_merely_coincide_are_split_as_usual():
    frame = pd.DataFrame(
        np.random.default_rng(0).integers(0, 4, (500, 3)), columns=["a", "b", "price"]
    )
    [(_, _, test)] = sides(frame, "a")
    assert list(test) == list(train_test_split(frame.a, test_size=0.2, random_state=0)[1])


@given(
    st.integers(40, 200),
    st.sampled_from([0, 0.1, 7]),
    st.sampled_from([None, 2, 5]),
    st.integers(0, 99),
    st.integers(1, 4),
)
def test_every_row_has_one_place_and_groups_stay_whole(rows, test, folds, seed, size):
    frame = pd.DataFrame(
        {"row": range(rows), "price": range(rows), "group": np.arange(rows) // size}
    )
    found = sides(frame, test=test, folds=folds, seed=seed, group="group")
    for fold in found:
        assert sorted(np.concatenate(fold)) == list(range(rows))
        assert sum(len(set(side // size)) for side in fold) == frame.group.nunique()
    validated = np.concatenate([validation for _, validation, _ in found])
    assert len(validated) == (rows - len(found[0][2]) if folds else len(set(validated)))


@pytest.mark.parametrize(
    ("order", "used"), [({"time": "row"}, range(200, 300)), ({"shuffle": False}, range(100))]
)
def test_fewer_rows_are_the_latest_in_time_and_the_head_of_a_file(order, used):
    [parts] = sides(numbered(houses()), rows=100, **order)
    assert np.concatenate(parts).tolist() == list(used)
