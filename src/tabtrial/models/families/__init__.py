"""The families of models. Each module names its own as `FAMILY`, and nothing else names them.

TensorFlow is imported under this folder only.
"""

from functools import cache
from typing import TYPE_CHECKING

from pydantic import ValidationError

from tabtrial.core.errors import suggest
from tabtrial.core.imports import discover
from tabtrial.models.predictor import Predictor

if TYPE_CHECKING:
    from tabtrial.models.family import Family


@cache
def all_families() -> list[Family]:
    return discover(__name__, "FAMILY")


def family_of(model: str) -> Family:
    """The family that the setting `model` names. The surest claim wins."""
    family = max(all_families(), key=lambda family: family.claim(model))
    if not family.claim(model):
        remedy = suggest(model, (family.name for family in all_families() if family.name))
        raise ValueError(f'unknown model "{model}". {remedy} An import path works too.')
    return family


@cache
def setting_names() -> list[str]:
    """Of any family."""
    return list({name: None for f in all_families() for name in f.Settings.model_fields})


@cache
def predictors() -> dict[str, type[Predictor]]:
    kinds = (family.Predictor for family in all_families())
    return {kind.model_fields["kind"].default: kind for kind in kinds}


@cache
def is_whole(setting: str) -> bool:
    """Whether it takes only whole numbers."""
    for family in all_families():
        if setting in family.Settings.model_fields:
            try:
                family.Settings.model_validate({"model": "", setting: 0.5})
            except ValidationError as failure:
                return failure.errors()[0]["type"] == "int_type"
    return False
