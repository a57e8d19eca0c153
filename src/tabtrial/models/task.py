"""What is predicted, and how it is scored."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tabtrial.config.data import Data
from tabtrial.config.params import Champion
from tabtrial.config.settings import BadSetting, require_known, setting
from tabtrial.core.errors import suggest
from tabtrial.core.rows import Targets
from tabtrial.core.store import Array, Record
from tabtrial.data.names import positions
from tabtrial.models.metrics import METRICS, MetricName, decide, f1_threshold
from tabtrial.models.objective import Objective
from tabtrial.models.objectives import parse_objective

_USUAL_METRIC = {"regression": "rmse", "classification": "log_loss"}
_USUAL_OBJECTIVE = {"regression": "squared", "classification": "cross_entropy"}
_RARE = 0.35  # Of two classes the second is the one to find, unless the first is this rare.


class Task(Record):
    classes: tuple[str, ...] = ()
    metric: MetricName
    tolerance: float | str | None = None
    positive: int = 1  # Of two classes, the one that precision, recall and a threshold are about.
    costs: tuple[float, ...] = ()  # Of missing a row of each class.
    threshold: float | str | None = None  # "f1", until it is fitted.

    @classmethod
    def of(cls, data: Data, classes: list[str], truth: Targets) -> Task:
        with setting("data.metric"):
            metric = data.metric or _USUAL_METRIC["classification" if classes else "regression"]
            require_known(metric, "metric", METRICS)
        first_is_rare = len(classes) == 2 and truth.mean(truth.target == 0) < _RARE
        positive = 0 if first_is_rare else 1
        task = cls(
            classes=tuple(classes), metric=metric, tolerance=data.tolerance, positive=positive
        )
        task.require(metric, "data.metric")
        return task

    def deciding(self, champion: Champion) -> Task:
        """With the rule that turns its probabilities into a class."""
        if champion.threshold and len(self.classes) != 2:
            raise BadSetting("champion.threshold", "it is for two classes. Remove it.")
        if champion.costs and not self.classes:
            raise BadSetting("champion.costs", "they are for classes. Remove them.")
        costs, places = [1.0] * len(self.classes), positions(champion.costs, self.classes)
        for (label, cost), place in zip(champion.costs.items(), places, strict=True):
            if place < 0:
                message = f'unknown class "{label}". {suggest(label, self.classes)}'
                raise BadSetting("champion.costs", message)
            costs[place] = float(cost)
        rule = {"costs": tuple(costs) if champion.costs else (), "threshold": champion.threshold}
        return self.model_copy(update=rule)

    @property
    def objective(self) -> Objective:
        """What the constant baseline and the blend minimize."""
        return parse_objective(METRICS[self.metric].objective or self.usual_objective)

    @property
    def usual_objective(self) -> Objective:
        """What networks and trees minimize, unless a recipe says otherwise."""
        return parse_objective(_USUAL_OBJECTIVE[self.kind])

    @property
    def kind(self) -> str:
        return "classification" if self.classes else "regression"

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1

    @property
    def metrics(self) -> list[str]:
        """Those that are reported, the ranking metric first."""
        idle = {
            "accuracy": not self.classes and self.tolerance is None,
            "cost": not self.costs,
            **dict.fromkeys(["average_precision", "precision", "recall"], self.outputs > 2),
        }
        others = [name for name in self._known() if name != self.metric and not idle.get(name)]
        return [self.metric, *others]

    @property
    def sign(self) -> int:
        return METRICS[self.metric].sign

    @property
    def cut(self) -> float:
        """Of two classes: the probability from which the positive one is predicted."""
        if isinstance(self.threshold, float):
            return self.threshold
        return self.costs[1 - self.positive] / sum(self.costs) if self.costs else 0.5

    @property
    def skill_metric(self) -> str:
        """For telling a model from a constant. Under F1, noise beats one that flags nothing."""
        return "auc" if METRICS[self.metric].needs_both else self.metric

    def is_defined(self, truth: Targets, metric: str | None = None) -> bool:
        return not METRICS[metric or self.metric].needs_both or bool(np.ptp(truth.target))

    def fold_shares(self, folds: Sequence[Targets], metric: str | None = None) -> Array:
        """How much each counts in a mean over folds: by its rows, if it can be scored at all."""
        weights = np.array([fold.weight.sum() for fold in folds])
        defined = weights * [self.is_defined(fold, metric) for fold in folds]
        return np.asarray(defined / defined.sum() if defined.any() else weights / weights.sum())

    def require(self, metric: str, key: str) -> None:
        if metric not in self._known():
            known = ", ".join(self._known())
            raise BadSetting(key, f"{metric} is not for {self.kind}. Choose from: {known}.")
        if metric == "accuracy" and not self.classes and self.tolerance is None:
            message = "accuracy on numbers needs data.tolerance, such as 3.0, 15% or rounded."
            raise BadSetting(key, message)

    def score(self, truth: Targets, predicted: Array, metric: str | None = None) -> float:
        return float(METRICS[metric or self.metric].score(*self._arguments(truth, predicted)))

    def scores(self, truth: Targets, predicted: Array) -> dict[str, float]:
        return {metric: self.score(truth, predicted, metric) for metric in self.metrics}

    def influence(self, truth: Targets, predicted: Array, metric: str | None = None) -> Array:
        """The empirical influence function: how far each row moves the score, times n."""
        own = METRICS[metric or self.metric]
        terms = own.terms(*self._arguments(truth, predicted))
        mean = truth.mean(terms)
        influence = (terms - mean) * (truth.weight / truth.weight.mean())
        return np.asarray(influence / (2 * np.sqrt(mean) or 1) if own.root else influence)

    def signed_loss(self, score: float) -> float:
        """A sort key for ranking scores: the best first, and NaN last."""
        return self.sign * score if np.isfinite(score) else np.inf

    def error(self, score: float) -> float:
        """How far a score is from a perfect one."""
        return score if self.sign > 0 else 1 - score

    def best_constant(self, truth: Targets) -> Array:
        return self.objective.constant(truth, self.outputs)

    def decide(self, predicted: Array) -> Array:
        """(rows, classes) probabilities -> each row's class."""
        return np.asarray(decide(np, predicted, self.costs, self.positive, self.threshold))

    def confusion(self, truth: Targets, predicted: Array) -> Array:
        """(actual, predicted): the weight of the rows. Those of an unknown class are left out."""
        counts, known = np.zeros((self.outputs, self.outputs)), truth.target >= 0
        pair = truth.target[known].astype(int), self.decide(predicted)[known]
        np.add.at(counts, pair, truth.weight[known])
        return counts

    def settled(self, truth: Targets, predicted: Array) -> Task:
        """With a threshold of "f1" fitted on these rows."""
        if self.threshold != "f1":
            return self
        score = predicted[:, self.positive].astype(float)
        lowest = f1_threshold(np, truth.target == self.positive, score, truth.weight)
        halfway = (lowest + score[score < lowest].max(initial=0)) / 2  # To the next row below.
        return self.model_copy(update={"threshold": float(halfway)})

    def _known(self) -> list[str]:
        return [name for name, metric in METRICS.items() if self.kind in metric.tasks]

    def _arguments(self, truth: Targets, predicted: Array) -> tuple[Any, ...]:
        return np, truth.target, predicted.astype(float), truth.weight, self
