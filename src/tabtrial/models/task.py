"""What is predicted, and how it is scored."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from tabtrial.config.settings import BadSetting, require_known, setting
from tabtrial.core.imports import is_import_path
from tabtrial.core.rows import Targets
from tabtrial.core.store import Array, Record
from tabtrial.models.custom_metric import CustomMetric
from tabtrial.models.decisions import decide, f1_threshold
from tabtrial.models.metrics import METRICS, Metric
from tabtrial.models.objective import Objective
from tabtrial.models.objectives import parse_objective

USUAL_METRIC = {"regression": "rmse", "classification": "log_loss"}
_USUAL_OBJECTIVE = {"regression": "squared", "classification": "cross_entropy"}


def _known_metric(name: str) -> str:
    return name if is_import_path(name) else require_known(name, "metric", METRICS)


def require_metric(metric: str, kind: str, key: str) -> None:
    """`kind` is the task's. An error lists only the metrics that suit it."""
    suited = [name for name, one in METRICS.items() if kind in one.tasks]
    if metric in METRICS and metric not in suited:
        raise BadSetting(key, f"{metric} is not for {kind}. Choose from: {', '.join(suited)}.")
    with setting(key):
        require_known(metric, "metric", suited)


class Task(Record):
    classes: tuple[str, ...] = ()
    metric: Annotated[str, AfterValidator(_known_metric)]
    tolerance: float | str | None = None
    positive: int = 1  # Of two classes, the one that precision, recall and a threshold are about.
    costs: tuple[float, ...] = ()  # Of missing a row of each class.
    threshold: float | str | None = None  # "f1", until it is fitted.
    quantile: float | None = None
    power: float = 1.5  # Tweedie's.
    exposure: str | None = None  # The column that predictions are in proportion to.
    custom: CustomMetric | None = None  # If `metric` is the user's own.

    @property
    def objective(self) -> Objective:
        """What training, the baselines and the blend minimize."""
        kind = METRICS[self.built_in.metric].objective
        return self.with_own_settings(parse_objective(kind or self.usual_objective))

    def with_own_settings(self, objective: Objective) -> Objective:
        """A quantile or a power that it does not state is the task's."""
        unstated = type(objective).model_fields.keys() - objective.model_fields_set
        own = {name: value for name, value in self if name in unstated and value is not None}
        return objective.model_copy(update=own)

    @property
    def built_in(self) -> Task:
        """With the usual metric in place of the user's own, which cannot be compiled."""
        usual = {"metric": USUAL_METRIC[self.kind], "custom": None}
        return self.model_copy(update=usual) if self.custom else self

    def about(self, metric: str | None = None) -> Metric:
        """Here and below, no `metric` means the ranking one."""
        if own := self._own(metric):
            return Metric(self.metric, "your own metric", sign=own.sign)
        return METRICS[metric or self.metric]

    def perfect(self, metric: str | None = None) -> float:
        """The best possible score."""
        if own := self._own(metric):
            return own.perfect
        return 0 if self.about(metric).sign > 0 else 1

    @property
    def usual_objective(self) -> Objective:
        """For a family that can minimize no other."""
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
        usual = (n for n, one in METRICS.items() if self.kind in one.tasks and not one.on_request)
        return [self.metric, *(n for n in usual if n != self.metric and not idle.get(n))]

    @property
    def sign(self) -> int:
        return self.about().sign

    @property
    def cut(self) -> float:
        """Of two classes: the probability from which the positive one is predicted."""
        if isinstance(self.threshold, float):
            return self.threshold
        return self.costs[1 - self.positive] / sum(self.costs) if self.costs else 0.5

    @property
    def skill_metric(self) -> str:
        """For telling a model from a constant. Under F1, noise beats one that flags nothing."""
        return "auc" if self.about().needs_both else self.metric

    def is_defined(self, truth: Targets, metric: str | None = None) -> bool:
        return not self.about(metric).needs_both or bool(np.ptp(truth.target))

    def fold_shares(self, folds: Sequence[Targets], metric: str | None = None) -> Array:
        """How much each counts in a mean over folds: by its rows, if it can be scored at all."""
        weights = np.array([fold.weight.sum() for fold in folds])
        defined = weights * [self.is_defined(fold, metric) for fold in folds]
        return np.asarray(defined / defined.sum() if defined.any() else weights / weights.sum())

    def require(self, metric: str, key: str) -> None:
        require_metric(metric, self.kind, key)
        if metric == "accuracy" and not self.classes and self.tolerance is None:
            message = "accuracy on numbers needs data.tolerance, such as 3.0, 15% or rounded."
            raise BadSetting(key, message)
        if metric == "pinball" and self.quantile is None:
            raise BadSetting(key, "pinball needs a quantile: --quantile 0.9 (data.quantile).")

    def score(self, truth: Targets, predicted: Array, metric: str | None = None) -> float:
        if own := self._own(metric):
            return own.score(truth, predicted)
        return float(METRICS[metric or self.metric].score(*self._arguments(truth, predicted)))

    def scores(self, truth: Targets, predicted: Array) -> dict[str, float]:
        return {metric: self.score(truth, predicted, metric) for metric in self.metrics}

    def influence(self, truth: Targets, predicted: Array, metric: str | None = None) -> Array:
        """The empirical influence function: how far each row moves the score, times n."""
        if own := self._own(metric):
            return own.influence(truth, predicted)
        about = self.about(metric)
        terms = about.terms(*self._arguments(truth, predicted))
        mean = truth.mean(terms)
        influence = (terms - mean) * (truth.weight / truth.weight.mean())
        return np.asarray(influence / (2 * np.sqrt(mean) or 1) if about.root else influence)

    def signed_loss(self, score: float) -> float:
        """A sort key for ranking scores: the best first, and NaN last."""
        return self.sign * score if np.isfinite(score) else np.inf

    def error(self, score: float) -> float:
        """How far a score is from a perfect one."""
        return abs(score - self.perfect())

    def trials(self, truth: Targets, predicted: Array, metric: str | None = None) -> float | None:
        """If the score is a share: about how many independent trials it rests on, at most."""
        if (count := self.about(metric).trials) is None:
            return None
        weight = truth.weight * truth.weight.sum() / (truth.weight @ truth.weight)  # After Kish.
        actual = said = np.array([weight.sum()])
        if self.classes:  # An unknown class counts as the last.
            decided = self.settled(truth, predicted).decide(predicted)
            chosen = truth.target.astype(int) % self.outputs, decided
            actual, said = (np.bincount(one, weight, self.outputs) for one in chosen)
        return count(self, actual, said, self.score(truth, predicted, metric))

    @property
    def degree(self) -> float:
        """The deviance of a total is that of its rate, times the exposure to this power."""
        return 2 - self.power if self.metric == "tweedie" else 1

    def best_constant(self, truth: Targets) -> Array:
        """(outputs,), for each unit of exposure."""
        return self.objective.constant(truth.as_rates(self.degree), self.outputs)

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

    def _own(self, metric: str | None) -> CustomMetric | None:
        return self.custom if metric in (None, self.metric) else None

    def _arguments(self, truth: Targets, predicted: Array) -> tuple[Any, ...]:
        return np, truth.target, predicted.astype(float), truth.weight, self
