"""The champion as it ships. Nothing that is scored or chosen comes after this."""

import numpy as np

from tabtrial.config.params import Params
from tabtrial.core.rows import Rows, Targets
from tabtrial.data.table import RawTable
from tabtrial.evaluation.assemble import refitted
from tabtrial.evaluation.calibration import fit_residuals
from tabtrial.evaluation.ranking import Ranking
from tabtrial.serving.model import Model
from tabtrial.serving.profile import seen_in
from tabtrial.serving.uncertainty import ConformalResiduals
from tabtrial.split.sets import Folds
from tabtrial.split.split import every_row
from tabtrial.training.runner import Runner


def ship(
    tested: Model,
    ranking: Ranking,
    params: Params,
    raw: RawTable,
    folds: Folds,
    test: Rows,
    runner: Runner,
) -> Model:
    """A champion that was refitted for the test now learns from the test rows too."""
    if not len(test):
        return tested
    rows = every_row(raw.frame, raw.origin, params.data, params.split, folds)
    [model] = refitted([tested], ranking, params, rows, folds, runner)
    if model is tested:
        return tested
    # What it has now learned from is no longer out of range, or unseen.
    seen = {name: seen_in(rows.frame[name], model.table, rows.unit) for name in model.profile}
    profile = {
        name: usual.model_copy(update={"span": seen[name].span, "labels": seen[name].labels})
        for name, usual in model.profile.items()
    }
    residuals = model.residuals and _residuals(tested, ranking, folds, test)
    return model.model_copy(update={"profile": profile, "residuals": residuals})


def _residuals(tested: Model, ranking: Ranking, folds: Folds, test: Rows) -> ConformalResiduals:
    """From the errors on the test rows too, which in time are the latest that are known."""
    first, predicted = ranking.truth, tested.predict_typed(test.frame[tested.columns])
    truth = Targets(
        target=np.append(first.target, test.target),
        weight=np.append(first.weight, test.weight),
        unit=np.append(first.unit, test.unit + first.unit.max() + 1),
        time=None
        if first.time is None
        else np.append(first.time, test.time + first.time.max() + 1),
    )
    return fit_residuals(
        truth, np.append(ranking.predicted, predicted), folds.splitter.blocks(truth)
    )
