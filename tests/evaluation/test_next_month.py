"""Saved models on new labelled rows, and a new champion against an earlier one."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error

import tabtrial
from helpers import houses, read, settings, trial
from projects import command
from tabtrial.evaluation.champion_challenger import Challenger, Incumbent

FOLDED = {"split": {"folds": 5}}
GOOD = settings({"model": "linear"}, **FOLDED)
POOR = GOOD | {"features": {"plain": {"drop": "area"}}}
MEMORIZING = settings({"model": "xgboost", "depth": 12}, **FOLDED)


def challenger(frame, given, checksum="a"):
    result, (_, table, origin) = trial(frame, given), read(frame, given)
    origin = origin.model_copy(update={"checksum": checksum})
    return Challenger(result.tested, result.ranking, result.parts.dev.folds, table, origin)


def holding(earlier, is_cached=True):
    return Incumbent(
        earlier.trail(), lambda: earlier.model, lambda: earlier.table if is_cached else None
    )


def against_the_first(new, earlier):
    return new.against(holding(earlier))


def test_evaluate_gives_the_score_the_promise_the_shifts_and_the_verdict(tmp_path):
    results = {name: trial(houses(), given) for name, given in (("good", GOOD), ("poor", POOR))}
    new = houses(400, seed=3).assign(noise=lambda frame: frame.noise + 50)
    new["price"] = new.price.mask(new.index == 0)
    good = results["good"].champion
    with pytest.warns(tabtrial.UnlikeTraining):
        expected = root_mean_squared_error(new.price[1:], good.predict(new[1:]).prediction)
    scores = tabtrial.evaluate(new, good).scores.set_index("metric")
    assert scores.low["rmse"] < scores.score["rmse"] == pytest.approx(expected)
    assert scores.promised["rmse"] == results["good"].evaluation.scores[good.name]["rmse"]

    for name, result in results.items():
        result.champion.save(tmp_path / name)
    new.to_csv(tmp_path / "new.csv", index=False)
    words = ("tabtrial", "evaluate", "new.csv", "--model", "poor", "--model", "good")
    printed = command(*words, cwd=tmp_path)
    said = ("399 rows", "60 test rows", "coverage", '"noise" is outside', "poor is worse")
    assert [text for text in said if text not in printed] == []


def test_new_rows_of_few_groups_get_a_wider_interval():
    random = np.random.default_rng(0)
    site = np.repeat(np.arange(60), 30)
    frame = pd.DataFrame({"site": site, "x": random.normal(size=1800)})
    frame["price"] = frame.x + random.normal(size=60)[site]
    model = trial(frame[:900], settings({"model": "linear"}, split={"group": "site"})).champion
    grouped, apart = (
        tabtrial.evaluate(rows, model).scores.iloc[0]
        for rows in (frame[900:], frame[900:].drop(columns="site"))
    )
    assert grouped.high - grouped.low > 3 * (apart.high - apart.low)


@pytest.mark.parametrize("data", [{}, {"drop": "area"}])
def test_a_study_that_was_cut_down_is_clearly_worse_on_the_same_rows(data):
    poorer = settings({"model": "linear"}, data, **FOLDED) if data else POOR
    gap, rows = against_the_first(challenger(houses(), poorer), challenger(houses(), GOOD))
    assert (gap.low > 0, rows) == (True, 240)


def test_a_holder_gains_nothing_from_rows_that_it_has_memorized():
    """The table has grown, is in another order, and was exported with other rounding."""
    old = houses(600).assign(noise=lambda frame: frame.noise / 3)
    holder = challenger(old, MEMORIZING | {"champion": {"refit": True}})
    grown = pd.concat([old.astype({"noise": "float32"}), houses(100, seed=1)])[::-1]
    gap, rows = against_the_first(challenger(grown, MEMORIZING, "b"), holder)
    assert not gap.is_real
    assert rows == 560  # It is the tested model that stands for the holder.


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.rename(columns={"noise": "idle"}),
        lambda rows: rows.drop(columns=["noise", "sold"]).sample(frac=1, random_state=0),
        lambda rows: pd.concat([rows[50:], houses(80, seed=1)]).drop(columns="noise"),
        lambda rows: rows.assign(noise=rows.noise.gt(0).map({True: "up", False: "down"})),
    ],
    ids=["renamed", "dropped and shuffled", "dropped in a moving window", "of another kind"],
)
def test_rows_are_known_by_the_columns_that_both_tables_share(change):
    gap, rows = against_the_first(
        challenger(change(houses()), POOR, "b"), challenger(houses(), GOOD)
    )
    assert (gap.low > 0, rows > 140) == (True, True)


def test_a_renamed_column_of_groups_is_the_same_split():
    frame = houses().assign(street=np.arange(300) % 30)
    holder = challenger(frame, GOOD | {"split": {"folds": 5, "group": "street"}})
    renamed = frame.rename(columns={"street": "road"})
    gap, rows = against_the_first(
        challenger(renamed, POOR | {"split": {"folds": 5, "group": "road"}}, "b"), holder
    )
    assert (gap.low > 0, rows) == (True, 240)


def test_without_a_fair_comparison_only_a_new_problem_excuses_the_contender():
    earlier, renamed = challenger(houses(), GOOD), {"columns": {"area": "size"}}
    for new, is_cached, change in [
        (challenger(houses().rename(**renamed), GOOD, "b"), False, None),
        (challenger(houses(seed=1).rename(**renamed), GOOD, "b"), True, "other rows"),
        (challenger(houses(), GOOD | {"split": {"group": "sold"}}), True, "kind of split"),
        (challenger(houses(), settings({"model": "linear"}, {"target": "lat"})), True, "target"),
    ]:
        holder = holding(earlier, is_cached)
        assert new.against(holder) is None
        found = new.new_problem(holder)
        assert change in found if change else found is None
