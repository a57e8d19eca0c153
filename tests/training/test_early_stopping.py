"""A fold's stopping point comes from the other folds, so noise does not pass for skill."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from helpers import QUICK, data_of, houses, recipe, settings, trial
from tabtrial.evaluation.summary import is_useless
from tabtrial.models.fold_data import FitSpec
from tabtrial.training.early_stopping import stopped_by_other_folds
from tabtrial.training.jobs import Job, run_job

STOPPING = {
    "network": QUICK | {"evaluate_every": 10, "early_stopping": {"patience": 200}},
    "xgboost": {"trees": 60, "evaluate_every": 2, "early_stopping": {"patience": 60}},
}


def fits_of(model, data, **changes):
    own = recipe(model=model, **STOPPING[model] | changes)
    specs = [FitSpec(0.1, 0, fold) for fold in range(len(data.train))]
    return [fit for spec in specs for fit in run_job(Job(own, (spec,)), data)]


@pytest.mark.parametrize("model", STOPPING)
def test_a_fit_is_the_one_that_was_trained_as_far_as_the_other_folds_chose(model):
    data = data_of(houses(150), split={"folds": 3})
    fits = fits_of(model, data)
    first = stopped_by_other_folds(fits, data)[0]
    others = pd.DataFrame([fit.checkpoints.losses for fit in fits[1:]])
    assert first.length == others.mean().idxmin()

    length = {"steps" if model == "network" else "trees": first.length, "early_stopping": None}
    np.testing.assert_allclose(first.predicted, fits_of(model, data, **length)[0].predicted, 1e-5)

    losses = {length: -loss for length, loss in fits[0].checkpoints.losses.items()}
    fits[0] = replace(fits[0], checkpoints=replace(fits[0].checkpoints, losses=losses))
    assert stopped_by_other_folds(fits, data)[0].length == first.length


@pytest.mark.slow
def test_on_shuffled_targets_at_most_one_champion_in_twenty_passes_as_useful():
    models = STOPPING | {"linear": {}, "constant": {}}
    given = settings({"models": models}, split={"folds": 5}, champion={"refit": False})
    frame, useful = houses(150), 0
    for seed in range(100):
        shuffled = np.random.default_rng(seed).permutation(frame.price)
        result = trial(frame.assign(price=shuffled), given)
        useful += not is_useless(result.ranking, result.evaluation)
    print(f"{useful} of 100 champions passed as useful.")
    assert useful <= 5
