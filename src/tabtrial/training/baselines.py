"""The models to beat: the constant prediction, linear or logistic regression, and XGBoost."""

import warnings
from collections.abc import Callable

import numpy as np

from tabtrial.model.forward import Architecture
from tabtrial.model.members import Member, Network, Trees, finish
from tabtrial.normalizers import Scaler
from tabtrial.params.recipe import Recipe
from tabtrial.scoring.metrics import METRICS
from tabtrial.store import Array
from tabtrial.training.jobs import Fit, Outcome, Pool

Report = Callable[[float], None]

_NEVER = -30.0  # The log-odds of a class that a fold's training rows lack.
_LOGISTIC_CELLS = 20_000_000
_BLOCK_ROWS = 65_536
_OBJECTIVES = {1: "reg:squarederror", 2: "binary:logistic"}  # By the number of outputs.


def train_constant(recipe: Recipe, fit: Fit, pool: Pool, report: Report) -> Outcome:
    truth = pool.truth[pool.train[fit.fold]]
    if pool.task.classes:
        shares = np.bincount(truth.astype(int), minlength=pool.task.outputs) / len(truth)
        bias, centre = np.log(np.maximum(shares, np.exp(_NEVER))), 0.0
    else:
        bias, centre = np.zeros(1), np.median(truth) if pool.task.metric == "mae" else truth.mean()
    return _affine(np.zeros((pool.task.outputs, pool.x.shape[1])), bias, centre, fit)


def train_linear(recipe: Recipe, fit: Fit, pool: Pool, report: Report) -> Outcome:
    """Least squares on the target as it is, or scikit-learn's logistic regression."""
    x, truth = pool.x[pool.train[fit.fold]], pool.truth[pool.train[fit.fold]]
    mean = x.mean(axis=0, dtype=float)
    if pool.task.classes:
        from sklearn.linear_model import LogisticRegression

        rows = slice(None, None, 1 + len(x) * max(x.shape[1], pool.task.outputs) // _LOGISTIC_CELLS)
        present = np.unique(truth[rows]).astype(int)
        if len(present) == 1:
            return train_constant(recipe, fit, pool, report)
        with warnings.catch_warnings(action="ignore"):  # Raw columns converge slowly.
            found = LogisticRegression(max_iter=300).fit(x[rows] - mean, truth[rows])
        matrix, bias = np.zeros((pool.task.outputs, x.shape[1])), np.full(pool.task.outputs, _NEVER)
        bias[present] = 0
        learned = present[-len(found.coef_) :]  # Two classes share one row of coefficients.
        matrix[learned], bias[learned] = found.coef_, found.intercept_
        return _affine(matrix, bias - matrix @ mean, 0, fit)

    # The normal equations, summed in blocks: a float64 copy of a large table would not fit.
    gram, moment = np.zeros((x.shape[1], x.shape[1])), np.zeros(x.shape[1])
    for start in range(0, len(x), _BLOCK_ROWS):
        block = x[start : start + _BLOCK_ROWS] - mean
        gram += block.T @ block
        moment += block.T @ (truth[start : start + _BLOCK_ROWS] - truth.mean())
    scale = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))
    slopes = np.linalg.lstsq(gram / np.outer(scale, scale), moment / scale, rcond=1e-10)[0] / scale
    return _affine(slopes[None], np.array([-slopes @ mean]), truth.mean(), fit)


def _affine(matrix: Array, bias: Array, centre: float, fit: Fit) -> Outcome:
    network = Network(
        architecture=Architecture(inputs=matrix.shape[1], outputs=len(bias)),
        weights=np.concatenate([matrix.ravel(), bias]).astype(np.float32),
    )
    target = Scaler(steps=[("zscore", [float(centre), 1.0])])
    return Outcome(Member(predictor=network, target=target, fold=fit.fold), 0.0, np.empty((0, 3)))


def train_trees(recipe: Recipe, fit: Fit, pool: Pool, report: Report) -> Outcome:
    import xgboost

    task, target, rows = pool.task, pool.targets[fit.fold], pool.train[fit.fold]
    settings = {
        "objective": _OBJECTIVES.get(task.outputs, "multi:softprob"),
        "num_class": task.outputs if task.outputs > 2 else 0,
        "eta": fit.rate,
        "max_depth": recipe.depth,
        "max_bin": recipe.bins,
        "subsample": recipe.row_share,
        "colsample_bynode": recipe.column_share,
        "min_child_weight": recipe.min_leaf,
        "lambda": recipe.l2,
        "seed": int(fit.random(0).integers(2**31)),
        "nthread": 1,
        "verbosity": 0,
    }
    training = xgboost.QuantileDMatrix(pool.x[rows], pool.y[rows], max_bin=recipe.bins, nthread=1)
    scored = [(xgboost.DMatrix(pool.x[i], nthread=1), pool.truth[i]) for i in pool.scored(fit.fold)]
    booster = xgboost.Booster(settings, [training, *(matrix for matrix, _ in scored)])

    def predict(matrix: xgboost.DMatrix) -> Array:
        margins = booster.predict(matrix, output_margin=True)
        return finish(margins.reshape(len(margins), -1), target, task)

    stopping = recipe.early_stopping
    metric = (stopping and stopping.metric) or task.metric
    every = recipe.evaluate_every or min(-(-recipe.trees // 20), 10)
    curve, kept, least, score = [], 0, np.inf, np.nan
    for trees in range(1, recipe.trees + 1):
        booster.update(training, trees - 1)
        if trees % every and trees < recipe.trees:
            continue
        report(trees / recipe.trees)
        on_training, on_validation = ((truth, predict(matrix)) for matrix, truth in scored)
        curve.append([trees, task.score(*on_training), task.score(*on_validation)])
        badness = METRICS[metric].sign * task.score(*on_validation, metric)
        if stopping is None or badness < least:
            kept, least, score = trees, badness, curve[-1][2]
        elif trees - kept >= stopping.patience:
            break
    saved = np.frombuffer(booster[: max(kept, 1)].save_raw("ubj"), np.uint8)
    predictor = Trees(inputs=pool.x.shape[1], booster=saved)
    return Outcome(
        Member(predictor=predictor, target=target, fold=fit.fold), score, np.array(curve)
    )


BASELINES = {"constant": train_constant, "linear": train_linear, "xgboost": train_trees}
