"""The studies that `init` writes, for every effort and size."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import tabtrial
from helpers import graded, houses
from tabtrial.auto.decide import decide
from tabtrial.auto.effort import EFFORTS
from tabtrial.auto.starter import starter_params
from tabtrial.config.params import parse_params
from tabtrial.data.block import FRAME
from tabtrial.data.fetch import read_frames
from tabtrial.training.check import check_params
from tabtrial.training.grid import grid

TABLES = {
    "tiny": houses(40),
    "skewed": houses(2000).assign(price=lambda frame: np.exp(frame.price / 70)),
    "classes": graded(houses(2000), list("abcdefghijkl")),
    "wide": pd.DataFrame(np.random.default_rng(0).random((60, 400))).rename(columns={0: "price"}),
    "long": houses(31_000),
}


def written(frame, **options):
    given = {"source": FRAME, "target": "price", **(options or {"independent": True})}
    decisions = decide(given, partial(read_frames, frame=frame))
    params = parse_params(YAML(typ="safe").load(starter_params("a", decisions, {"source": FRAME})))
    check_params(params)
    return params


@pytest.mark.parametrize("table", TABLES)
def test_more_effort_means_more_recipes_and_each_still_compares_optimizers(table):
    efforts = [written(TABLES[table], independent=True, effort=effort) for effort in EFFORTS]
    quick, normal, thorough = (len(grid("best", params.studies["best"])) for params in efforts)
    assert 1 < quick < normal < thorough
    for params in efforts:
        recipes = [variant.recipe for variant in grid("compare", params.studies["compare"])]
        assert {one.settings.optimizer for one in recipes} == {
            "momentum",
            "adamw",
            "muon",
            "schedule_free",
        }
        assert {one.rate for one in recipes} == {"climb"}
    assert written(TABLES[table]) == efforts[1]


def test_only_a_thorough_run_on_enough_independent_rows_gets_ten_folds():
    options = [{"effort": "thorough"}, {}, {"effort": "thorough", "time": "sold"}]
    assert [written(houses(), **given).split.folds for given in options] == [10, 5, 5]
    assert written(houses(100), effort="thorough").split.folds == 5


def test_a_large_table_s_trees_are_one_fit_of_at_most_a_thousand():
    def trees(rows):
        variants = grid("best", written(houses(rows)).studies["best"])
        recipes = [one.recipe for one in variants if one.recipe.settings.model == "xgboost"]
        return [(len(one.seeds), one.settings.trees, one.rate) for one in recipes]

    assert trees(31_000) == [(2, 2000, 0.04)] * 3
    assert trees(150_000) == [(1, 1000, 0.08)]


def test_an_unknown_effort_is_named():
    with pytest.raises(tabtrial.Problem, match=r'no "quik"\. Did you mean "quick"'):
        tabtrial.fit(houses(), "price", effort="quik")
