"""Any estimator with scikit-learn's interface, by its import path."""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tabtrial.config.settings import BadSetting
from tabtrial.core.errors import Problem, suggest
from tabtrial.core.imports import blame, is_import_path, parameters_of
from tabtrial.data.names import positions
from tabtrial.models.families.estimator.arguments import (
    assign,
    make_estimator,
    named,
    parameters,
    weight_argument,
)
from tabtrial.models.families.estimator.named_inputs import (
    mentions,
    monotone_parameter,
    set_up_inputs,
)
from tabtrial.models.families.estimator.predictor import Estimator, Live, save_estimator
from tabtrial.models.family import Family, Fit, Report, Seeded, Size
from tabtrial.models.fold_data import FitSpec, FoldData

_TASKS = {"regressor": "regression", "classifier": "classification"}


class EstimatorSettings(Seeded):
    settings: dict[str, Any] = {}

    def make(self) -> Any:
        return make_estimator(self.model, self.settings)

    def reads(self, task: str | None) -> set[str]:
        own = parameters(self.make())
        rates = named(own, "learning_rate")
        has_rate = rates and not any(isinstance(rate, str) for rate in rates.values())
        is_seeded = any(named(self.settings, name) for name in ("random_state", "random_seed"))
        unread = set() if named(own, "random_state") and not is_seeded else {"seeds", "seed"}
        if not has_rate or named(self.settings, "learning_rate"):
            unread.add("learning_rate")
        return super().reads(task) - unread

    @property
    def needs(self) -> tuple[str, ...]:
        return ("sklearn", "skops", self.model)


class Estimators(Family):
    Settings = EstimatorSettings
    Predictor = Estimator

    def claim(self, model: str) -> int:
        return int(is_import_path(model))

    def fit_one(
        self, settings: EstimatorSettings, data: FoldData, spec: FitSpec, report: Report
    ) -> Fit:
        rows, classes = data.train[spec.fold], data.task.classes
        y, present = data.y[rows].astype(float), []
        if classes:  # Numbered without gaps, as some libraries demand.
            seen, y = np.unique(y, return_inverse=True)
            present = seen.astype(int).tolist()
        with blame(settings.model), threadpool_limits(1, "openmp"):
            estimator = settings.make()
            own = parameters(estimator)
            if "seeds" in settings.reads(None):
                assign(estimator, dict.fromkeys(named(own, "random_state"), spec.state))
            if spec.rate:
                assign(estimator, dict.fromkeys(named(own, "learning_rate"), spec.rate))
            for path, given in (named(own, "class_weight") | named(own, "class_weights")).items():
                if isinstance(given, dict):
                    assign(estimator, {path: _renumbered(given, classes, present)})
            x, names = set_up_inputs(settings.model, estimator, data, spec.fold)
            more: dict[str, Any] = {}
            if data.is_weighted:
                more[str(weight_argument(estimator))] = data.weight[rows]
            if "feature_names" in parameters_of(estimator.fit):
                more["feature_names"] = names
            is_named = any(mentions(value, set(names)) for value in parameters(estimator).values())
            live = Live(
                settings.model, estimator, len(classes), present, names if is_named else None
            )
            estimator.fit(live.table(x), y, **more)
        if spec.search:  # Saving can take longer than fitting, and a search keeps only the score.
            _, scored = data.scored(spec.fold)
            return Fit(None, data.score(live.outputs(data.x[scored].T), scored, spec.fold))
        return Fit(data.member(save_estimator(live, data.x.shape[1]), spec.fold))

    def can_be_monotone(self, settings: EstimatorSettings) -> bool:
        return monotone_parameter(settings.make()) is not None

    def verify(self, settings: EstimatorSettings) -> None:
        own = parameters(settings.make())
        if any(getattr(value, "__name__", "") == "<lambda>" for value in own.values()):
            raise BadSetting("model", "a lambda cannot be saved. Use a function with a name.")
        if "ovo" in named(own, "decision_function_shape").values():
            raise BadSetting("model", "ovo gives margins for pairs, not for classes. Use ovr.")

    def check(self, settings: EstimatorSettings, size: Size) -> int:
        estimator = settings.make()
        if (kind := _task_of(estimator)) not in (None, size.task.kind):
            message = f"{settings.model} is for {kind}, and this is {size.task.kind}."
            raise BadSetting("model", f"{message} Choose another.")
        if size.is_weighted and not weight_argument(estimator):
            message = f"{settings.model} takes no sample_weight, so it would ignore data.weight."
            raise BadSetting("model", f"{message} Choose another.")
        return 0


def _renumbered(
    weights: dict[Any, Any], classes: tuple[str, ...], present: list[int]
) -> dict[int, Any]:
    """Weights by the user's labels, as weights by the numbers that the estimator is given."""
    by_place = dict(zip(positions(map(str, weights), classes), weights.items(), strict=True))
    if -1 in by_place:
        label = str(by_place[-1][0])
        raise Problem(f'class_weight: unknown class "{label}". {suggest(label, classes)}')
    return {i: by_place.get(place, (None, 1))[1] for i, place in enumerate(present)}


def _task_of(estimator: Any) -> str | None:
    from sklearn.utils import get_tags

    try:
        kind = get_tags(estimator).estimator_type
    except AttributeError:  # It does not build on scikit-learn's classes.
        kind = getattr(estimator, "_estimator_type", None)
    return kind and _TASKS.get(kind, "another task")


FAMILY = Estimators()
