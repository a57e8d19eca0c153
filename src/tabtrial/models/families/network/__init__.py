"""Dense networks, trained in one compiled TensorFlow loop and run by NumPy."""

from collections.abc import Hashable, Sequence
from contextlib import nullcontext

import numpy as np

from tabtrial.config.settings import BadSetting
from tabtrial.core import limits
from tabtrial.core.imports import blame
from tabtrial.models.families.network.draws import WEIGHTS, first_weights
from tabtrial.models.families.network.forward import Architecture
from tabtrial.models.families.network.predictor import Network
from tabtrial.models.families.network.settings import NetworkSettings, TrainingConfig
from tabtrial.models.family import Family, Fit, Report, Size
from tabtrial.models.fold_data import FitSpec, FoldData
from tabtrial.models.task import Task

_STACK_WIDTH = 5
_STACKED_PRODUCTS = 400_000  # Multiplications in a step; above this, stacking gains nothing.


class CompiledFamily(Family):
    """A family whose settings are a `TrainingConfig`."""

    unit = "step"
    takes_any_objective = True

    def verify(self, settings: TrainingConfig) -> None:
        settings.make_optimizer()


class Networks(CompiledFamily):
    name = "network"
    Settings = NetworkSettings
    Predictor = Network

    def fit(
        self, settings: NetworkSettings, data: FoldData, specs: Sequence[FitSpec], report: Report
    ) -> list[Fit]:
        from tabtrial.models.families.network.backend import on_cpu
        from tabtrial.models.families.network.stacks import Dense, Start, train_stack

        network = architecture(settings, data.task, data.x.shape[1], data.numbers)
        weights = [first_weights(network, settings.initializer, f.random(WEIGHTS)) for f in specs]
        start = Start(
            body=Dense(network),
            weights=np.stack(weights + weights[-1:] * (self.together(settings, data) - len(specs))),
            save=lambda weights, _: Network(architecture=network, weights=weights),
            dropout=settings.dropout,
        )
        with on_cpu(), nullcontext() if settings.is_built_in else blame(settings.optimizer):
            return train_stack(start, settings, data, specs, report)

    def together(self, settings: NetworkSettings, data: FoldData) -> int:
        """Fixed for a shape, because a fit's last bits depend on the width of its stack."""
        layout = architecture(settings, data.task, data.x.shape[1], data.numbers).layout
        is_small = sum(layout.sizes) * settings.batch(data.training_rows) < _STACKED_PRODUCTS
        return _STACK_WIDTH if is_small and settings.make_optimizer()[0].stacks else 1

    def program(self, settings: NetworkSettings, data: FoldData) -> Hashable:
        network = architecture(settings, data.task, data.x.shape[1], data.numbers)
        return settings.method, network, settings.batch(data.training_rows), settings.dropout > 0

    def check(self, settings: NetworkSettings, size: Size) -> int:
        super().check(settings, size)
        layout = architecture(settings, size.task, size.inputs, size.inputs).layout
        if (weights := sum(layout.sizes)) > limits.WEIGHTS:
            message = f"{weights:,} weights are more than the limit of {limits.WEIGHTS:,}."
            raise BadSetting("hidden", f"{message} Use fewer or narrower layers.")
        units = layout.shapes[0][1] + sum(layout.shapes[i][0] for i in layout.matrices)
        rows = max(settings.batch(size.training_rows), size.scored_rows * settings.ensemble)
        limits.require_memory(
            rows * units * limits.BYTES_PER_ACTIVATION,
            f"{units:,} units on {rows:,} rows at once",
            "Lower hidden or batch_size.",
        )
        return weights


def architecture(settings: NetworkSettings, task: Task, inputs: int, numbers: int) -> Architecture:
    return Architecture(
        inputs=inputs,
        hidden=tuple(settings.hidden),
        outputs=settings.outputs(len(task.classes)),
        activation=settings.activation,
        embedded=numbers if settings.embedding else 0,
        bins=settings.embedding,
        periodic=settings.periodic,
        ensemble=settings.ensemble,
        gates=settings.gates,
    )


FAMILY = Networks()
