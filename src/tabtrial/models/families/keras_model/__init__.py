"""A Keras model from a function in plugins.py. It trains in the compiled loop, like a network."""

import inspect
from collections.abc import Hashable, Sequence
from typing import Any

from tabtrial.core.imports import blame, is_users_own, parameters_of, resolve, takes_any
from tabtrial.models.families.keras_model.predictor import KerasModel
from tabtrial.models.families.network import CompiledFamily
from tabtrial.models.families.network.settings import TrainingConfig
from tabtrial.models.family import Fit, Report, bad_argument
from tabtrial.models.fold_data import FitSpec, FoldData

_SIZES = ("inputs", "outputs")


def _parameters(model: str) -> list[str]:
    found = resolve(model)
    return list(parameters_of(found)) if inspect.isfunction(found) else []


class KerasSettings(TrainingConfig):
    """Of `settings`, the function takes those that it names, and the optimizer the rest."""

    @property
    def arguments(self) -> dict[str, Any]:
        known = _parameters(self.model)[len(_SIZES) :]
        takes_all = self.is_built_in and takes_any(resolve(self.model))
        return {name: value for name, value in self.settings.items() if takes_all or name in known}

    @property
    def optimizer_arguments(self) -> dict[str, Any]:
        return {name: value for name, value in self.settings.items() if name not in self.arguments}

    def reads(self, task: str | None) -> set[str]:
        return super().reads(task) | {"settings"}

    @property
    def is_shallow(self) -> bool:
        from tabtrial.models.families.keras_model.body import body_of

        with blame(self.model):
            return len(body_of(self.model, 2, 1, self.arguments).layout.matrices) < 3

    @property
    def label(self) -> str:
        return f"{self.model}-{super().label}"

    @property
    def needs(self) -> tuple[str, ...]:
        return (*super().needs, "keras", self.model)


class KerasModels(CompiledFamily):
    Settings = KerasSettings
    Predictor = KerasModel

    def claim(self, model: str) -> int:
        return 2 * (is_users_own(model) and tuple(_parameters(model)[: len(_SIZES)]) == _SIZES)

    def fit(
        self, settings: KerasSettings, data: FoldData, specs: Sequence[FitSpec], report: Report
    ) -> list[Fit]:
        from tabtrial.models.families.keras_model.body import start_model
        from tabtrial.models.families.network.backend import on_cpu
        from tabtrial.models.families.network.stacks import train_stack

        [spec], sizes = specs, (data.x.shape[1], settings.outputs(len(data.task.classes)))
        with on_cpu(), blame(settings.label):
            start = start_model(settings.model, *sizes, settings.arguments, spec.state)
            return train_stack(start, settings, data, specs, report)

    def program(self, settings: KerasSettings, data: FoldData) -> Hashable:
        return settings.label, repr(settings.settings), data.x.shape[1]

    def verify(self, settings: Any) -> None:
        for name in settings.optimizer_arguments if settings.is_built_in else ():
            raise bad_argument(settings.model, name, _parameters(settings.model)[len(_SIZES) :])
        super().verify(settings)


FAMILY = KerasModels()
