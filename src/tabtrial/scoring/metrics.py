"""Metrics, written once for NumPy and for the compiled loop.

Each gives a term for every row, whose mean is the score; paired comparisons use the same terms.

    xp:        an array namespace
    truth:     (rows,), the target, or the class's position as a float (-1 for an unknown class)
    predicted: (rows, 1) in the target's units, or (rows, classes) probabilities
    weight:    (rows,), 1 for a row and 0 for padding
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from tabtrial.settings import BadSetting, one_of
from tabtrial.store import Array, Record

SMALLEST_PROBABILITY = 1e-15
TASKS = {"regression": "rmse", "classification": "log_loss"}  # Each with its default metric.


class Task(Record):
    """What is predicted, and how it is scored."""

    classes: tuple[str, ...] = ()
    metric: str
    tolerance: float | str | None = None

    @property
    def kind(self) -> str:
        return "classification" if self.classes else "regression"

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1

    @property
    def metrics(self) -> list[str]:
        """Those that apply, the ranking metric first."""
        others = [name for name in _metrics_for(self.kind) if name != self.metric]
        if not self.classes and self.tolerance is None:
            others = [name for name in others if name != "accuracy"]
        return [self.metric, *others]

    def require(self, metric: str, key: str) -> None:
        if metric not in _metrics_for(self.kind):
            known = ", ".join(_metrics_for(self.kind))
            raise BadSetting(key, f"{metric} is not for {self.kind}. Choose from: {known}.")
        if metric == "accuracy" and not self.classes and self.tolerance is None:
            message = "accuracy on numbers needs data.tolerance, such as 3.0, 15% or rounded."
            raise BadSetting(key, message)

    def score(self, truth: Array, predicted: Array, metric: str | None = None) -> float:
        arrays = truth, predicted.astype(float), np.ones(len(truth))
        return float(METRICS[metric or self.metric].score(np, *arrays, self))

    def scores(self, truth: Array, predicted: Array) -> dict[str, float]:
        return {metric: self.score(truth, predicted, metric) for metric in self.metrics}

    def influence(self, truth: Array, predicted: Array) -> Array:
        """(rows,): how much each row pulls on the ranking score."""
        metric = METRICS[self.metric]
        terms = metric.terms(np, truth, predicted.astype(float), np.ones(len(truth)), self)
        return np.asarray(terms / (2 * np.sqrt(terms.mean()) or 1) if metric.root else terms)

    @property
    def sign(self) -> int:
        return METRICS[self.metric].sign

    def badness(self, score: float) -> float:
        """A sort key for ranking scores: the best first, and NaN last."""
        return self.sign * score if np.isfinite(score) else np.inf


@dataclass(frozen=True)
class Metric:
    label: str
    terms: Callable[[Any, Any, Any, Any, Task], Any]
    tasks: tuple[str, ...]
    sign: int = 1  # Times the score, lower is better.
    root: bool = False
    unit: str = ""

    def score(self, xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
        mean = _mean(xp, self.terms(xp, truth, predicted, weight, task), weight)
        return xp.sqrt(mean) if self.root else mean


def _mean(xp: Any, terms: Any, weight: Any) -> Any:
    return xp.sum(terms * weight) / xp.sum(weight)


def _one_hot(xp: Any, truth: Any, task: Task) -> Any:
    positions = xp.astype(xp.arange(task.outputs), truth.dtype)
    return xp.astype(truth[:, None] == positions, truth.dtype)


def _squared(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    return xp.square(predicted[:, 0] - truth)


def _absolute(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    return xp.abs(predicted[:, 0] - truth)


def _explained(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    variance = _mean(xp, xp.square(truth - _mean(xp, truth, weight)), weight)
    return 1 - xp.square(predicted[:, 0] - truth) / xp.where(variance > 0, variance, variance + 1)


def _correct(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    if task.classes:
        right = xp.astype(xp.argmax(predicted, 1), truth.dtype) == truth
    elif task.tolerance == "rounded":
        right = xp.round(predicted[:, 0]) == xp.round(truth)
    elif isinstance(task.tolerance, str):
        right = xp.abs(predicted[:, 0] - truth) <= float(task.tolerance[:-1]) / 100 * xp.abs(truth)
    else:
        right = xp.abs(predicted[:, 0] - truth) <= task.tolerance
    return xp.astype(right, truth.dtype)


def _surprise(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    likelihood = xp.sum(_one_hot(xp, truth, task) * predicted, 1)
    return -xp.log(xp.maximum(likelihood, SMALLEST_PROBABILITY))


def _ranked(xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
    """AUC, one class against the rest, averaged. The terms are DeLong's placement values."""
    total, present = 0.0, 0.0
    for position in range(task.outputs) if task.outputs > 2 else [1]:
        score = predicted[:, position]
        inside = xp.astype(truth == position, truth.dtype) * weight
        outside = weight - inside
        beats, is_beaten = _share_below(xp, score, outside), _share_below(xp, -score, inside)
        members, others = xp.maximum(xp.sum(inside), 1), xp.maximum(xp.sum(outside), 1)
        auc = xp.sum(beats * inside) / members
        pull = (beats - auc) * inside / members + (is_beaten - auc) * outside / others
        defined = xp.astype(xp.sum(inside) * xp.sum(outside) > 0, truth.dtype)
        total, present = total + defined * (auc - 0.5 + pull * xp.sum(weight)), present + defined
    return 0.5 + total / xp.maximum(present, 1)


def _share_below(xp: Any, score: Any, among: Any) -> Any:
    """For each row, the share of the rows `among` that score lower. A tie counts as half."""
    ladder = xp.sort(xp.where(among > 0, score, np.inf))
    count = xp.searchsorted(ladder, score, "left") + xp.searchsorted(ladder, score, "right")
    return xp.astype(count, score.dtype) / (2 * xp.maximum(xp.sum(among), 1))


_NUMBERS, _CLASSES = ("regression",), ("classification",)

METRICS = {
    "rmse": Metric("RMSE", _squared, _NUMBERS, root=True, unit="{target}"),
    "mae": Metric("MAE", _absolute, _NUMBERS, unit="{target}"),
    "r2": Metric("R²", _explained, _NUMBERS, sign=-1),
    "mse": Metric("MSE", _squared, _NUMBERS, unit="{target}²"),
    "log_loss": Metric("log loss", _surprise, _CLASSES, unit="nats"),
    "auc": Metric("AUC", _ranked, _CLASSES, sign=-1),
    "accuracy": Metric("accuracy", _correct, _NUMBERS + _CLASSES, sign=-1),
}

MetricName = Annotated[str, one_of("metric", *METRICS)]


def _metrics_for(kind: str) -> list[str]:
    return [name for name, metric in METRICS.items() if kind in metric.tasks]
