"""Any estimator with scikit-learn's interface, by its import path."""

import difflib
import inspect
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tabtrial.families.estimator.predictor import Estimator, Live, save_estimator
from tabtrial.families.family import Family, Learned, Report, Seeded, Size, bad_argument
from tabtrial.families.outputs import finish
from tabtrial.families.pool import Fit, Pool
from tabtrial.imports import blame, is_import_path, resolve
from tabtrial.settings import BadSetting

# By package, unless the user says otherwise: fits already run side by side, and in silence.
_QUIET = {
    "catboost": {"verbose": 0, "allow_writing_files": False, "thread_count": 1},
    "lightgbm": {"verbose": -1, "n_jobs": 1},
    "xgboost": {"n_jobs": 1},
}


class EstimatorSettings(Seeded):
    settings: dict[str, Any] = {}

    @property
    def needs(self) -> tuple[str, ...]:
        return ("sklearn", "skops", self.model)


class Estimators(Family):
    Settings = EstimatorSettings
    Predictor = Estimator

    def claim(self, model: str) -> int:
        return int(is_import_path(model))

    def fit_one(self, settings: EstimatorSettings, pool: Pool, fit: Fit, report: Report) -> Learned:
        rows, classes = pool.train[fit.fold], len(pool.task.classes)
        y, present = pool.y[rows].astype(float), np.empty(0)
        if classes:  # Numbered without gaps, as some libraries demand.
            present, y = np.unique(y, return_inverse=True)
        with blame(settings.model), threadpool_limits(1, "openmp"):
            estimator = _make(settings)
            own = _parameters(estimator)
            if not any(_named(settings.settings, name) for name in ("random_state", "random_seed")):
                _set(estimator, dict.fromkeys(_named(own, "random_state"), fit.state))
            if fit.rate:
                _set(estimator, dict.fromkeys(_named(own, "learning_rate"), fit.rate))
            weights = {str(_weight_argument(estimator)): pool.truth.weight[rows]}
            estimator.fit(pool.x[rows].astype(float), y, **weights if pool.is_weighted else {})
        live = Live(settings.model, estimator, classes, present.astype(int).tolist())
        if fit.search:  # Saving can take longer than fitting, and a search keeps only the score.
            _, scored = pool.scored(fit.fold)
            predicted = finish(live.outputs(pool.x[scored].T), pool.targets[fit.fold], pool.task)
            return Learned(None, pool.task.score(pool.truth.take(scored), predicted))
        return Learned(save_estimator(live, pool.x.shape[1]))

    def verify(self, settings: EstimatorSettings) -> None:
        own = _parameters(_make(settings))
        rates = _named(own, "learning_rate")
        if settings.learning_rate and (not rates or any(isinstance(own[n], str) for n in rates)):
            message = f"{settings.model} has no learning rate of this name."
            raise BadSetting(
                "learning_rate", f"{message} Remove it, or set its own under settings."
            )
        if settings.learning_rate and set(rates) & set(settings.settings):
            raise BadSetting("learning_rate", "it also stands under settings. Remove one.")

    def check(self, settings: EstimatorSettings, size: Size) -> int:
        estimator = _make(settings)
        if (kind := _task_of(estimator)) not in (None, size.task.kind):
            message = f"{settings.model} is for {kind}, and this is {size.task.kind}."
            raise BadSetting("model", f"{message} Choose another.")
        if size.is_weighted and not _weight_argument(estimator):
            message = f"{settings.model} takes no sample_weight, so it would ignore data.weight."
            raise BadSetting("model", f"{message} Choose another.")
        return 0


def _make(settings: EstimatorSettings) -> Any:
    """`model` names a class, a function that gives an estimator, or an estimator to copy."""
    from sklearn.base import clone

    found, given, path = resolve(settings.model), dict(settings.settings), settings.model
    is_instance = hasattr(found, "fit") and not inspect.isclass(found)
    with blame(path):
        if is_instance:
            estimator = clone(found, safe=False)
        elif callable(found):
            named = inspect.signature(found).parameters
            estimator = found(**{name: given.pop(name) for name in list(given) if name in named})
        else:
            estimator = None
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")) or hasattr(
        estimator, "layers"
    ):
        raise BadSetting(
            "model",
            f"{path} is no estimator with fit and predict. "
            "A function that builds a Keras model takes (inputs, outputs).",
        )
    known = list(_parameters(estimator))
    for name in given:
        # One that takes any keyword would pass over a misspelt one in silence.
        if name not in known and (
            not _takes_any(estimator) or difflib.get_close_matches(name, known, cutoff=0.85)
        ):
            raise bad_argument(path, name, known)
    with blame(path):
        _set(estimator, given)
        for part in [estimator, *_parameters(estimator).values()]:
            if hasattr(part, "fit") and (quiet := _QUIET.get(type(part).__module__.split(".")[0])):
                stated = part.get_params()
                _set(part, {k: v for k, v in quiet.items() if stated.get(k) is None})
    return estimator


def _parameters(estimator: Any) -> dict[str, Any]:
    """Those of its parts too. CatBoost's `get_params` lists only the ones that were given."""
    if not hasattr(estimator, "get_params"):
        return {}
    named = inspect.signature(type(estimator)).parameters
    return dict.fromkeys(name for name in named if name != "kwargs") | estimator.get_params()


def _named(parameters: dict[str, Any], name: str) -> list[str]:
    return [path for path in parameters if path.rpartition("__")[2] == name]


def _set(estimator: Any, values: dict[str, Any]) -> None:
    if values:
        estimator.set_params(**values)


def _takes_any(estimator: Any) -> bool:
    return "kwargs" in inspect.signature(type(estimator)).parameters


def _weight_argument(estimator: Any) -> str | None:
    if steps := getattr(estimator, "steps", None):
        name, last = steps[-1]
        return (inner := _weight_argument(last)) and f"{name}__{inner}"
    return (
        "sample_weight" if "sample_weight" in inspect.signature(estimator.fit).parameters else None
    )


def _task_of(estimator: Any) -> str | None:
    from sklearn.utils import get_tags

    try:
        kind = get_tags(estimator).estimator_type
    except AttributeError:  # It does not build on scikit-learn's classes.
        kind = getattr(estimator, "_estimator_type", None)
    return {"regressor": "regression", "classifier": "classification"}.get(kind)


FAMILY = Estimators()
