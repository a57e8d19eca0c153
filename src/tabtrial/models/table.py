"""Every family, found by looking, so that a new one is a new file and nothing else."""

import importlib
import pkgutil
from functools import cache

from pydantic import ValidationError

from tabtrial.core.errors import suggest
from tabtrial.models import families
from tabtrial.models.family import Family, Predictor


@cache
def all_families() -> list[Family]:
    names = (module.name for module in pkgutil.iter_modules(families.__path__))
    modules = (importlib.import_module(f"{families.__name__}.{name}") for name in names)
    return [module.FAMILY for module in modules if hasattr(module, "FAMILY")]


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
