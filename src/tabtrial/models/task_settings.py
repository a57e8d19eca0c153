"""From the `data` and `champion` settings to a task."""

from tabtrial.config.data import Data
from tabtrial.config.params import Champion
from tabtrial.config.settings import BadSetting, setting
from tabtrial.core.errors import suggest
from tabtrial.core.imports import is_import_path
from tabtrial.core.rows import Targets
from tabtrial.data.names import positions, require
from tabtrial.models.custom_metric import CustomMetric
from tabtrial.models.task import USUAL_METRIC, Task, require_metric
from tabtrial.split.sets import Folds

_RARE = 0.35  # Of two classes the second is the one to find, unless the first is this rare.


def task_of(data: Data, folds: Folds, truth: Targets) -> Task:
    classes = folds.classes
    metric = _metric_for(data, "classification" if classes else "regression", truth)
    positive = 0 if len(classes) == 2 and truth.mean(truth.target == 0) < _RARE else 1
    custom = None
    if is_import_path(metric):
        custom = CustomMetric(path=metric, positive=positive if len(classes) == 2 else None)
        with setting("data.metric"):
            custom = custom.probed(truth, len(classes) or 1, data.greater_is_better)
    task = Task(
        classes=tuple(classes),
        metric=metric,
        tolerance=data.tolerance,
        positive=positive,
        quantile=data.quantile,
        power=data.tweedie_power or 1.5,
        exposure=data.exposure and require(data.exposure, folds.table.kinds, "data.exposure"),
        custom=custom,
    )
    task.require(task.built_in.metric, "data.metric")
    with setting("data.metric"):
        task.objective.check(truth.target)
    return task


def with_decision_rule(task: Task, champion: Champion) -> Task:
    """The rule turns its probabilities into a class."""
    if champion.threshold and len(task.classes) != 2:
        raise BadSetting("champion.threshold", "it is for two classes. Remove it.")
    if champion.costs and not task.classes:
        raise BadSetting("champion.costs", "they are for classes. Remove them.")
    costs, places = [1.0] * len(task.classes), positions(champion.costs, task.classes)
    for (label, cost), place in zip(champion.costs.items(), places, strict=True):
        if place < 0:
            message = f'unknown class "{label}". {suggest(label, task.classes)}'
            raise BadSetting("champion.costs", message)
        costs[place] = float(cost)
    rule = {"costs": tuple(costs) if champion.costs else (), "threshold": champion.threshold}
    return task.model_copy(update=rule)


def _metric_for(data: Data, kind: str, truth: Targets) -> str:
    """The stated one, or the one that the other settings call for."""
    metric = USUAL_METRIC[kind]
    if data.exposure:
        metric = "tweedie" if (truth.target % 1).any() else "poisson"
    metric = data.metric or ("pinball" if data.quantile else metric)
    if not is_import_path(metric):
        require_metric(metric, kind, "data.metric")
    needs = {
        "quantile": ["pinball"],
        "exposure": ["poisson", "tweedie"],
        "tweedie_power": ["tweedie"],
        "greater_is_better": [metric if is_import_path(metric) else "of your own"],
    }
    for name, suited in needs.items():
        if getattr(data, name) is not None and metric not in suited:
            message = f"it is for the metric {' or '.join(suited)}, not {metric}. Remove one."
            raise BadSetting(f"data.{name}", message)
    return metric
