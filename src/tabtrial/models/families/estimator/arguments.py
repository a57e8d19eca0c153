"""Make the estimator that a recipe names, and find its parameters."""

import inspect
from collections.abc import Mapping
from typing import Any

from tabtrial.config.settings import BadSetting
from tabtrial.core.imports import blame, parameters_of, resolve, takes_any
from tabtrial.models.family import bad_argument

# By package: fits already run side by side, and in silence. The user's own value for any one of
# the synonyms stands.
_QUIET: dict[str, dict[tuple[str, ...], Any]] = {
    "catboost": {
        ("verbose", "silent", "logging_level", "verbose_eval"): 0,
        ("allow_writing_files",): False,
        ("thread_count",): 1,
    },
    "lightgbm": {("verbose", "verbosity"): -1, ("n_jobs", "num_threads"): 1},
    "xgboost": {("n_jobs",): 1},
}


def make_estimator(path: str, arguments: Mapping[str, Any]) -> Any:
    """`path` names a class, a function that gives an estimator, or an estimator to copy."""
    from sklearn.base import clone

    found, given = resolve(path), dict(arguments)
    estimator: Any = None
    with blame(path):
        if hasattr(found, "fit") and not inspect.isclass(found):
            estimator = clone(found, safe=False)
        elif callable(found):
            # These libraries take any keyword, and pass over an unknown one in silence.
            is_open = takes_any(found) and package_of(found) not in _QUIET
            named = [name for name in given if is_open or name in parameters_of(found)]
            estimator = found(**{name: given.pop(name) for name in named})
        if not all(hasattr(estimator, name) for name in ("fit", "predict")) or hasattr(
            estimator, "layers"
        ):
            message = "A function that builds a Keras model takes (inputs, outputs)."
            raise BadSetting("model", f"{path} is no estimator with fit and predict. {message}")

        known = known_parameters(estimator)
        for name in given:
            if name not in known:
                raise bad_argument(path, name, known)
        assign(estimator, given)
        for part in [estimator, *parameters(estimator).values()]:
            for names, value in (
                _QUIET.get(package_of(part), {}).items() if hasattr(part, "fit") else ()
            ):
                if all(part.get_params().get(name) is None for name in names):
                    assign(part, {names[0]: value})
    return estimator


def parameters(estimator: Any) -> dict[str, Any]:
    """Those of its parts too. CatBoost's `get_params` lists only the ones that were given."""
    if not hasattr(estimator, "get_params"):
        return {}
    declared = parameters_of(type(estimator)).values()
    names = (one.name for one in declared if one.kind != one.VAR_KEYWORD)
    return dict.fromkeys(names) | estimator.get_params()


def known_parameters(estimator: Any) -> list[str]:
    return [*parameters(estimator), *_further(estimator)]


def named(own: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The parameters of this name, in any part of a pipeline."""
    return {path: value for path, value in own.items() if path.rpartition("__")[2] == name}


def assign(estimator: Any, values: Mapping[str, Any]) -> None:
    if values:
        estimator.set_params(**values)


def weight_argument(estimator: Any) -> str | None:
    """The keyword by which its `fit` takes each row's weight, or hands it on."""
    if steps := getattr(estimator, "steps", None):
        name, last = steps[-1]
        return (inner := weight_argument(last)) and f"{name}__{inner}"
    takes = "sample_weight" in parameters_of(estimator.fit) or takes_any(estimator.fit)
    return "sample_weight" if takes else None


def package_of(thing: Any) -> str:
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def _further(estimator: Any) -> list[str]:
    """LightGBM has many more parameters than its classes declare."""
    if package_of(estimator) != "lightgbm":
        return []
    return list(resolve("lightgbm.basic._ConfigAliases")._get_all_param_aliases())
