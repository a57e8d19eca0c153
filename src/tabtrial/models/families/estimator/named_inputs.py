"""An estimator's settings that are about single inputs. Their places differ from fold to fold."""

import re
from collections.abc import Collection, Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from tabtrial.core.errors import Problem, suggest
from tabtrial.core.store import Array
from tabtrial.data.names import find
from tabtrial.features.transformer import FeatureName
from tabtrial.models.families.estimator.arguments import (
    assign,
    known_parameters,
    package_of,
    parameters,
)
from tabtrial.models.families.estimator.predictor import WELL_KNOWN
from tabtrial.models.fold_data import FoldData

MONOTONE = ("monotone_constraints", "monotonic_cst")
_BY_PLACE = (
    *MONOTONE,
    *("interaction_constraints", "interaction_cst", "feature_weights", "feature_contri"),
    *("categorical_features", "categorical_feature", "cat_features", "ignored_features"),
)
_MOST_SHOWN = 12


def _input_names(names: Sequence[FeatureName], width: int) -> list[str]:
    """A fold with fewer inputs than another is padded."""
    return [*(one.name for one in names), *(f"padding {i}" for i in range(width - len(names)))]


def _require_places_match(model: str, own: Mapping[str, Any], names: Sequence[FeatureName]) -> None:
    """A list by place is meant for the table's columns, so the inputs must be just those."""
    are_columns = all((name,) == columns for name, columns in names)
    for path, value in own.items():
        if path.rpartition("__")[2] not in _BY_PLACE or not _goes_by_place(value):
            continue
        is_whole = path not in MONOTONE or len(re.findall(r"-?\d+", str(value))) == len(names)
        if not (are_columns and is_whole):
            shown = ", ".join(name for name, _ in names[:_MOST_SHOWN])
            example = f"{{{names[0].name}: 1}}, or use data.monotone"
            raise Problem(
                f"{model}: {path} goes by place, and its {len(names):,} inputs are {shown}"
                f"{', ...' * (len(names) > _MOST_SHOWN)}. "
                f"Name them{f', as in {example}' * (path in MONOTONE)}."
            )


def _signs_by_place(model: str, given: Mapping[Any, Any], names: Sequence[str]) -> list[int]:
    signs = [0] * len(names)
    for name, sign in given.items():
        if (found := find(str(name), names)) is None:
            raise Problem(f'{model}: there is no input "{name}". {suggest(str(name), names)}')
        signs[names.index(found)] = sign
    return signs


def mentions(value: Any, names: Collection[str]) -> bool:
    """Whether a list in a parameter names an input, as those of a `ColumnTransformer` do."""
    if not isinstance(value, list | tuple | set):
        return False
    return any(item in names if isinstance(item, str) else mentions(item, names) for item in value)


def _goes_by_place(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(isinstance(key, int) for key in value)
    if isinstance(value, list | tuple | set | np.ndarray):
        return any(isinstance(one, Number | np.bool_) or _is_list_of_places(one) for one in value)
    return isinstance(value, str) and bool(re.fullmatch(r"[-\d\s,:()\[\]]+", value))


def _is_list_of_places(value: Any) -> bool:
    return not isinstance(value, str) and _goes_by_place(value)


def set_up_inputs(model: str, estimator: Any, data: FoldData, fold: int) -> tuple[Array, list[str]]:
    """The training inputs and their names. Monotone constraints are put in their places."""
    own, names = parameters(estimator), _input_names(data.names[fold], data.x.shape[1])
    _require_places_match(model, own, data.names[fold])
    if (parameter := monotone_parameter(estimator)) is None:
        return data.x[data.train[fold]], names
    x, signs = data.constrained(fold)
    if signs and own.get(parameter):
        raise Problem(f"{model}: {parameter} and data.monotone both constrain it. Remove one.")
    if isinstance(own.get(parameter), Mapping):
        signs = _signs_by_place(model, own[parameter], names)
    if signs:  # XGBoost alone refuses a list.
        assign(
            estimator, {parameter: tuple(signs) if package_of(estimator) == "xgboost" else signs}
        )
    return x, names


def monotone_parameter(estimator: Any) -> str | None:
    """Of one of the well-known libraries' own estimators, which see the inputs as they are."""
    if package_of(estimator) not in WELL_KNOWN:
        return None
    return next((name for name in MONOTONE if name in known_parameters(estimator)), None)
