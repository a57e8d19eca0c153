"""A study, and the variants that it spells out."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from tabtrial import limits
from tabtrial.params.recipe import MODELS, OPTIMIZER_SETTINGS, OPTIMIZERS, Choices, Recipe, spell
from tabtrial.settings import BadSetting, Count, Name, Names, Settings, listed, one_of


def _as_mapping(given: Any) -> Any:
    """`adam`, `[sgd, adam]` and `{sgd: , adam: {...}}` all give settings by name."""
    if not isinstance(given, dict):
        given = dict.fromkeys(map(str, listed(given)))
    return {name: {} if settings is None else settings for name, settings in given.items()}


Named = Annotated[dict[Name, dict[str, Any]], BeforeValidator(_as_mapping)]
Values = Annotated[list[Any], Field(min_length=1)]


class Range(Settings):
    """What to try for one setting: a list of values, or anything from `low` to `high`."""

    values: Values | None = None
    low: float = 0
    high: float = 0
    log: bool = False

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"values": given} if isinstance(given, list) else given

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.values and (self.low >= self.high or (self.log and self.low <= 0)):
            raise ValueError("give a list of values, or low below high (and above 0 with log).")
        return self

    def at(self, position: float, setting: str) -> Any:
        """The value at `position`, from 0 to 1."""
        if self.values:
            return self.values[min(int(position * len(self.values)), len(self.values) - 1)]
        if self.log:
            value = self.low * (self.high / self.low) ** position
        else:
            value = self.low + (self.high - self.low) * position
        return round(value) if setting in _WHOLE else float(f"{value:.3g}")


_WHOLE = ("steps", "epochs", "batch_size", "hidden", "embedding", "trees", "depth", "bins")


class Tune(Settings):
    method: Annotated[str, one_of("method", "sequential", "sobol")] = "sobol"
    budget: Count = 16
    settings: Annotated[dict[str, Range], Field(min_length=1)]


@dataclass(frozen=True)
class Variant:
    name: str
    recipe: Recipe
    changes: dict[str, Any] = field(default_factory=dict)  # From the variant that it grew out of.

    def changed(self, changes: dict[str, Any], *place: str, label: str = "") -> "Variant":
        recipe = self.recipe.changed(changes, *place)
        label = label or " ".join(f"{name}={spell(value)}" for name, value in changes.items())
        return Variant(f"{self.name} {label}".strip(), recipe, changes)


class Study(Choices):
    features: Annotated[Names, Field(min_length=1)]
    models: Named = {}
    optimizers: Named = {}
    variants: Named = {}
    vary: dict[str, Values] = {}
    sensitivity: dict[str, Values] = {}
    tune: Tune | None = None
    leave_out: bool = False

    @model_validator(mode="after")
    def _one_question(self) -> Self:
        if sum(map(bool, [self.sensitivity, self.tune, self.leave_out])) > 1:
            raise ValueError("give sensitivity, tune and leave_out a study each.")
        return self

    def grid(self, name: str) -> list[Variant]:
        """Each feature set with each model and optimizer, named variant and varied setting."""
        place = ("studies", name)
        methods = self._methods(place)
        sizes = [len(self.features), len(methods), len(self.variants) or 1]
        sizes += [len(values) for values in self.vary.values()]
        sizes += [1 + sum(len(values) for values in self.sensitivity.values())]
        sizes += [self.tune.budget if self.tune else 1]
        require_few_variants(math.prod(sizes), name)

        found: dict[str, Variant] = {}
        for features, method, (label, named), values in itertools.product(
            self.features,
            methods,
            self.variants.items() or [("", {})],
            itertools.product(*self.vary.values()),
        ):
            varied = dict(zip(self.vary, values, strict=True))
            recipe = method.changed({"features": features})
            recipe = recipe.changed(named, *place, "variants", label)
            recipe = recipe.changed(varied, *place, "vary")
            # What the model does not read is no part of the name, so repeats fall together.
            read = {*recipe.in_effect(), *MODELS[recipe.model]} - {"features", "model", "optimizer"}
            shown = {setting: value for setting, value in varied.items() if setting in read}
            title = f"{recipe.features}-{recipe.method}"
            if label:
                title = label if len(self.features) * len(methods) == 1 else f"{title} {label}"
                shown = varied
            variant = Variant(title, recipe).changed(shown)
            found.setdefault(variant.name, variant)
        return list(found.values())

    def recipes(self, name: str) -> list[Recipe]:
        """The grid, and each value that sensitivity or tuning may try: what must be checked."""
        tried = [("sensitivity", s, v) for s, values in self.sensitivity.items() for v in values]
        for setting, span in self.tune.settings.items() if self.tune else ():
            values = span.values or [span.at(0, setting), span.at(1, setting)]
            tried += [("tune.settings", setting, value) for value in values]
        bases = [variant.recipe for variant in self.grid(name)]
        return bases + [
            base.changed({setting: value}, "studies", name, key)
            for base in bases
            for key, setting, value in tried
        ]

    def _methods(self, place: tuple[str, ...]) -> list[Recipe]:
        shared = self.model_fields_set & set(Choices.model_fields)
        base = Recipe(features=self.features[0], **{name: getattr(self, name) for name in shared})
        models = self.models or {self.model: {}}
        if self.optimizers and "network" not in models:
            models = {"network": {}, **models}
        methods = []
        for model, settings in models.items():
            recipe = _pick(base, "model", model, settings, (*place, "models"))
            if model == "network" and self.optimizers:
                methods += [
                    _pick(recipe, "optimizer", optimizer, own, (*place, "optimizers"))
                    for optimizer, own in self.optimizers.items()
                ]
            else:
                methods.append(recipe)
        return methods


def _pick(
    base: Recipe, key: str, name: str, settings: dict[str, Any], place: tuple[str, ...]
) -> Recipe:
    """Choose a model or an optimizer, with settings that it must really have."""
    recipe = base.changed({key: name}, *place).changed(settings, *place, name)
    own = set(MODELS[recipe.model])
    if recipe.model == "network":
        own |= set(OPTIMIZERS[recipe.optimizer]) if key == "optimizer" else OPTIMIZER_SETTINGS
    for setting in settings:
        if setting not in own:
            raise BadSetting(".".join([*place, name]), f'{name} has no "{setting}". Remove it.')
    return recipe


def require_few_variants(count: int, study: str) -> None:
    if count > limits.VARIANTS:
        raise BadSetting(
            f"studies.{study}",
            f"{count:,} variants are more than the limit of {limits.VARIANTS:,}. "
            "Vary fewer values, or lower tune.budget.",
        )
