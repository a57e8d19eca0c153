"""The studies that `init` writes, for every effort and size."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import tabtrial
from helpers import graded, houses
from tabtrial.auto.decide import decide
from tabtrial.auto.portfolio import SIZES, TableShape, for_size, studies_for
from tabtrial.auto.starter import starter_params
from tabtrial.config.params import parse_params
from tabtrial.config.study import Study
from tabtrial.data.block import FRAME
from tabtrial.data.fetch import read_frames
from tabtrial.training.check import check_params
from tabtrial.training.grid import grid, recipes, require_all_used

EFFORTS = "quick", "normal", "thorough"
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
    assert 0 < quick < normal <= thorough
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


def best(effort="normal", **changes):
    """The recipes, after the check that every setting has an effect."""
    usual = {"rows": 2000, "inputs": 10, "numbers": 10, "classes": 0, "folds": 5}
    shape = TableShape(**usual | {"has_log_link": False, "is_monotone": False} | changes)
    study = Study.model_validate(studies_for(shape, effort).best)
    task = "classification" if shape.classes else "regression"
    require_all_used("best", study, recipes("best", study), task)
    return [variant.recipe for variant in grid("best", study)]


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("rows", [30, 2000, 10_000, 50_000, 300_000, 5_000_000])
def test_every_size_has_recipes_for_every_kind_of_target(rows, effort):
    assert best(effort, rows=rows, classes=2)
    assert all(one.is_monotone for one in best(effort, rows=rows, is_monotone=True))
    counts = best(effort, rows=rows, has_log_link=True)
    assert all(one.family.takes_any_objective for one in counts)


def test_a_wide_table_of_many_classes_gets_no_kernel_fewer_trees_and_more_units():
    usual, wide = best("thorough"), best("thorough", inputs=500, numbers=500, classes=40)

    def values(recipes, setting):
        return [getattr(one.settings, setting) for one in recipes if setting in one.used()]

    assert "kernel" in set(values(usual, "model")) - set(values(wide, "model"))
    assert max(values(wide, "trees")) < 100 < min(values(usual, "trees"))
    assert {hidden[0] for hidden in values(wide, "hidden")} == {128}
    assert set(values(wide, "embedding")) == {1}


def test_a_setting_holds_from_its_size_upwards():
    stated = {"steps": {"small": 1, "large": 2}, "stop": {"after": {"small": None, "medium": 3}}}
    found = [for_size(stated, size) for size in SIZES]
    assert [one["steps"] for one in found] == [1, 1, 2, 2, 2, 2]
    assert [one["stop"] for one in found[:2]] == [{}, {"after": 3}]


def test_an_unknown_effort_is_named():
    with pytest.raises(tabtrial.Problem, match=r'no "quik"\. Did you mean "quick"'):
        tabtrial.fit(houses(), "price", effort="quik")
