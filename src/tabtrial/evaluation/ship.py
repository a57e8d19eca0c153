"""The champion as it ships. Nothing that is scored or chosen comes after this."""

import numpy as np
import pandas as pd

from tabtrial.config.params import Params
from tabtrial.core.errors import Problem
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

_GRID_ROWS, _GRID_POINTS = 200, 40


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


def require_monotone(model: Model, frame: pd.DataFrame) -> None:
    """Its members guarantee it. This checks the whole model, on a grid beyond the rows' range."""
    rows = frame[model.columns].iloc[:: 1 + len(frame) // _GRID_ROWS]
    for name, direction in model.roles.monotone.items():
        if name not in rows or not len(seen := np.sort(frame[name].dropna().to_numpy())):
            continue
        inside = seen[np.linspace(0, len(seen) - 1, _GRID_POINTS).astype(int)]
        reach = seen[-1] - seen[0]
        grid = np.concatenate([[seen[0] - 3 * reach], inside, [seen[-1] + 3 * reach]])
        versions = rows.iloc[np.repeat(np.arange(len(rows)), len(grid))].reset_index(drop=True)
        predicted = model.predict_typed(versions.assign(**{name: np.tile(grid, len(rows))}))
        curves = predicted[:, -1].reshape(len(rows), len(grid))
        if (direction * np.diff(curves)).min() < -1e-5 * np.ptp(curves):
            raise Problem(
                f'{model.name} is not monotone in "{name}", so it is not shipped. Remove the '
                "estimator that ignores its constraints, or name another in champion.variant."
            )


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
