"""The model that ships: which rows it learns from, and when the tested one ships in its place."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import tabtrial
from helpers import QUICK, graded, houses, settings, trial
from tabtrial.evaluation import assemble
from tabtrial.report.findings import findings
from tabtrial.training import refit

LINEAR = {"model": "linear"}


def line(rows=200, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    return pd.DataFrame({"x": x, "price": 3 * x + random.normal(size=rows)})


def is_fitted_on(model, rows):
    peer, new = LinearRegression().fit(rows[["x"]], rows.price), pd.DataFrame({"x": [-1.0, 1.0]})
    return np.allclose(model.predict(new).prediction, peer.predict(new), atol=0.01)


@pytest.mark.parametrize("split", [{}, {"folds": 4}, {"group": "site"}, {"time": "day"}])
def test_by_default_it_learns_from_every_row_and_the_scores_stay_the_tested_model_s(split):
    frame = line().assign(site=np.arange(200) // 5, day=np.arange(200))
    given = settings(LINEAR, split=split, features={"plain": {"columns": ["x"]}})
    result, kept = trial(frame, given), trial(frame, given | {"champion": {"refit": False}})
    assert is_fitted_on(result.champion, frame)
    assert not is_fitted_on(kept.champion, frame)
    assert (result.shipment.rows, kept.shipment.rows) == (200, 0)
    test = result.parts.test.rows.frame
    errors = result.tested.predict(test).prediction - test.price
    assert result.champion.tested.scores["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    said = " ".join(findings(result.ranking, result.evaluation, result.shipment))
    assert "trained again on 200, test rows included" in said
    assert kept.shipment.said == "The model that ships is the one that was tested."


@pytest.mark.parametrize("is_marked", [False, True])
def test_the_user_s_own_test_rows_stay_out_unless_a_refit_is_asked_for(is_marked):
    own, test = line(), line(100, seed=1).eval("price = price + 2")
    both = pd.concat([own.assign(part="train"), test.assign(part="test")], ignore_index=True)

    def shipped(**champion):
        sections = {"studies": {"main": {"features": "zscore", **LINEAR}}, "champion": champion}
        if is_marked:
            return tabtrial.fit(both, "price", split_column="part", **sections).model
        return tabtrial.fit(own, "price", test, **sections).model

    assert is_fitted_on(shipped(), own)
    assert is_fitted_on(shipped(refit=True), both)


def test_a_blend_ships_with_few_fits_whatever_the_folds():
    study = {"models": {"network": QUICK, "xgboost": {"trees": 30}, "linear": {}}, "seeds": 2}
    result = trial(houses(), settings(study, split={"folds": 5}))
    assert result.champion.name == "blend"
    assert len(result.champion.members) <= 7 < len(result.tested.members)


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("fault", ["diverged", "did worse"])
def test_a_refit_that_fails_is_not_shipped_and_the_run_says_so(fault, classes, monkeypatch):
    def broken(mix, *arguments):
        change = {"rate": 1e30 if fault == "diverged" else 1e-9}
        mix = [(share, variant.model_copy(update=change)) for share, variant in mix]
        return refit.refit(mix, *arguments)

    monkeypatch.setattr(assemble, "refit", broken)
    frame = graded(houses(), ["a", "b"]) if classes else houses()
    result = trial(frame, settings(QUICK | {"optimizer": "sgd"}))
    assert result.champion.predict(frame).equals(result.tested.predict(frame))
    assert f"the one that was tested, because its refit {fault}" in result.shipment.said


def test_copies_that_are_split_apart_still_count_once_in_what_is_stored(tmp_path):
    frame = houses().assign(owner=lambda rows: np.where(rows.index < 1, "secret", rows.town))
    frame = pd.concat([frame, *[frame[:1]] * 9], ignore_index=True)
    result = trial(frame, settings(LINEAR, split={"copies": "apart", "folds": 3}))
    dev, test = result.parts.dev.rows.frame, result.parts.test.rows.frame
    assert "secret" in set(dev.owner) & set(test.owner)
    for model in (result.tested, result.champion):
        model.save(tmp_path)
        assert "secret" not in (tmp_path / "model.json").read_text()
