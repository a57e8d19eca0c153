"""The short ways of predicting give what the long ones do."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics

import tabtrial
from helpers import QUICK, data_of, graded, houses, predictions_of, recipe, settings, trial
from tabtrial.config.features import NormalizerStep
from tabtrial.evaluation.calibration import roc_curve
from tabtrial.features.normalizers import NORMALIZERS, fit_scaler, scaling
from tabtrial.models.fold_data import FitSpec
from tabtrial.training.jobs import Job, run_job


@pytest.mark.parametrize("name", NORMALIZERS)
def test_chains_side_by_side_do_what_each_does_alone(name, rng):
    chain = [NormalizerStep(name=name, arguments=list(NORMALIZERS[name].example))]
    seen = [
        rng.lognormal(size=500),
        rng.lognormal(size=90).round(1) + 0.1,
        4 * rng.lognormal(size=900),
    ]
    scalers = [fit_scaler(chain, values) for values in seen] + [fit_scaler(chain, seen[0])]
    scalers += [fit_scaler(chain, np.ones(3))] * (name != "power")
    new = np.r_[rng.normal(2, 9, 300), seen[1], np.nan, 0, -1e12, 1e12]
    for way in ("transform", "inverse_transform"):
        np.testing.assert_allclose(
            scaling(scalers, inverse=way != "transform")(np.tile(new, (len(scalers), 1))),
            [getattr(scaler, way)(new) for scaler in scalers],
            rtol=1e-12,
            atol=1e-12,
        )


@pytest.mark.filterwarnings("ignore::tabtrial.UnlikeTraining")
@pytest.mark.parametrize("labels", [None, ["a", "b", "c"]])
def test_a_model_of_many_folds_is_the_weighted_sum_of_its_fits(labels):
    frame = graded(houses(), labels) if labels else houses()
    models = {"network": QUICK | {"gates": True, "embedding": 4}, "xgboost": {"trees": 9}}
    sections = {"features": {"plain": {"normalize": "auto"}}, "split": {"folds": 4}}
    given = settings({"models": models}, {"coordinates": ["lat", "lon"]}, **sections)
    result = trial(frame, given)
    typed = result.parts.test.rows.frame
    for model in result.finalists:
        expected = sum(
            share * predictions_of(member, part.features, typed, model.task)
            for part in model.parts
            for share, member in part.members
        )
        plain = model.model_copy(update={"temperature": 1.0})
        np.testing.assert_allclose(plain.predict_typed(typed), expected, rtol=1e-5, atol=1e-7)


@pytest.mark.filterwarnings("ignore::tabtrial.UnlikeTraining")
def test_plain_numbers_are_read_as_the_whole_reader_reads_them(champion_folder):
    model, rows = tabtrial.load(champion_folder), houses(6, seed=3).set_axis([*"uvwxyz"])
    rows["noise"] = np.array([np.inf, -np.inf, np.nan, 0, 1, 2], np.float32)
    expected = model.predict(pa.Table.from_pandas(rows)).prediction
    np.testing.assert_array_equal(model.predict(rows.iloc[:, ::-1]).prediction, expected)
    for row, prediction in zip(rows.to_dict("records"), expected, strict=True):
        for given in (row, row | {"rooms": str(row["rooms"])}, pd.DataFrame([row])):
            assert model.predict(given).prediction.tolist() == [pytest.approx(prediction, rel=1e-5)]
    with pytest.raises(tabtrial.Problem, match='missing column "rooms"'):
        model.predict(rows.drop(columns="rooms"))


def test_the_roc_curve_is_scikit_learn_s(rng):
    score, weight = rng.random(200).round(1), rng.random(200)
    is_event = rng.random(200) < score
    peer = metrics.roc_curve(is_event, score, sample_weight=weight, drop_intermediate=False)
    np.testing.assert_allclose(roc_curve(is_event, score, weight), peer[:2], atol=1e-12)


@pytest.mark.parametrize("labels", [None, ["no", "yes"], ["a", "b", "c"]])
def test_a_few_rows_meet_the_leaves_that_xgboost_finds(labels):
    data = data_of(graded(houses(), labels) if labels else houses())
    shapes = [{"depth": 2, "trees": 7}, {"depth": 12, "trees": 30}, {"min_leaf": 1e6, "trees": 3}]
    jobs = [Job(recipe(model="xgboost", **shape), (FitSpec(0.3, 0, 0),)) for shape in shapes]
    trees = [run_job(job, data)[0].member.predictor for job in jobs]
    together = trees[0].together(trees)
    for start in range(0, 90, 3):  # Training rows lie exactly on the cuts.
        inputs = [data.x[start + 50 * i :][:3].T for i in range(3)]
        expected = [one.outputs(x) for one, x in zip(trees, inputs, strict=True)]
        np.testing.assert_allclose(together(inputs), expected, atol=1e-5)
