"""The metric picks the objective: each model finds the point that the metric rewards."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import linear_model, metrics

import tabtrial
from helpers import QUICK, settings, trial
from tabtrial import Problem
from tabtrial.core.rows import Targets, independent
from tabtrial.models.task import Task
from tabtrial.report.findings import findings

MODELS = {
    "network": QUICK | {"steps": 600, "batch_size": 128, "schedule": "linear"},
    "xgboost": {"depth": 2, "trees": 200, "learning_rate": 0.3},
    "linear": {},
}
LINEAR = {"main": {"features": "zscore", "model": "linear"}}
NEW = pd.DataFrame({"x": [0.0, 1.0]})


def costs(rows=4000):
    """Lognormal, and twice as large where x is 1."""
    random = np.random.default_rng(0)
    x = random.integers(2, size=rows).astype(float)
    return pd.DataFrame({"x": x, "price": 100 * 2**x * random.lognormal(0, 0.8, rows)})


def claims(rows=4000):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": random.integers(2, size=rows), "years": random.uniform(0.1, 3, rows)}
    )
    return frame.assign(price=random.poisson(0.4 * 2.0**frame.x * frame.years).astype(float))


def finalists(frame, data, models=MODELS, **more):
    given = settings({"models": models, **more}, data, champion={"test_all": True, "blend": 1})
    return trial(frame, given).finalists


@pytest.mark.parametrize("chain", ["zscore", ["log", "zscore"]])
@pytest.mark.parametrize(
    ("data", "point"),
    [
        ({"metric": "rmse"}, np.exp(0.32)),
        ({"metric": "mae"}, 1),
        ({"metric": "mape"}, np.exp(-0.64)),
        ({"quantile": 0.9}, np.exp(0.8 * stats.norm.ppf(0.9))),
        ({"metric": "tweedie"}, np.exp(0.32)),
    ],
    ids=["mean", "median", "mape", "quantile", "tweedie"],
)
def test_each_family_finds_the_closed_form_whatever_the_transform(data, point, chain):
    for model in finalists(costs(), data | {"normalize_target": chain}):
        found = model.predict(NEW).prediction
        np.testing.assert_allclose(
            found, np.array([100, 200]) * point, rtol=0.13, err_msg=model.name
        )


def test_a_recipe_s_own_loss_wins():
    for model in finalists(
        costs(), {"metric": "mae"}, {"xgboost": MODELS["xgboost"]}, loss="squared"
    ):
        assert model.predict(NEW).prediction[0] == pytest.approx(100 * np.exp(0.32), rel=0.1)


@pytest.mark.parametrize("metric", ["poisson", "tweedie"])
def test_a_prediction_is_a_total_over_its_exposure(metric, tmp_path):
    models = MODELS | {"constant": {}}
    given = settings(
        {"models": models}, {"metric": metric, "exposure": "years"}, champion={"test_all": True}
    )
    result = trial(claims(), given)
    for model in (one for one in result.finalists if "constant" not in one.name):
        model.save(tmp_path)
        once, longer = (tabtrial.load(tmp_path).predict(NEW.assign(years=n)) for n in (1, 2.5))
        np.testing.assert_allclose(once.prediction, [0.4, 0.8], rtol=0.12, err_msg=model.name)
        np.testing.assert_allclose(longer, 2.5 * once)

    power = {"poisson": 1, "tweedie": 1.5}[metric]
    test = result.parts.test.rows.frame
    peer = metrics.mean_tweedie_deviance(
        test.price, result.tested.predict(test).prediction, power=power
    )
    assert result.evaluation.scores[result.tested.name][metric] == pytest.approx(peer)
    network = result.variants["plain-adam"]
    assert network.curve[-1, 2] == pytest.approx(network.score, rel=0.01)
    assert not result.ranking.is_useless
    with pytest.raises(Problem, match='"years" is the exposure'):
        result.tested.predict({"x": 1, "years": None})


def test_the_linear_model_is_scikit_learn_s_glm(rng):
    frame = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["a", "b", "c"])
    frame["price"] = rng.poisson(np.exp(0.5 * frame.a - 0.3 * frame.b))
    result = trial(frame, settings({"model": "linear"}, {"metric": "poisson"}))
    train = result.parts.dev.rows.frame.iloc[result.parts.dev.folds.folds[0].train]
    peer = linear_model.PoissonRegressor(alpha=0).fit(train[["a", "b", "c"]], train.price)
    rows = frame[["a", "b", "c"]][:50]
    np.testing.assert_allclose(
        result.tested.predict(rows).prediction, peer.predict(rows), rtol=0.01
    )


def test_the_new_metrics_are_scikit_learn_s(rng):
    truth, weight = rng.poisson(2, 300) * rng.random(300), rng.random(300)
    predicted = rng.uniform(0.1, 4, 300)
    peers = {
        "mape": metrics.mean_absolute_percentage_error,
        "pinball": partial(metrics.mean_pinball_loss, alpha=0.8),
        "poisson": metrics.mean_poisson_deviance,
        "tweedie": partial(metrics.mean_tweedie_deviance, power=1.3),
    }
    for name, peer in peers.items():
        y = truth + (name == "mape")
        rows = Targets(target=y, weight=weight, unit=np.arange(300))
        found = Task(metric=name, quantile=0.8, power=1.3).score(rows, predicted[:, None])
        assert found == pytest.approx(peer(y, predicted, sample_weight=weight))


@pytest.mark.parametrize("classes", ["ab", "abcd"])
def test_mcc_is_scikit_learn_s_and_its_influence_is_the_jackknife_s(rng, classes):
    y, task = rng.integers(len(classes), size=400), Task(classes=tuple(classes), metric="mcc")
    predicted = rng.dirichlet(np.ones(len(classes)), 400) + 0.3 * np.eye(len(classes))[y]
    truth, said = independent(y.astype(float)), predicted.argmax(axis=1)
    whole = metrics.matthews_corrcoef(y, said)
    assert task.score(truth, predicted) == pytest.approx(whole)
    without = [metrics.matthews_corrcoef(np.delete(y, i), np.delete(said, i)) for i in range(20)]
    np.testing.assert_allclose(
        task.influence(truth, predicted)[:20], 399 * (whole - np.array(without)), atol=0.03
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "pinball"}, "--quantile 0.9"),
        ({"metric": "mae", "quantile": 0.9}, "data.quantile: it is for the metric pinball"),
        ({"metric": "rmse", "exposure": "years"}, "data.exposure: it is for the metric poisson"),
        ({"metric": "mape"}, "the target is 0 in"),
        ({"exposure": "x"}, '"x" is empty, negative, or 0 beside'),
        (
            {"metric": "gini"},
            r"Choose from: rmse, mae, r2, mse, mape, pinball, poisson, tweedie, accuracy\.$",
        ),
    ],
)
def test_what_cannot_be_trained_for_is_refused_by_name(options, message):
    with pytest.raises(Problem, match=message):
        tabtrial.fit(claims(300), "price", studies=LINEAR, **options)


def test_init_mentions_the_metrics_for_counts_and_for_many_zeros(capsys):
    tabtrial.fit(claims(300), "price", studies=LINEAR)
    assert "--metric poisson" in " ".join(capsys.readouterr().out.split())
    tabtrial.fit(
        claims(300).assign(price=lambda f: f.price * costs(300).price), "price", studies=LINEAR
    )
    assert "--metric tweedie" in " ".join(capsys.readouterr().out.split())


def test_a_quantile_that_validation_rows_show_to_be_off_is_calibrated():
    frame, new = costs(6000).assign(noise=np.random.default_rng(1).random(6000)), costs(20_000)
    overfitted = {"model": "xgboost", "depth": 12, "trees": 400, "bins": 4000}
    result = trial(frame, settings(overfitted, {"quantile": 0.9}))
    raw = result.variants["plain-xgboost"].predicted[:, 0]
    assert np.mean(result.ranking.truth.target <= raw) < 0.86
    new = new.assign(noise=np.linspace(0, 1, len(new)))
    tested, shipped = (
        np.mean(new.price <= model.predict(new).prediction)
        for model in (result.tested, result.champion)
    )
    assert 0.88 < tested < 0.92
    assert shipped == pytest.approx(tested, abs=0.02)  # It keeps the tested model's shift.
    assert (
        f"{result.evaluation.not_above:.1%} of the test rows"
        in findings(result.ranking, result.evaluation, result.shipment)[1]
    )
