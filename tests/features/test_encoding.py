from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree
from sklearn.neighbors import KNeighborsRegressor

from helpers import cut, houses, normalize, settings
from tabtrial.core.rows import Rows
from tabtrial.features.derive import with_derived
from tabtrial.features.encoders import TrainingRows, fit_category, fit_cycles
from tabtrial.features.fit_geography import fit_geography
from tabtrial.features.geography import NEIGHBOURHOODS, positions
from tabtrial.features.view import View
from tabtrial.split.shuffled import AtRandom


def training(frame, target, copies=None):
    target = np.asarray(target, float)
    unit = np.arange(len(frame)) if copies is None else copies
    rows = Rows(frame=frame, target=target, weight=np.ones(len(frame)), unit=unit)
    return TrainingRows(rows, target[:, None], AtRandom(), {})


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
    assert np.abs(normalize(frame, given).sets[0].x).max() < 1e5


def test_gaps_are_filled_with_the_training_median_and_flagged():
    given = settings(features={"plain": {"columns": "area", "normalize": "none"}})
    _, parts = cut(houses(), given)
    median = parts.dev.rows.frame.area.iloc[parts.dev.folds.folds[0].train].median()
    [features] = normalize(houses(), given).sets[0].fitted
    np.testing.assert_allclose(
        features.transform(pd.DataFrame({"area": [np.nan, 50]})), [[median, 50], [1, 0]]
    )


def test_an_unseen_label_is_all_zeros_and_case_does_not_matter():
    rows = training(pd.DataFrame({"town": pd.Categorical(["Ash"] * 4 + ["Elm"] * 3)}), range(7))
    [(encoder, _)] = fit_category("town", rows)
    new = pd.DataFrame({"town": pd.Categorical(["ELM", "Oak", None])})
    assert encoder.encode(View(new)).T.tolist() == [[False, True], [False, False], [False, False]]


def test_a_label_mean_never_holds_the_row_s_own_target():
    frame = pd.DataFrame({"shop": pd.Categorical((np.arange(3000) // 5).astype(str))})
    target = np.random.default_rng(0).normal(size=3000)
    _, before = fit_category("shop", training(frame, target))[1]
    target[7] += 100
    _, after = fit_category("shop", training(frame, target))[1]
    assert after[0, 7] == before[0, 7]
    assert after[0, 8] > before[0, 8] + 1


def test_neighbourhood_means_agree_with_scikit_learn():
    frame, new = houses(), houses(50, seed=1)
    encoder, _ = fit_geography(["lat", "lon"], [], training(frame, frame.price), True)[0]
    peer = KNeighborsRegressor(NEIGHBOURHOODS[0], metric="haversine")
    expected = peer.fit(np.radians(frame[["lat", "lon"]]), frame.price).predict(
        np.radians(new[["lat", "lon"]])
    )
    np.testing.assert_allclose(
        encoder.encode(View(new))[0] * encoder.spread[0] + encoder.centre[0], expected, rtol=1e-5
    )


def test_a_neighbourhood_holds_neither_the_row_nor_its_copies():
    frame, copies = houses().iloc[[*range(300), 5, 5]], np.array([*range(300), 5, 5])

    def own_inputs(target):
        rows = training(frame, target, copies)
        encoder, inputs = fit_geography(["lat", "lon"], [], rows, True)[0]
        return inputs * encoder.spread + encoder.centre

    before, after = own_inputs(frame.price), own_inputs(frame.price + 1000 * (copies == 5))
    np.testing.assert_allclose(after[:, copies == 5], before[:, copies == 5], atol=1e-3)
    assert np.abs(after - before).max() > 100


def test_pools_are_of_near_rows():
    frame = houses(3000)
    [(encoder, _), _] = fit_geography(["lat", "lon"], [], training(frame, frame.lat), False)
    gaps = KDTree(positions(frame, ["lat", "lon"])).query(encoder.points, 3)[0]
    assert np.quantile(gaps[:, -1], 0.9) < 3  # In km, where rows are about 1 km apart.
    np.testing.assert_allclose(np.sort(encoder.values[:, 0]), np.sort(frame.lat)[1::3], atol=0.02)


def test_label_means_follow_the_weights():
    frame, heavy = (
        pd.DataFrame({"shop": pd.Categorical(np.arange(800) // 20).map(str)}),
        np.arange(800) % 2,
    )
    rows = training(frame, np.where(heavy, 1, -1) * (np.arange(800) // 20))
    rows = replace(rows, rows=rows.rows.model_copy(update={"weight": 2 * heavy + 1e-6}))
    means, _ = fit_category("shop", rows)[1]
    assert np.corrcoef(means.encode(View(frame))[0], np.arange(800))[0, 1] > 0.99


@pytest.mark.parametrize(
    ("days", "rows", "periods"),
    [(20, 2000, [7]), (400, 400, [7, 365]), (400, 2000, [7, 30, 365])],
)
def test_a_date_gets_the_cycles_that_its_rows_can_teach(days, rows, periods):
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows) % days, "D")
    [cycles] = fit_cycles("when", training(pd.DataFrame({"when": when}), np.zeros(rows)))
    assert [round(period) for period in cycles.periods] == periods
