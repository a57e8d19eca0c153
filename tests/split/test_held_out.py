"""With groups and in time, whatever is fitted meets only rows like those to come."""

import numpy as np
import pandas as pd
import pytest

from helpers import cut, houses, normalize, settings, trial
from tabtrial import Problem

TREES = {"model": "xgboost", "trees": 60, "learning_rate": 0.15, "depth": 4}
MIXED = {"models": {"xgboost": {"trees": 30, "depth": 3}, "linear": {}}}
LOCATED = {"coordinates": ["lat", "lon"]}


def sites(seed=0, count=120):
    """Unequal sites, each with an effect of its own that nothing about a new site can tell."""
    random = np.random.default_rng(seed)
    site = np.repeat(np.arange(count), np.ceil(random.lognormal(2.5, 0.8, count)).astype(int))
    x, (lat, lon, effect) = random.normal(size=len(site)), random.normal(size=(3, count))[:, site]
    frame = pd.DataFrame({"site": site, "x": x, "postcode": [f"P{i}" for i in site]})
    return frame.assign(lat=lat, lon=lon, price=2 * x + effect + 0.2 * random.normal(size=len(x)))


def days(seed=0, count=150):
    """Each day has a shock, a district and a batch of its own, which say nothing of later days."""
    frame = sites(seed, count).rename(columns={"site": "day"})
    return frame.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(frame.day, "D"))


TABLES = {"group": (sites, {"group": "site"}), "time": (days, {"time": "day"})}


@pytest.mark.parametrize(
    "extra",
    [
        {"columns": ["x", "postcode"]},
        {"columns": ["x", "lat", "lon"], "geography": True},
        {"columns": ["x", "lat", "lon"], "geography": "exact"},
    ],
    ids=["label means", "pooled neighbours", "exact neighbours"],
)
@pytest.mark.parametrize("kind", TABLES)
def test_an_encoder_does_not_carry_a_group_s_or_a_day_s_own_targets(kind, extra):
    make, split = TABLES[kind]
    given = settings(TREES, LOCATED, split=split | {"folds": 3}, features={"plain": extra})
    frame = make()
    before = normalize(frame, given)
    rows = len(before.dev.folds.folds[0].train)
    unit = (before.truth.unit if kind == "group" else before.truth.time)[:rows]
    own = unit == np.bincount(unit[rows // 2 :]).argmax()
    shifted = frame.assign(
        price=frame.price + 50 * frame.price.isin(before.truth.target[:rows][own])
    )
    after = normalize(shifted, given)
    # Only through the target's overall mean and spread may its own inputs move.
    means = np.abs(after.inputs[0] - before.inputs[0])[:rows].max(axis=0) > 0.1
    assert means.any() or kind == "group" or "postcode" in extra["columns"]
    assert (after.inputs[0][:rows][own][:, means] < 1).all()


@pytest.mark.parametrize("kind", TABLES)
def test_a_label_that_only_names_the_group_costs_nothing(kind):
    make, split = TABLES[kind]
    plain, labelled = (
        trial(make(), settings(TREES, split=split, features={"plain": {"columns": columns}}))
        for columns in (["x"], ["x", "postcode"])
    )
    scores = [next(iter(one.evaluation.scores.values()))["rmse"] for one in (plain, labelled)]
    assert scores[1] < 1.1 * scores[0]


@pytest.mark.parametrize("kind", TABLES)
def test_the_blend_s_intervals_and_the_stated_uncertainty_hold_on_new_rows(kind):
    make, split = TABLES[kind]
    covered, within = [], []
    for seed in range(8):
        given = settings(MIXED, split=split | {"folds": 5}, features={"plain": {"columns": ["x"]}})
        result, new = trial(make(seed, 60), given), make(100 + seed, 1000)
        answer = result.champion.predict(new, 0.9)
        covered.append(new.price.between(answer.lower, answer.upper).mean())
        within.append((answer.prediction - new.price).std() < result.evaluation.interval[1])
    assert 0.88 < np.mean(covered) < 0.97
    assert np.sort(covered)[1] > 0.8  # Some 24 days vouch for each, so one in eight may mislead.
    assert np.mean(within) >= 0.75


@pytest.mark.parametrize("seed", range(20))
def test_a_share_of_unequal_groups_is_a_share_of_the_rows(seed):
    frame = sites(seed, 25)
    _, parts = cut(frame, settings(split={"group": "site", "seed": seed}))
    assert len(parts.test.rows) / len(frame) == pytest.approx(0.2, abs=0.02)
    assert parts.test.new_rows == "new values of site"


@pytest.mark.parametrize("come_and_go", [True, False])
def test_with_time_and_groups_held_out_rows_are_later_and_of_new_groups(come_and_go):
    frame, random = sites(), np.random.default_rng(0)
    day = 5 * frame.site * come_and_go + random.integers(30, size=len(frame))
    frame = frame.assign(day=day, name=frame.site)
    _, parts = cut(frame, settings(split={"group": "site", "time": "day", "folds": 3}))
    rows, test = parts.dev.rows.frame, parts.test.rows.frame
    pairs = [(rows.iloc[f.train], rows.iloc[f.validation]) for f in parts.dev.folds.folds]
    for earlier, later in [(rows, test), *pairs]:
        assert earlier.day.max() < later.day.min()
        assert not set(earlier.name) & set(later.name)
    assert len(test) / len(frame) == pytest.approx(0.2, abs=0.04)
    assert len(rows) / len(frame) > (0.7 if come_and_go else 0.25)


def test_a_split_column_that_parts_a_group_is_named():
    frame = sites().assign(part=lambda f: np.where(f.site % 5 == 0, "test", "train"))
    given = settings(split={"group": "site", "column": "part", "folds": 3})
    assert len(cut(frame, given)[1].test.rows) == (frame.part == "test").sum()
    frame.loc[frame.index[frame.site == 7][0], "part"] = "test"
    with pytest.raises(Problem, match=r'puts the group "7(\.0)?" in test and train'):
        cut(frame, given)


def test_year_and_month_together_are_a_time():
    frame = houses().assign(year=lambda f: f.sold.dt.year, month=lambda f: f.sold.dt.month)
    _, parts = cut(frame, settings(split={"time": ["year", "month"]}))
    last = parts.dev.rows.frame.sold.max()
    assert last.to_period("M") < parts.test.rows.frame.sold.min().to_period("M")
    assert parts.test.new_rows == f"the rows after year {last.year}, month {last.month}"


@pytest.mark.parametrize(
    ("split", "champion"), [({"time": "day", "folds": 4}, {}), ({}, {"refit": True})]
)
def test_a_refitted_model_has_learned_from_every_row_that_it_may(split, champion):
    frame = pd.DataFrame({"day": np.arange(200.0), "price": np.arange(200.0) ** 2})
    result = trial(frame, settings({"model": "constant"}, split=split, champion=champion))
    tested, shipped = (
        m.predict(frame).prediction[0] for m in (result.finalists[0], result.champion)
    )
    assert (tested, shipped) == pytest.approx(
        (result.parts.dev.rows.target.mean(), frame.price.mean())
    )
    error = np.sqrt(np.mean((result.parts.test.rows.target - tested) ** 2))
    assert result.evaluation.scores["main/plain-constant"]["rmse"] == pytest.approx(error)


def test_a_refit_stops_where_the_folds_did():
    study = TREES | {"trees": 500, "early_stopping": {"patience": 10}}
    result = trial(days(), settings(study, split={"time": "day", "folds": 3}))
    [variant] = result.variants.values()
    lengths = {member.predictor._loaded.num_boosted_rounds() for member in result.champion.members}
    assert lengths == {variant.length}
    assert variant.length < 200
