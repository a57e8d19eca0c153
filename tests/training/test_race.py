import numpy as np
import pytest

from helpers import QUICK, houses, settings, trial
from tabtrial import Problem
from tabtrial.evaluation import tables
from tabtrial.evaluation.summary import summary

VARIANTS = {
    "good": QUICK,
    "trees": {"model": "xgboost", "depth": 3},
    "idle": QUICK | {"learning_rate": 1e-6},
    "wild": QUICK | {"optimizer": "sgd", "learning_rate": 1e6},
}


def raced(places, split=None, variants=VARIANTS, **sections):
    study = {"variants": variants, "race": places}
    return trial(houses(600), settings(study, split=split or {"folds": 6}, **sections))


@pytest.fixture(scope="module")
def result():
    return raced(3)


def test_a_loser_is_stopped_and_listed_as_such(result):
    verdicts = tables.leaderboard(result.ranking, result.evaluation).set_index("variant").verdict
    assert (verdicts["idle"], verdicts["wild"]) == ("stopped", "diverged")
    assert result.variants["idle"].stopped == "after 3 of 6 fits"
    assert "stopped" in summary(result.ranking, result.evaluation)
    assert "its place in the race" in result.variants["good"].chosen_on_validation


def test_a_winner_s_fits_are_those_that_it_makes_without_a_race(result):
    plain = raced(None)
    for name in ("good", "trees"):
        ours, theirs = (one.variants[name] for one in (result, plain))
        np.testing.assert_array_equal(ours.predicted, theirs.predicted)
    assert plain.variants["idle"].members


def test_one_place_goes_to_the_best_and_a_searched_rate_is_kept():
    variants = {"idle": VARIANTS["idle"], "searched": QUICK | {"learning_rate": "auto"}}
    found = raced(1, variants=variants).variants
    assert (bool(found["idle"].stopped), len(found["searched"].members)) == (True, 6)
    assert len(found["searched"].search) >= 10


def test_with_one_holdout_seeds_are_saved_and_a_finished_variant_is_kept():
    variants = VARIANTS | {"idle twice": VARIANTS["idle"] | {"seeds": 2}}
    found = raced(1, {"validation": 0.2}, variants).variants
    assert (found["idle"].stopped, found["idle twice"].stopped) == (None, "after 1 of 2 fits")


def test_a_stopped_variant_cannot_be_named_champion():
    with pytest.raises(Problem, match=r"idle was stopped in a race.*studies\.main\.race"):
        raced(2, champion={"variant": "idle"})
