"""The variants that a study spells out, and the settings that none of them would use."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tabtrial.config.settings import BadSetting, UnusedSetting
from tabtrial.config.study import Range, Study
from tabtrial.core import limits
from tabtrial.models.families import is_whole, setting_names
from tabtrial.training.recipe import (
    ARGUMENTS,
    Layer,
    Recipe,
    Stated,
    family_in,
    layer,
    require_setting,
    spelt,
    stacked,
)

_STRUCTURAL = ("model", "optimizer")  # These decide which other settings mean anything.


@dataclass(frozen=True)
class Variant:
    name: str
    recipe: Recipe
    changes: dict[str, Any] = field(default_factory=dict)  # From the variant that it grew out of.

    def changed(self, changes: dict[str, Any], label: str = "") -> Variant:
        name = f"{self.name} {label or _spelt(changes)}".strip()
        return Variant(name, self.recipe.changed(changes), changes)


def grid(name: str, study: Study) -> list[Variant]:
    """Each feature set with each model and optimizer, named variant and varied setting."""
    variants: dict[str, Variant] = {}
    for variant in _crossed(name, study):
        variants.setdefault(variant.name, variant)
    # One that is only another under a second name is left to that other.
    aliases = {title for title, variant in variants.items() if variant.recipe.settings.note}
    plain = {v.recipe.key for title, v in variants.items() if aliases and title not in aliases}
    return [v for title, v in variants.items() if title not in aliases or v.recipe.key not in plain]


def recipes(name: str, study: Study) -> list[Recipe]:
    """The grid's, and each value that sensitivity or tuning may try: what must be checked."""
    bases = [variant.recipe for variant in _crossed(name, study)]
    tried = list(_tried(name, study))
    if study.tune:  # It tries settings together, so one may serve another's choice.
        switches = [one for one in tried if set(one) & set(_STRUCTURAL)]
        tried += [stacked(switch, one) for switch in switches for one in tried]
    place = f"studies.{name}"
    return bases + [Recipe.of(stacked(base.stated, one), place) for base in bases for one in tried]


def needs(expanded: Iterable[Recipe]) -> set[str]:
    """What must be imported to train them all."""
    return {path for recipe in expanded for path in recipe.needs}


def require_all_used(name: str, study: Study, expanded: list[Recipe], task: str | None) -> None:
    """`expanded` are its `recipes`."""
    used = {stated.key for recipe in expanded for stated in recipe.used(task).values()}
    layers = [_shared(name, study), *_entries(name, study), *_tried(name, study)]
    layers += [one for values in _varied(name, study) for one in values]
    for setting, (_, key) in (pair for one in layers for pair in one.items()):
        if key in used:
            continue
        under = [recipe for recipe in expanded if recipe.stated.get(setting, (0, ""))[1] == key]
        if not under:
            raise UnusedSetting(key, "every variant under it has its own value. Remove it.")
        if all(setting in recipe.used() for recipe in under):
            raise UnusedSetting(key, f"it has no effect in {task}. Remove it.")
        methods = list(dict.fromkeys(recipe.settings.label for recipe in under))
        who = f"{methods[0]} has" if len(methods) == 1 else f"{' and '.join(methods[:4])} have"
        is_imported = any("." in method for method in methods) and "." not in setting
        remedy = "Remove it" + ", or put its own argument under settings" * is_imported
        fault = BadSetting if is_imported else UnusedSetting
        raise fault(key, f'{who} no "{setting}" here, so it would be ignored. {remedy}.')


def value_at(span: Range, position: float, setting: str) -> Any:
    """`position` goes from 0 to 1."""
    if span.values:
        return span.values[min(int(position * len(span.values)), len(span.values) - 1)]
    if span.log:
        value = span.low * (span.high / span.low) ** position
    else:
        value = span.low + (span.high - span.low) * position
    is_argument = setting.startswith(f"{ARGUMENTS}.")  # Then only the ends tell its type.
    ends_are_whole = isinstance(span.low, int) and isinstance(span.high, int)
    whole = ends_are_whole and span.high > 1 if is_argument else is_whole(setting)
    return round(value) if whole else float(f"{value:.3g}")


def require_few_variants(count: int, study: str) -> None:
    if count > limits.VARIANTS:
        raise BadSetting(
            f"studies.{study}",
            f"{count:,} variants are more than the limit of {limits.VARIANTS:,}. "
            "Vary fewer values, or lower tune.budget.",
        )


def _crossed(name: str, study: Study) -> list[Variant]:
    """With repeats: a baseline comes once for each value of a setting that it does not read."""
    place, methods, varied = f"studies.{name}", _methods(name, study), _varied(name, study)
    labelled = {label: layer(s, f"{place}.variants.{label}") for label, s in study.variants.items()}
    sizes = [len(study.features), len(methods), len(labelled) or 1, *map(len, varied)]
    sizes += [1 + sum(map(len, study.sensitivity.values())), study.tune.budget if study.tune else 1]
    require_few_variants(math.prod(sizes), name)

    variants = []
    needs_prefix = len(study.features) * len(methods) > 1
    for features, method, (label, own), values in itertools.product(
        study.features, methods, labelled.items() or [("", {})], itertools.product(*varied)
    ):
        chosen = stacked(*values)
        below = stacked(layer({"features": features}, place), _shared(name, study), method, own)
        recipe = Recipe.of(stacked(below, chosen), place)
        title = f"{recipe.features}-{recipe.settings.label}"
        if label:
            title = f"{title} {label}" if needs_prefix else label
        # What the model does not read, or the title says, is no part of the name.
        told = set(recipe.used()) - (set() if label else {"features", *_STRUCTURAL})
        shown = {setting: stated.value for setting, stated in chosen.items() if setting in told}
        variants.append(Variant(f"{title} {_spelt(shown)}".strip(), recipe, shown))
    return variants


def _methods(name: str, study: Study) -> list[Layer]:
    """Each model, with each optimizer if it takes one."""
    models, optimizers = (_picks(name, study, key) for key in _STRUCTURAL)
    shared = _shared(name, study)

    def takes_optimizer(model: Layer) -> bool:
        return (
            "optimizer"
            in family_in(stacked(shared, model), f"studies.{name}").Settings.model_fields
        )

    models = models or [{}]
    if optimizers and not any(map(takes_optimizer, models)):
        models.insert(0, {"model": Stated(None, "")})
    return [
        stacked(model, optimizer)
        for model in models
        for optimizer in (optimizers if optimizers and takes_optimizer(model) else [{}])
    ]


def _picks(name: str, study: Study, setting: str) -> list[Layer]:
    """The entries of `models`, or of `optimizers`."""
    picks = []
    for pick, settings in getattr(study, f"{setting}s").items():
        place = f"studies.{name}.{setting}s.{pick}"
        picks.append({setting: Stated(pick, place)} | layer(settings, place))
    return picks


def _shared(name: str, study: Study) -> Layer:
    known = [*(key for key in Study.model_fields if key != "shared"), *setting_names()]
    for key in study.shared:
        require_setting(key, known, f"studies.{name}")
    stated = {key: value for key, value in study.shared.items() if value is not None}
    return layer(stated, f"studies.{name}")


def _entries(name: str, study: Study) -> Iterator[Layer]:
    for setting in _STRUCTURAL:
        yield from _picks(name, study, setting)
    for label, settings in study.variants.items():
        yield layer(settings, f"studies.{name}.variants.{label}")


def _varied(name: str, study: Study) -> list[list[Layer]]:
    place = f"studies.{name}.vary"
    return [[layer({key: one}, place) for one in values] for key, values in study.vary.items()]


def _tried(name: str, study: Study) -> Iterator[Layer]:
    for setting, values in study.sensitivity.items():
        yield from (layer({setting: one}, f"studies.{name}.sensitivity") for one in values)
    for setting, span in study.tune.settings.items() if study.tune else ():
        for value in span.values or [value_at(span, end, setting) for end in (0, 1)]:
            yield layer({setting: value}, f"studies.{name}.tune.settings")


def _spelt(changes: dict[str, Any]) -> str:
    return " ".join(f"{name}={spelt(name, value)}" for name, value in changes.items())
