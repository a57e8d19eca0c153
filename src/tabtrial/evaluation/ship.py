"""The champion as it ships. Nothing that is scored or chosen comes after this."""

import numpy as np
import pandas as pd

from tabtrial.config.params import Params
from tabtrial.core.errors import Problem
from tabtrial.core.rows import Rows, Targets
from tabtrial.data.table import RawTable
from tabtrial.evaluation.assemble import refitted
from tabtrial.evaluation.calibration import fit_residuals
from tabtrial.evaluation.ranking import Ranking, Shipment
from tabtrial.serving.model import Model
from tabtrial.serving.profile import seen_in
from tabtrial.serving.uncertainty import ConformalResiduals
from tabtrial.split.sets import DevSet, Folds, TestSet
from tabtrial.split.split import every_row
from tabtrial.training.runner import Runner

_GRID_ROWS, _GRID_POINTS = 200, 40
_CHECKED_ROWS = 4000
_STRAY, _SLACK = 0.25, 0.02  # Shares of the tested model's error, and of a constant's.


def ship(
    tested: Model,
    ranking: Ranking,
    params: Params,
    raw: RawTable,
    sets: tuple[DevSet, TestSet],
    runner: Runner,
) -> tuple[Model, Shipment]:
    """The champion, trained again on every row that it may learn from."""
    (dev, test_set), with_given = sets, params.champion.refit is True
    test, was = test_set.rows, "tested" if len(test_set.rows) else "validated"
    as_it_is = f"The model that ships is the one that was {was}"
    if params.champion.refit is False:
        return tested, Shipment(rows=0, said=f"{as_it_is}.")
    rows = every_row(raw, params.data, params.split, dev.folds, with_given)
    if len(rows) == tested.refitted_on:
        return tested, Shipment(rows=0, said=f"{as_it_is}.")
    [model] = refitted([tested], ranking, params, rows, dev.folds, runner)
    if model is None or _strays(model, ranking, dev):
        fault = "diverged" if model is None else "did worse on rows that it had learned from"
        return tested, Shipment(rows=0, said=f"{as_it_is}, because its refit {fault}.")

    # What it has now learned from is no longer out of range, or unseen.
    seen = {name: seen_in(rows.frame[name], model.table, rows.source) for name in model.profile}
    profile = {
        name: usual.model_copy(update={"span": seen[name].span, "labels": seen[name].labels})
        for name, usual in model.profile.items()
    }
    stay_out = test_set.is_given and not with_given
    model = model.model_copy(update={"profile": profile})
    if model.residuals and len(test) and not stay_out:
        model = model.model_copy(update={"residuals": _residuals(tested, ranking, dev.folds, test)})
    which = ", without your test rows" if stay_out else ", test rows included" * bool(len(test))
    each = tested.refitted_on or max(len(fold.train) for fold in dev.folds.folds)
    said = (
        f"The scores are those of fits that each learned from up to {each:,} rows. The model that "
        f"ships was then trained again on {len(rows):,}{which}."
    )
    return model, Shipment(rows=len(rows), said=said)


def _strays(refit: Model, ranking: Ranking, dev: DevSet) -> bool:
    """It has learned from the validation rows, so it should beat predictions that had not."""
    task, sample = ranking.task.built_in, slice(None, None, 1 + len(ranking.truth) // _CHECKED_ROWS)
    metric = "log_loss" if task.classes else "rmse" if task.sign < 0 else task.metric
    truth, rows = ranking.truth.take(sample), dev.folds.validation[sample]
    own = refit.predict_typed(dev.rows.frame[refit.columns].iloc[rows])
    constant = truth.totals(np.broadcast_to(ranking.constant, own.shape))
    error, before, blind = (
        task.score(truth, one, metric) for one in (own, ranking.predicted[sample], constant)
    )
    return not error <= (1 + _STRAY) * before + _SLACK * blind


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
    """From the tested model's errors on the test rows too, which in time are the latest known."""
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
