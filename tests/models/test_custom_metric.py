"""The user's own metric ranks, blends and gets paired intervals."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import tabtrial
from helpers import QUICK, graded, houses
from projects import SIMPLE, Project, command, logged
from tabtrial import Problem

STUDIES = {
    "main": {
        "features": "zscore",
        "models": {"network": QUICK, "linear": {}, "xgboost": {}, "constant": {}},
    }
}
PLUGINS = """
import numpy as np

def margin(truth, prediction, weights):
    return 1000 - np.average(np.abs(truth - prediction), weights=weights)
"""


def root_mean_square(truth, prediction, weights):
    return np.sqrt(np.average((truth - prediction) ** 2, weights=weights))


def test_it_gives_what_the_built_in_metric_does():
    own, built_in = (
        tabtrial.fit(houses(1500), "price", metric=metric, studies=STUDIES, split={"folds": 3})
        for metric in (root_mean_square, "rmse")
    )
    ours, theirs = own.leaderboard, built_in.leaderboard
    assert (list(ours.variant), list(ours.verdict)) == (list(theirs.variant), list(theirs.verdict))
    np.testing.assert_allclose(
        ours["validation_own.root_mean_square"], theirs.validation_rmse, rtol=0.01
    )
    np.testing.assert_allclose(
        ours.filter(like="gap"), theirs.filter(like="gap"), rtol=0.15, atol=0.3
    )
    np.testing.assert_allclose(own.model.tested.interval, built_in.model.tested.interval, rtol=0.06)
    assert "own.root_mean_square" in own.report


def test_its_direction_is_found_and_the_blend_follows_it():
    result = tabtrial.fit(
        graded(houses(), ["no", "yes"]), "price", metric=roc_auc_score, studies=STUDIES
    )
    scores = result.leaderboard["validation_own.roc_auc_score"]
    assert scores.is_monotonic_decreasing
    np.testing.assert_allclose(scores, result.leaderboard.validation_auc)

    def by_a_shortfall(truth, prediction, weights):
        return np.mean(np.maximum(truth - prediction, 0) * 9 + np.maximum(prediction - truth, 0))

    high = {"model": "xgboost", "loss": {"kind": "quantile", "quantile": 0.9}, "depth": 2}
    studies = {
        "main": {"features": "zscore", "variants": {"high": high, "middle": {"model": "linear"}}}
    }
    assert (
        tabtrial.fit(houses(), "price", metric=by_a_shortfall, studies=studies).leaderboard.variant[
            0
        ]
        != "middle"
    )


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (lambda y, p, w: 1.0, "data.greater_is_better"),
        (lambda y, p, w: {}["a"], "failed.*KeyError"),
    ],
)
def test_a_faulty_one_is_named(metric, message):
    with pytest.raises(Problem, match=message):
        tabtrial.fit(houses(), "price", metric=metric, studies=STUDIES)


@pytest.mark.slow
def test_it_shows_in_dvc_and_mlflow_reruns_on_an_edit_and_needs_trust_later(tmp_path):
    (tmp_path / "plugins.py").write_text(PLUGINS)
    houses().to_csv(tmp_path / "houses.csv", index=False)
    options = ["--data", "houses.csv", "--target", "price", "--metric", "plugins.margin"]
    assert "higher is better" in command("tabtrial", "init", "houses", *options, cwd=tmp_path)
    project = Project(tmp_path / "houses")
    with project.params() as params:
        params["studies"] = {"simple": SIMPLE | {"features": "zscore"}}
    project.repro()
    assert "validation_plugins.margin" in project.run("dvc", "exp", "show", "--csv")
    assert logged(project.store)[0].data.metrics["test_plugins.margin"] > 950

    check = ("tabtrial", "evaluate", "data/sources/houses.csv")
    assert "\nplugins.margin" not in project.run(*check)
    assert "\nplugins.margin" in project.run(*check, "--trust", "plugins.margin")
    (project.folder / "plugins.py").write_text(PLUGINS.replace("1000", "2000"))
    assert "train@simple" in project.repro()
