"""The settings of anything that trains in the compiled loop, and of our own network."""

import json
import math
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    create_model,
    model_validator,
)

from tabtrial.config.settings import (
    BadSetting,
    Count,
    Fraction,
    Positive,
    is_number,
    listed,
    one_of,
    require_known,
)
from tabtrial.core.imports import blame, is_import_path, parameters_of, resolve
from tabtrial.models.families.network.draws import Initializer, Schedule
from tabtrial.models.families.network.forward import Activation
from tabtrial.models.families.network.optimizer import Optimizer
from tabtrial.models.families.network.optimizers import ALLOWED, OPTIMIZERS, WHEN_SHALLOW
from tabtrial.models.family import Iterative, Rate, bad_argument

_OF_BUILT_INS = [*dict.fromkeys(n for optimizer in OPTIMIZERS.values() for n in optimizer.settings)]

_OURS = ("self", "learning_rate", "name", "args", "kwargs")


if TYPE_CHECKING:
    _WithOptimizers = Iterative
else:
    _fields = {name: (ALLOWED.get(name, float) | None, None) for name in _OF_BUILT_INS}
    _WithOptimizers = create_model("WithOptimizers", __base__=Iterative, **_fields)


def _optimizer(name: str) -> str:
    return name if is_import_path(name) else require_known(name, "optimizer", OPTIMIZERS)


class TrainingConfig(_WithOptimizers):
    learning_rate: Rate = "auto"
    optimizer: Annotated[str, AfterValidator(_optimizer)] = "adam"
    settings: dict[str, Any] = {}  # For whatever is named by its import path.
    output: Annotated[str, one_of("output", "sigmoid", "softmax")] = "sigmoid"
    reduction: Annotated[str, one_of("reduction", "mean", "sum")] = "mean"
    clip_norm: Positive | None = None
    schedule: Schedule = Schedule()
    average: Fraction = 0
    steps: Count = 2000
    epochs: Count | None = None
    batch_size: Count = 50

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.epochs and "steps" in self.model_fields_set:
            raise ValueError("steps and epochs both set the length of training. Remove one.")
        return self

    @property
    def is_shallow(self) -> bool:
        """Whether no matrix lies between two hidden layers."""
        raise NotImplementedError

    @property
    def real_optimizer(self) -> str:
        is_another = self.optimizer in WHEN_SHALLOW and self.is_shallow
        return WHEN_SHALLOW[self.optimizer] if is_another else self.optimizer

    @property
    def method(self) -> str:
        return self.real_optimizer

    @property
    def label(self) -> str:
        return f"{self.optimizer} as {self.method}" if self.note else self.method

    @property
    def note(self) -> str | None:
        if self.real_optimizer == self.optimizer:
            return None
        return (
            f"With fewer than two hidden layers, {self.optimizer} is exactly {self.method}, "
            "so it is no rival here."
        )

    @property
    def is_built_in(self) -> bool:
        return self.optimizer in OPTIMIZERS

    @property
    def optimizer_arguments(self) -> dict[str, Any]:
        return self.settings

    def make_optimizer(self) -> tuple[Optimizer, dict[str, float]]:
        """It, and the settings that it will find in `now`."""
        if self.is_built_in:
            return OPTIMIZERS[self.real_optimizer], self._numbers()
        if self._stated(["weight_decay"]) and "weight_decay" in self.optimizer_arguments:
            raise BadSetting("weight_decay", "it also stands under settings. Remove one.")
        optimizer, own = import_optimizer(self.optimizer, self.optimizer_arguments)
        return optimizer, self._numbers() | own | self._stated(["weight_decay"])

    def reads(self, task: str | None) -> set[str]:
        unused = {*_OF_BUILT_INS, "steps" if self.epochs else "epochs"} - set(self._numbers())
        unused |= {"settings"} if self.is_built_in else set()
        return super().reads(task) - unused - ({"output"} if task == "regression" else set())

    def in_effect(self, task: str | None) -> dict[str, Any]:
        found = super().in_effect(task)
        return found | {"optimizer": self.real_optimizer} | self._numbers()

    def batch(self, training_rows: int) -> int:
        return min(self.batch_size, training_rows)

    def outputs(self, classes: int) -> int:
        return 1 if classes < 2 or (classes == 2 and self.output == "sigmoid") else classes

    @property
    def free(self) -> set[str]:
        arguments = (f"settings.{name}" for name in self.optimizer_arguments)
        return {"optimizer", "learning_rate", *_OF_BUILT_INS, *arguments}

    @property
    def needs(self) -> tuple[str, ...]:
        return ("tensorflow",) if self.is_built_in else ("tensorflow", "keras", self.optimizer)

    def _numbers(self) -> dict[str, float]:
        own = OPTIMIZERS[self.real_optimizer].settings if self.is_built_in else {}
        defaults = {"weight_decay": 0, **own}
        return defaults | self._stated(list(defaults))

    def _stated(self, names: list[str]) -> dict[str, float]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


class NetworkSettings(TrainingConfig):
    hidden: Annotated[list[Count], BeforeValidator(listed), Field(max_length=64)] = [10, 10]
    activation: Activation = "relu"
    embedding: Annotated[int, Field(ge=0, le=64)] = 0
    periodic: Positive | None = None
    ensemble: Annotated[int, Field(ge=1, le=64)] = 1
    initializer: Initializer = Initializer()
    dropout: Fraction = 0
    gates: bool = False

    def reads(self, task: str | None) -> set[str]:
        unused = set() if self.hidden else {"activation", "dropout", "ensemble"}
        return super().reads(task) - unused - (set() if self.embedding else {"periodic"})

    def batch(self, training_rows: int) -> int:
        """The submodels get equal parts of it."""
        return math.ceil(super().batch(training_rows) / self.ensemble) * self.ensemble

    @property
    def is_shallow(self) -> bool:
        return len(self.hidden) < 2


def import_optimizer(path: str, given: Mapping[str, Any]) -> tuple[Optimizer, dict[str, float]]:
    """It, and the settings that it will find in `now`. `given` is the recipe's `settings`."""
    found: Any = resolve(path)
    if isinstance(found, tuple) and len(found) == 2 and all(map(callable, found)):
        found = _pair(*found)
    if isinstance(found, Optimizer):
        for name, value in given.items():
            if name not in found.settings:
                raise bad_argument(path, name, list(found.settings))
            if not (is_number(value) or isinstance(value, bool)):
                raise BadSetting(f"settings.{name}", f"{value!r} is not allowed. Give a number.")
        return found, {**found.settings, **given}

    if not (hasattr(found, "__mro__") and hasattr(found, "stateless_apply")):
        message = "Name a Keras optimizer's class, or a tabtrial.Optimizer."
        raise BadSetting("optimizer", f"{path} is not an optimizer. {message}")
    from tabtrial.models.families.network.keras_optimizer import as_pure_pair

    inherited = (parameters_of(base.__init__) for base in found.__mro__[:-1])
    known = [name for names in inherited for name in names if name not in _OURS]
    if (name := "gradient_accumulation_steps") in given:
        raise BadSetting(f"settings.{name}", "it cannot be compiled. Raise batch_size.")
    if "learning_rate" in given:
        raise BadSetting("settings.learning_rate", "move it out of settings, where it is searched.")
    for name in given:
        if name not in known:
            raise bad_argument(path, name, list(dict.fromkeys(known)))
    with blame(path):
        found(**given)
    return as_pure_pair(found, json.dumps(given, sort_keys=True)), {}


_pair = cache(Optimizer)  # The same pair is the same optimizer, which then compiles once.
