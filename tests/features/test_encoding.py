import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree
from sklearn.neighbors import KNeighborsRegressor

from helpers import cut, houses, normalize, settings, training_rows
from tabtrial.features.derive import with_derived
from tabtrial.features.feature_set import FeatureUnion
from tabtrial.features.transformers.categorical import OneHotEncoder, TargetEncoder
from tabtrial.features.transformers.cyclical import CyclicalFeatures
from tabtrial.features.transformers.neighbours import NEIGHBOURHOODS, NeighbourFeatures
from tabtrial.features.view import View, positions


def neighbours(frame, target, copies=None, exact=True):
    rows = training_rows(
        frame[["lat", "lon"]], target, copies, coordinates=["lat", "lon"], exact=exact
    )
    [fitted], inputs = NeighbourFeatures.fit_transform(rows)
    return fitted, inputs


def standardized(values):
    return np.asarray((values - values.mean()) / values.std(ddof=0))


def test_derived_columns_take_odd_names_and_each_other():
    frame = pd.DataFrame({"a b%": [1.0, 4.0], "c": [2.0, 0.0]})
    found = with_derived(
        frame, {"ratio": "`a b%` / c", "next": "-max(ratio, 0) ** 2 + sqrt(c * 2)"}
    )
    np.testing.assert_array_equal(found[["ratio", "next"]], [[0.5, 1.75], [np.nan, np.nan]])


@pytest.mark.parametrize("chain", ["linear", "zscore", "robust", "auto", "none"])
def test_constants_empty_columns_and_division_by_zero_give_finite_inputs(chain):
    frame = houses().assign(same=0.1, empty=np.nan)
    given = settings(
        data={"derive": {"ratio": "area / (rooms - 1)"}}, features={"plain": {"normalize": chain}}
    )
    assert np.abs(normalize(frame, given).inputs[0]).max() < 1e5


def test_gaps_are_filled_with_the_training_median_and_flagged():
    given = settings(features={"plain": {"columns": "area", "normalize": "none"}})
    _, parts = cut(houses(), given)
    median = parts.dev.rows.frame.area.iloc[parts.dev.folds.folds[0].train].median()
    [features] = normalize(houses(), given).sets[0].features.fitted
    np.testing.assert_allclose(
        FeatureUnion([features]).transform(pd.DataFrame({"area": [np.nan, 50]}))[0],
        [[median, 50], [1, 0]],
    )


def test_an_unseen_label_is_all_zeros_and_case_does_not_matter():
    rows = training_rows(
        pd.DataFrame({"town": pd.Categorical(["Ash"] * 4 + ["Elm"] * 3)}), range(7)
    )
    [encoder] = OneHotEncoder.fit(rows)
    new = pd.DataFrame({"town": pd.Categorical(["ELM", "Oak", None])})
    assert encoder.transform(View(new)).T.tolist() == [
        [False, True],
        [False, False],
        [False, False],
    ]


def test_neighbourhood_means_agree_with_scikit_learn():
    frame, new = houses(), houses(50, seed=1)
    encoder, _ = neighbours(frame, frame.price)
    peer = KNeighborsRegressor(NEIGHBOURHOODS[0], metric="haversine")
    expected = peer.fit(np.radians(frame[["lat", "lon"]]), standardized(frame.price)).predict(
        np.radians(new[["lat", "lon"]])
    )
    np.testing.assert_allclose(
        encoder.transform(View(new))[0] * encoder.spread[0] + encoder.centre[0], expected, atol=1e-5
    )


def test_a_neighbourhood_holds_neither_the_row_nor_its_copies():
    frame, copies = houses().iloc[[*range(300), 5, 5]], np.array([*range(300), 5, 5])

    def own_inputs(target):
        encoder, inputs = neighbours(frame, target, copies)
        means = (inputs * encoder.spread + encoder.centre)[:4]
        return means * target.std(ddof=0) + target.mean()

    before, after = own_inputs(frame.price), own_inputs(frame.price + 1000 * (copies == 5))
    np.testing.assert_allclose(after[:, copies == 5], before[:, copies == 5], atol=1e-3)
    assert np.abs(after - before).max() > 100


def test_pools_are_of_near_rows():
    frame = houses(3000)
    encoder, _ = neighbours(frame, frame.lat, exact=False)
    gaps = KDTree(positions(frame, ["lat", "lon"])).query(encoder.points, 3)[0]
    assert np.quantile(gaps[:, -1], 0.9) < 3  # In km, where rows are about 1 km apart.
    np.testing.assert_allclose(
        np.sort(encoder.values[:, 0]), np.sort(standardized(frame.lat))[1::3], atol=0.07
    )


def test_label_means_follow_the_weights():
    frame, heavy = (
        pd.DataFrame({"shop": pd.Categorical(np.arange(800) // 20).map(str)}),
        np.arange(800) % 2,
    )
    target = np.where(heavy, 1, -1) * (np.arange(800) // 20)
    [means], _ = TargetEncoder.fit_transform(training_rows(frame, target, weight=2 * heavy + 1e-6))
    assert np.corrcoef(means.transform(View(frame))[0], np.arange(800))[0, 1] > 0.99


@pytest.mark.parametrize(
    ("days", "rows", "periods"),
    [(20, 2000, [7]), (400, 400, [7, 365]), (400, 2000, [7, 30, 365])],
)
def test_a_date_gets_the_cycles_that_its_rows_can_teach(days, rows, periods):
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows) % days, "D")
    [cycles] = CyclicalFeatures.fit(training_rows(pd.DataFrame({"when": when}), np.zeros(rows)))
    assert [round(period) for period in cycles.periods] == periods
