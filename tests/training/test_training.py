import asyncio
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.linear_model import LinearRegression, LogisticRegression

from helpers import QUICK, ROOT, data_of, fit_once, graded, houses, settings, trial
from projects import command
from tabtrial.models.families.network import loop, programs, stacks
from tabtrial.models.families.network.backend import tf
from tabtrial.models.families.network.draws import Batches
from tabtrial.models.task import Task
from tabtrial.training.runner import LocalRunner
from tabtrial.training.search import search_rate


def predicted(data, *rate, **changes):
    return fit_once(data, *rate, **changes).predicted


def test_every_epoch_holds_each_row_once_in_a_new_order():
    stream = Batches(slice(10, 47), 5, np.random.default_rng(0))
    epochs = np.concatenate([stream.take(30), stream.take(7)]).reshape(5, 37)
    assert all(sorted(epoch) == list(range(10, 47)) for epoch in epochs)
    assert len({tuple(epoch) for epoch in epochs}) > 3


def test_dropout_noise_is_uniform_and_new_for_each_fit_step_and_layer():
    keys = tf.constant([1, 2], tf.uint32)
    draws = np.concatenate(
        [loop._uniform(keys, step, layer * 7, (50, 200)) for step in (0, 1) for layer in (0, 1)]
    )
    draws = draws.reshape(8, -1)
    assert (draws < 0.3).mean(axis=1) == pytest.approx([0.3] * 8, abs=0.02)
    assert np.abs(np.corrcoef(draws) - np.eye(8)).max() < 0.05


@pytest.mark.parametrize(
    ("labels", "data"),
    [
        (None, {"normalize_target": ["log", "zscore"], "metric": "mae"}),
        (None, {"normalize_target": "quantile", "metric": "mae"}),
        (None, {"metric": "r2"}),
        (None, {"metric": "accuracy", "tolerance": "5%"}),
        (["a", "b"], {"metric": "auc"}),
        (["a", "b"], {"metric": "average_precision"}),
        (["a", "b"], {"metric": "f1"}),
        (["a", "b", "c"], {"metric": "log_loss"}),
        (["a", "b", "c"], {"metric": "balanced_accuracy", "weight": "rooms"}),
        (["a", "b", "c"], {"metric": "cost"}),
    ],
)
def test_the_score_inside_the_loop_is_the_score_of_the_saved_fit(labels, data):
    data = data_of(graded(houses(), labels) if labels else houses(), data=data, split={"folds": 7})
    outcome = fit_once(data, dropout=0.1, average=0.9, embedding=4)
    expected = data.task.score(data.truth.take(data.validation[0]), outcome.predicted)
    assert outcome.score == outcome.curve[-1, 2] == pytest.approx(expected, rel=1e-3)


def test_early_stopping_restores_the_best_weights_and_really_stops():
    data, done = data_of(houses(80)), []
    stopping = {"steps": 10**6, "evaluate_every": 10, "early_stopping": {"patience": 200}}
    outcome = fit_once(data, report=done.append, **stopping)
    best_step = outcome.curve[outcome.curve[:, 2].argmin(), 0]
    assert outcome.curve[-1, 0] == best_step + 200
    assert done[-1] < 0.01
    np.testing.assert_array_equal(outcome.predicted, predicted(data, steps=int(best_step)))


def test_chunks_do_not_change_a_fit(monkeypatch):
    data = data_of(houses())
    whole = fit_once(data, evaluate_every=90, dropout=0.2)
    monkeypatch.setattr(stacks, "_CHUNK_STEPS", 37)
    chunked = fit_once(data, evaluate_every=90, dropout=0.2)
    np.testing.assert_array_equal(whole.predicted, chunked.predicted)
    assert whole.curve[:, 0].tolist() == chunked.curve[:, 0].tolist() == [90, 180, 200]


def test_unequal_folds_rates_lengths_and_optimizer_settings_share_one_program():
    programs.PROGRAMS.clear()
    study = {"hidden": [3], "seeds": 2, "vary": {"epochs": [1, 2], "beta1": [0.5, 0.9]}}
    result = trial(houses(), settings(study, split={"folds": 7}, champion={"refit": False}))
    assert len({len(fold.train) for fold in result.parts.dev.folds.folds}) == 2
    assert len(programs.PROGRAMS) == 1


def test_a_variant_s_numbers_depend_on_neither_its_neighbours_nor_the_cores():
    study = QUICK | {"learning_rate": "auto", "seeds": 3}
    alone = trial(houses(), settings(study), LocalRunner(1)).variants["plain-adam"]
    rivals = {"optimizers": {"sgd": {"learning_rate": 1e9}, "adam": {}}}
    among = trial(houses(), settings(study | rivals), LocalRunner(4))
    assert among.variants["plain-adam"].predicted.tobytes() == alone.predicted.tobytes()
    assert [(entry.name, entry.verdict) for entry in among.ranking.entries] == [
        ("plain-adam", "best"),
        ("plain-sgd", "diverged"),
    ]


@pytest.mark.parametrize("ideal", [1e-9, 1e-6, 3e-3, 10])
def test_the_search_widens_to_the_best_rate(ideal):
    async def run(fits):
        distances = (np.log10(fit.rate / ideal) for fit in fits)
        return [SimpleNamespace(score=np.nan if far > 1 else 1 + far**2) for far in distances]

    search = asyncio.run(search_rate("auto", run, Task(metric="rmse"), [100], 0))
    assert search.rates[0] == pytest.approx(ideal, rel=0.2)
    assert len(search.tried) >= 10


@pytest.mark.parametrize("ideal", [1e-7, 1e-4, 0.02, 3])
def test_a_climb_finds_the_best_rate_and_scores_every_rate_on_the_same_folds(ideal):
    folds = {}

    async def run(fits):
        for fit in fits:
            folds.setdefault(fit.rate, set()).add((fit.seed, fit.fold))
        return [SimpleNamespace(score=fit.fold + np.log10(fit.rate / ideal) ** 2) for fit in fits]

    search = asyncio.run(search_rate("climb", run, Task(metric="rmse"), [400] * 5, 0))
    assert search.rates[0] == pytest.approx(ideal, rel=0.3)
    assert min(search.tried, key=lambda point: point[1])[0] == search.rates[0]
    assert len(set(map(frozenset, folds.values()))) == 1


def test_the_search_is_not_fooled_by_one_lucky_seed():
    async def run(fits):
        lucky = (fit.rate < 2e-6 or (fit.seed == 0 and fit.rate < 2e-4) for fit in fits)
        return [
            SimpleNamespace(score=(2 - f.rate**0.1 if ok else 1e6))
            for f, ok in zip(fits, lucky, strict=True)
        ]

    assert asyncio.run(search_rate("auto", run, Task(metric="rmse"), [100], 0)).rates[0] == 1.78e-6


@pytest.mark.parametrize("labels", [None, ["a", "b"], ["a", "b", "c"]])
def test_baselines_agree_with_their_libraries(labels):
    data = data_of(graded(houses(), labels) if labels else houses())
    x, held, truth = (
        data.x[data.train[0]],
        data.x[data.validation[0]],
        data.truth.target[data.train[0]],
    )
    linear, trees, constant = (
        predicted(data, 0.3, model=m) for m in ("linear", "xgboost", "constant")
    )
    if labels:
        np.testing.assert_allclose(
            linear, LogisticRegression().fit(x, truth).predict_proba(held), atol=0.01
        )
        np.testing.assert_allclose(
            trees, xgboost.XGBClassifier().fit(x, truth).predict_proba(held), atol=1e-5
        )
        np.testing.assert_allclose(
            constant[0], np.bincount(truth.astype(int)) / len(truth), rtol=1e-6
        )
    else:
        np.testing.assert_allclose(
            linear[:, 0], LinearRegression().fit(x.astype(float), truth).predict(held), rtol=1e-4
        )
        scaled = xgboost.XGBRegressor().fit(x, data.y[data.train[0]]).predict(held)
        np.testing.assert_allclose(trees[:, 0], scaled * truth.std() + truth.mean(), rtol=1e-5)
        np.testing.assert_allclose(constant, truth.mean())


def test_sensitivity_combines_the_best_value_of_each_setting():
    study = QUICK | {
        "learning_rate": 0.001,
        "sensitivity": {"learning_rate": [1e-5, 0.001, 0.02], "steps": [5]},
    }
    variants = trial(houses(), settings(study)).variants
    assert [variant.role for variant in variants.values()] == [
        "base",
        *["sensitivity"] * 3,
        "combination",
    ]
    assert variants["plain-adam combination"].changes == {"learning_rate": "0.02"}
    assert variants["plain-adam combination"].chosen_on_validation == ["settings"]


@pytest.mark.parametrize("method", ["sobol", "sequential"])
def test_tuning_keeps_its_budget_and_reruns_the_winner_on_fresh_seeds(method):
    space = {"learning_rate": {"low": 1e-5, "high": 0.1, "log": True}, "steps": [20, 400]}
    study = QUICK | {
        "learning_rate": 1e-5,
        "tune": {"method": method, "budget": 8, "settings": space},
    }
    base, *trials, tuned = trial(houses(), settings(study)).variants.values()
    assert len(trials) == (8 if method == "sobol" else 10)
    assert np.histogram(np.log10([t.rate for t in trials[:8]]), 4, (-5, -1))[0].tolist() == [2] * 4
    assert tuned.changes == min(trials, key=lambda variant: variant.score).changes
    assert tuned.printed["seed"] != base.printed["seed"]
    assert tuned.score < base.score / 2


def test_leaving_out_and_shuffling_agree_on_what_matters():
    result = trial(
        houses(), settings({"model": "linear", "leave_out": True}, champion={"blend": 1})
    )
    assert len(result.variants) == 9
    assert result.ranking.entries[-1].name == "plain-linear without=area"
    assert next(iter(result.ranking.importance)) == "area"
    assert abs(result.ranking.importance.get("noise", [0])[0]) < 1


def test_a_skewed_target_is_learned_as_a_logarithm_yet_predicted_without_bias():
    x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    frame = pd.DataFrame({"x": x, "price": np.exp(0.5 * x + 0.8 * noise)})
    data = data_of(frame, data={"normalize_target": "auto"})
    assert data.targets[0].steps[0] == ("power", [0, 0])
    means = np.exp(0.5 * data.x[data.validation[0]] + 0.8**2 / 2)  # The medians are 27% lower.
    assert np.median(predicted(data, steps=1000, schedule="linear") / means) == pytest.approx(
        1, abs=0.06
    )


def test_xla_compiles_a_long_fit_once(tmp_path):
    script = """if True:
        from helpers import fit_once, houses, data_of
        fit_once(data_of(houses()), steps=9000)
    """
    env = {"XLA_FLAGS": f"--xla_dump_to={tmp_path}", "PYTHONPATH": str(ROOT / "tests")}
    command("python", "-c", script, env=env)
    assert len(list(tmp_path.glob("*program*before_optimizations.txt"))) == 1
