"""The table of metrics. Their formulas are in `metric_terms.py`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tabtrial.models import metric_terms

if TYPE_CHECKING:
    from tabtrial.models.task import Task

_NUMBERS, _CLASSES = ("regression",), ("classification",)


@dataclass(frozen=True)
class Metric:
    label: str
    meaning: str  # For someone who has never heard of it.
    terms: Callable[[Any, Any, Any, Any, Task], Any] = NotImplemented  # The user's own has none.
    tasks: tuple[str, ...] = ()
    sign: int = 1  # Times the score, lower is better.
    span: tuple[float, float] = (-math.inf, math.inf)  # Unless it is a loss or a share.
    root: bool = False
    unit: str = ""
    decides: bool = False  # It scores the class that is chosen, not the probabilities.
    needs_both: bool = False  # It means nothing on rows of a single class.
    objective: str | None = None  # The one that suits it, if that is not its task's usual one.
    on_request: bool = False  # It is reported only if it ranks.
    is_relative: bool = False  # It changes if a constant is added to the truth and the prediction.
    # For a share: (task, each class's weight, each one's predicted weight, the score) -> about how
    # many independent trials it rests on.
    trials: Callable[[Task, Any, Any, float], float] | None = None

    def score(self, xp: Any, truth: Any, predicted: Any, weight: Any, task: Task) -> Any:
        terms = self.terms(xp, truth, predicted, weight, task)
        mean = metric_terms.weighted_mean(xp, terms, weight)
        return xp.sqrt(mean) if self.root else mean


def _of_classes(counts: Any, task: Task) -> float:
    """The trials behind the event's share, or behind the mean of every class's."""
    return float(counts[task.positive]) if task.outputs == 2 else _of_all_classes(counts)


def _of_all_classes(counts: Any) -> float:
    return float((counts > 0).sum() ** 2 / ((1 / counts[counts > 0]).sum() or 1))


def _pairs(task: Task, actual: Any, said: Any, auc: float) -> float:
    """From the variance of an AUC by Newcombe (2006)."""
    rows, overlap = actual.sum(), (1 - auc) / (2 - auc) + auc / (1 + auc)
    return _of_classes(actual * (rows - actual) / (1 + (rows / 2 - 1) * overlap), task)


METRICS = {
    "rmse": Metric(
        "RMSE",
        "an average of the errors in which large ones count most",
        metric_terms.squared_error,
        _NUMBERS,
        root=True,
        unit="{target}",
    ),
    "mae": Metric(
        "MAE",
        "the average size of the errors",
        metric_terms.absolute_error,
        _NUMBERS,
        unit="{target}",
        objective="absolute",
    ),
    "r2": Metric(
        "R²",
        "the share of the target's variation that is explained",
        metric_terms.explained_variance,
        _NUMBERS,
        sign=-1,
        span=(-math.inf, 1),
    ),
    "mse": Metric(
        "MSE",
        "the average of the squared errors",
        metric_terms.squared_error,
        _NUMBERS,
        unit="{target}²",
    ),
    "mape": Metric(
        "MAPE",
        "the average size of the errors, as a share of the truth",
        metric_terms.percentage_error,
        _NUMBERS,
        objective="percentage",
        on_request=True,
        is_relative=True,
    ),
    "pinball": Metric(
        "pinball loss",
        "the average size of the errors, weighted so that the quantile that you asked for wins",
        metric_terms.pinball_loss,
        _NUMBERS,
        unit="{target}",
        objective="quantile",
        on_request=True,
    ),
    "poisson": Metric(
        "Poisson deviance",
        "how unlikely the true counts are, given the predicted ones",
        metric_terms.poisson_deviance,
        _NUMBERS,
        objective="poisson",
        on_request=True,
        is_relative=True,
    ),
    "tweedie": Metric(
        "Tweedie deviance",
        "how unlikely the true amounts are, given the predicted ones",
        metric_terms.tweedie_deviance,
        _NUMBERS,
        objective="tweedie",
        on_request=True,
        is_relative=True,
    ),
    "log_loss": Metric(
        "log loss",
        "how little probability the true class was given",
        metric_terms.nll,
        _CLASSES,
        unit="nats",
    ),
    "auc": Metric(
        "AUC",
        "how often a row of a class is ranked above a row outside it",
        metric_terms.one_vs_rest(metric_terms.auc_placements, 0.5),
        _CLASSES,
        sign=-1,
        needs_both=True,
        trials=_pairs,
    ),
    "accuracy": Metric(
        "accuracy",
        "the share of predictions that are right",
        metric_terms.correct,
        _NUMBERS + _CLASSES,
        sign=-1,
        decides=True,
        trials=lambda task, actual, said, _: actual.sum(),
    ),
    "average_precision": Metric(
        "average precision",
        "the share of flagged rows that are right, over all thresholds",
        metric_terms.one_vs_rest(metric_terms.average_precision, 0),
        _CLASSES,
        sign=-1,
        needs_both=True,
        trials=lambda task, actual, said, _: _of_classes(actual, task),
    ),
    "f1": Metric(
        "F1",
        "a balance of catching a class and flagging it rightly",
        metric_terms.overlap(0.5),
        _CLASSES,
        sign=-1,
        decides=True,
        needs_both=True,
        trials=lambda task, actual, said, f1: _of_classes(actual + said, task) * (1 - f1 / 2),
    ),
    "precision": Metric(
        "precision",
        "the share of flagged rows that are right",
        metric_terms.overlap(0),
        _CLASSES,
        sign=-1,
        decides=True,
        needs_both=True,
        trials=lambda task, actual, said, _: _of_classes(said, task),
    ),
    "recall": Metric(
        "recall",
        "the share of a class's rows that are caught",
        metric_terms.overlap(1),
        _CLASSES,
        sign=-1,
        decides=True,
        needs_both=True,
        trials=lambda task, actual, said, _: _of_classes(actual, task),
    ),
    "balanced_accuracy": Metric(
        "balanced accuracy",
        "the share that is caught, averaged over the classes",
        metric_terms.mean_recall,
        _CLASSES,
        sign=-1,
        decides=True,
        trials=lambda task, actual, said, _: _of_all_classes(actual),
    ),
    "mcc": Metric(
        "MCC",
        "the correlation between the predicted and the true class",
        metric_terms.matthews,
        _CLASSES,
        sign=-1,
        span=(-1, 1),
        decides=True,
        needs_both=True,
        on_request=True,
    ),
    "cost": Metric(
        "cost",
        "what the mistakes cost, for each row",
        metric_terms.cost,
        _CLASSES,
        unit="a row",
        decides=True,
    ),
}
