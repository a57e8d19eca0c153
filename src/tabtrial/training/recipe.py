"""A recipe: every setting of one variant, each with the place in `params.yaml` that gave it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from tabtrial.config.features import NormalizerStep
from tabtrial.config.settings import BadSetting, UnknownSetting, parse, spell
from tabtrial.core.errors import Problem, suggest
from tabtrial.models.families import family_of, setting_names
from tabtrial.models.family import Family, FamilySettings, Iterative, Seeded
from tabtrial.models.objective import Objective
from tabtrial.models.task import Task

DEFAULT_MODEL = "network"
ARGUMENTS = "settings"  # Of whatever is named by its import path. One is `settings.NAME`.
_OWN = ("model", "features", "without")


class Stated(NamedTuple):
    value: Any
    key: str


Layer = dict[str, Stated]


def layer(settings: Mapping[Any, Any], place: str = "") -> Layer:
    """Settings that stand together under the key `place`."""
    found: Layer = {}
    for name, value in settings.items():
        if not str(name).startswith(f"{ARGUMENTS}."):
            require_setting(name, [*_OWN, *setting_names()], place)
        if name == ARGUMENTS and isinstance(value, dict | None):
            found |= layer({f"{name}.{inner}": one for inner, one in (value or {}).items()}, place)
        else:
            found[name] = Stated(value, f"{place}.{name}".lstrip("."))
    return found


def require_setting(name: object, known: list[str], place: str) -> None:
    if name not in known:
        otherwise = f"If it is an argument of an import path, put it under {ARGUMENTS}."
        remedy = suggest(str(name), known, otherwise)
        raise UnknownSetting(place, f'unknown setting "{name}". {remedy}')


def spelt(name: str, value: Any) -> str:
    """To a library, 1.0 may be a share where 1 is a count."""
    return spell(value, exact=name.startswith(f"{ARGUMENTS}."))


def stacked(*layers: Layer) -> Layer:
    """Later layers overrule earlier ones, and a length in one unit overrules one in the other."""
    total: Layer = {}
    for one in layers:
        lengths = {"steps", "epochs"} if {"steps", "epochs"} & set(one) else set()
        total = {name: stated for name, stated in total.items() if name not in lengths} | one
    return total


def family_in(stated: Layer, place: str) -> Family:
    model = stated["model"].value if "model" in stated else None
    with _in_place(stated, place, "model"):
        return family_of(str(model or DEFAULT_MODEL))


@dataclass(frozen=True)
class Recipe:
    stated: Layer  # All that stands above it, whether or not its family reads it.
    settings: FamilySettings
    features: str
    without: str | None  # A column that is left out of the feature set.

    @classmethod
    def of(cls, stated: Layer, place: str = "") -> Recipe:
        values = {name: value for name, (value, _) in stated.items()}
        model, features = str(values.get("model") or DEFAULT_MODEL), values.get("features", "")
        kind = family_in(stated, place).Settings
        given = {name: value for name, value in values.items() if name in kind.model_fields}
        if ARGUMENTS in kind.model_fields and ARGUMENTS not in given:
            inner = (name.partition(".") for name in values)
            given[ARGUMENTS] = {
                name: values[f"{ARGUMENTS}.{name}"] for _, dot, name in inner if dot
            }
        with _in_place(stated, place, "model"):
            settings = parse(kind, given | {"model": model})
            if unread := set(given) - {ARGUMENTS, *settings.reads(None)}:  # They are for others.
                kept = {name: value for name, value in given.items() if name not in unread}
                settings = parse(kind, kept | {"model": model})
        without = values.get("without")
        return cls(stated, settings, str(features), None if without is None else str(without))

    def changed(self, changes: Mapping[str, Any], place: str = "") -> Recipe:
        return Recipe.of(stacked(self.stated, layer(changes, place)), place)

    @contextmanager
    def checking(self, study: str) -> Iterator[None]:
        """A family's complaint about a setting gains that setting's place."""
        with _in_place(self.stated, f"studies.{study}", *self._imported()):
            yield

    @property
    def family(self) -> Family:
        return family_of(self.settings.model)

    @property
    def needs(self) -> tuple[str, ...]:
        """The import paths of what trains it: `tensorflow`, `sklearn.svm.SVR`, `plugins.mine`."""
        return self.settings.needs

    @property
    def code(self) -> tuple[str, ...]:
        """`needs`, and its family's module."""
        return type(self.family).__module__, *self.needs

    @property
    def rate(self) -> float | str | None:
        return self.settings.learning_rate if isinstance(self.settings, Seeded) else None

    @property
    def seeds(self) -> range:
        own = self.settings
        return range(own.seed, own.seed + own.seeds) if isinstance(own, Seeded) else range(1)

    @property
    def is_monotone(self) -> bool:
        return self.family.can_be_monotone(self.settings)

    def objective(self, task: Task) -> Objective:
        """Its own `loss`, or the metric's if its family can minimize that."""
        if isinstance(self.settings, Iterative) and self.settings.loss:
            return task.with_own_settings(self.settings.loss)
        return task.objective if self.family.takes_any_objective else task.usual_objective

    def target_chain(self, default: list[NormalizerStep]) -> list[NormalizerStep]:
        own = self.settings.normalize_target if isinstance(self.settings, Seeded) else None
        return default if own is None else own

    def used(self, task: str | None = None) -> Layer:
        """Those of the stated settings that have an effect."""
        read = {*_OWN, *self.settings.reads(task)}
        return {name: one for name, one in self.stated.items() if name.split(".")[0] in read}

    def in_effect(self, task: str | None = None) -> dict[str, Any]:
        """Every setting that has an effect, defaults included."""
        found = {"model": self.settings.model, "features": self.features, "without": self.without}
        found |= self.settings.in_effect(task)
        arguments: Any = found.pop(ARGUMENTS, {})
        found = {name: value for name, value in found.items() if value is not None}
        return found | {f"{ARGUMENTS}.{name}": value for name, value in arguments.items()}

    @property
    def key(self) -> str:
        """Equal for recipes that give the same fits."""
        return repr(sorted((name, spelt(name, value)) for name, value in self.in_effect().items()))

    def _imported(self) -> list[str]:
        return [name for name, (value, _) in self.stated.items() if value in self.needs][:1]


@contextmanager
def _in_place(stated: Layer, place: str, otherwise: str = "") -> Iterator[None]:
    """`otherwise` is the setting to blame for a fault that names none."""
    try:
        yield
    except ValueError as fault:
        if not (otherwise or isinstance(fault, Problem)):
            raise
        bad = fault if isinstance(fault, BadSetting) else BadSetting(otherwise, str(fault))
        name = bad.key if bad.key in stated else bad.key.split(".")[0]
        key = f"{place}.{bad.key}".strip(".")
        if name in stated:
            key = stated[name].key + bad.key.removeprefix(name)
        raise type(bad)(key, bad.message) from None
