"""One set of rules for every objective."""

import numpy as np
import pytest
import xgboost
from scipy.optimize import minimize

from helpers import data_of, fit_once, graded, houses
from tabtrial.core.rows import Targets
from tabtrial.models.families.network.backend import tf, xp
from tabtrial.models.objectives import all_objectives, parse_objective

RANDOM = np.random.default_rng(0)
WEIGHT = RANDOM.uniform(0.2, 2, 400)


@pytest.fixture(params=all_objectives())
def objective(request):
    return parse_objective(
        {"kind": "quantile", "quantile": 0.7} if request.param == "quantile" else request.param
    )


def targets(objective):
    """Skewed, so that the mean, the median and what lies between all differ."""
    values = np.random.default_rng(1).lognormal(size=400)
    classes = 3 * (objective.task == "classification")
    target = np.digitize(values, [1, 3]).astype(float) if classes else values
    return Targets(target=target, weight=WEIGHT, unit=np.arange(400)), classes or 1


def losses(objective, outputs, truth):
    """In the compiled loop's namespace, for the same (outputs,) in every row."""
    tiled = tf.constant(np.tile(outputs[None, :, None], (1, 1, len(truth))))
    return objective.loss(xp, tiled, tf.constant(truth.target[None, None])).numpy()[
        0, 0
    ] * objective.sample_weight(truth.target)


def test_its_constant_is_where_its_loss_is_least(objective):
    truth, outputs = targets(objective)
    least = minimize(
        lambda guess: truth.mean(losses(objective, guess, truth)),
        np.full(outputs, 0.5),
        method="Nelder-Mead",
    )
    expected = objective.predict(np, least.x[None])[0]
    np.testing.assert_allclose(objective.constant(truth, outputs), expected, rtol=0.02)


def test_the_blend_minimizes_the_same_loss_as_the_loop(objective):
    truth, count = targets(objective)
    outputs = np.array([0.3, -0.5, 1.2])[:count]
    predicted = objective.predict(np, outputs[None])[0]
    of_rows = predicted[truth.target.astype(int) if count > 1 else np.zeros(len(truth), int)]
    np.testing.assert_allclose(
        objective.loss_of_predictions(of_rows, truth.target), losses(objective, outputs, truth)
    )


def test_trees_without_a_column_find_its_constant(objective):
    truth, outputs = targets(objective)
    rows = xgboost.DMatrix(
        np.zeros((len(truth), 1)),
        truth.target,
        weight=truth.weight * objective.sample_weight(truth.target),
    )
    booster = xgboost.train(objective.xgboost(outputs) | {"nthread": 1}, rows, 200)
    margins = booster.predict(rows, output_margin=True).reshape(len(truth), -1)
    # XGBoost smooths the losses that have a corner.
    np.testing.assert_allclose(
        objective.predict(np, margins)[0], objective.constant(truth, outputs), rtol=0.15
    )


@pytest.mark.parametrize("model", ["network", "xgboost", "linear"])
def test_each_family_that_takes_it_learns_under_it(objective, model):
    frame = houses() if objective.task == "regression" else graded(houses(), ["a", "b", "c"])
    data = data_of(frame, objective)
    truth = data.truth.take(data.validation[0])
    fits = (
        fit_once(data, 0.1 if model == "xgboost" else 0.02, model=model),
        fit_once(data, model="constant"),
    )
    learned, constant = (data.task.score(truth, fit.predicted) for fit in fits)
    assert learned < 0.6 * constant
