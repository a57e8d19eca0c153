"""The linear baseline: least squares, logistic regression, or a linear model for any objective."""

import numpy as np

from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.models.families.network.predictor import Network, affine
from tabtrial.models.family import Family, FamilySettings, Fit, Report
from tabtrial.models.fold_data import FitSpec, FoldData, evenly_spaced
from tabtrial.models.member import Member
from tabtrial.models.objectives.cross_entropy import NEVER
from tabtrial.models.predictor import Predictor

_MOST_CELLS = 20_000_000
_BLOCK_ROWS = 65_536
_STEP = 1e-3


class LinearSettings(FamilySettings):
    @property
    def needs(self) -> tuple[str, ...]:
        return ("sklearn",)


class Linear(Family):
    name = "linear"
    Settings = LinearSettings
    Predictor = Network
    baseline = "the linear model"
    takes_any_objective = True

    def fit_one(
        self, settings: LinearSettings, data: FoldData, spec: FitSpec, report: Report
    ) -> Fit:
        x, truth = data.x[data.train[spec.fold]], data.truth.take(data.train[spec.fold])
        if data.task.classes:
            return Fit(_logistic(x, truth, data.task.outputs, spec.fold))
        if data.objective.kind == "squared":
            return Fit(_least_squares(x, truth, spec.fold))
        return Fit(data.member(_minimized(data, spec.fold), spec.fold))


def _minimized(data: FoldData, fold: int) -> Predictor:
    """Quantile regression or a GLM, by L-BFGS, with the light penalty of logistic regression."""
    from scipy.optimize import minimize

    rows = evenly_spaced(data.train[fold], _MOST_CELLS // data.x.shape[1])
    x, y, weight = data.x[rows].astype(float), data.y[rows], data.weight[rows] / len(rows)
    mean, spread = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    x = (x - mean) / spread

    def loss_and_gradient(coefficients: Array) -> tuple[float, Array]:
        slopes, outputs = coefficients[:-1], x @ coefficients[:-1] + coefficients[-1]
        below, above = (data.objective.loss(np, outputs + step, y) for step in (-_STEP, _STEP))
        each_row = weight * (above - below) / (2 * _STEP)  # The difference also rounds off corners.
        loss = weight @ (above + below) / 2 + slopes @ slopes / (2 * len(x))
        return loss, np.append(each_row @ x + slopes / len(x), each_row.sum())

    start, most = np.zeros(x.shape[1] + 1), {"maxiter": 200}
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=most).x
    slopes = found[:-1] / spread
    return affine(slopes[None], found[-1:] - slopes @ mean, fold).predictor


def _logistic(x: Array, truth: Targets, classes: int, fold: int) -> Member:
    from sklearn.linear_model import LogisticRegression

    mean = x.mean(axis=0, dtype=float)
    rows = slice(None, None, 1 + len(x) * max(x.shape[1], classes) // _MOST_CELLS)
    truth = truth.take(rows)
    present = np.unique(truth.target).astype(int)
    matrix, bias = np.zeros((classes, x.shape[1])), np.full(classes, NEVER)
    bias[present] = 0
    if len(present) > 1:
        found = LogisticRegression(max_iter=300).fit(x[rows] - mean, truth.target, truth.weight)
        learned = present[-len(found.coef_) :]  # Two classes share one row of coefficients.
        matrix[learned], bias[learned] = found.coef_, found.intercept_
    return affine(matrix, bias - matrix @ mean, fold)


def _least_squares(x: Array, truth: Targets, fold: int) -> Member:
    """The normal equations, summed in blocks: a float64 copy of a large table would not fit."""
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(x), _BLOCK_ROWS)]
    mean = sum(truth.weight[rows] @ x[rows] for rows in blocks) / truth.weight.sum()
    centre = truth.mean(truth.target)
    gram, moment = np.zeros((x.shape[1], x.shape[1])), np.zeros(x.shape[1])
    for rows in blocks:
        root = np.sqrt(truth.weight[rows])
        block = (x[rows] - mean) * root[:, None]
        gram += block.T @ block
        moment += block.T @ ((truth.target[rows] - centre) * root)
    varies = np.ptp(x, axis=0) > 0  # A constant input leaves only the mean's rounding error.
    scale = np.where(varies, np.sqrt(np.diag(gram)), np.inf)
    slopes = np.linalg.lstsq(gram / np.outer(scale, scale), moment / scale, rcond=1e-10)[0] / scale
    return affine(slopes[None], np.array([-slopes @ mean]), fold, centre)


FAMILY = Linear()
