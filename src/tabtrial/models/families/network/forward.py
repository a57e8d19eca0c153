"""The forward pass, written once: TensorFlow runs it to train, and NumPy to predict.

Activations are (..., units, rows), and any leading axes are fits that train side by side.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from tabtrial.config.settings import one_of
from tabtrial.core.store import Record
from tabtrial.models.families.network.embeddings import periodic, piecewise_linear
from tabtrial.models.objectives.cross_entropy import softplus

GATE_GAIN = 4.0  # A gate is stored this much smaller than it acts, so that it learns faster.


def _sigmoid(xp: Any, x: Any) -> Any:
    return 0.5 + 0.5 * xp.tanh(x / 2)


def _elu(xp: Any, x: Any, alpha: float = 1.0) -> Any:
    return xp.where(x > 0, x, alpha * (xp.exp(xp.minimum(x, 0.0)) - 1))


ACTIVATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "relu": lambda xp, x: xp.maximum(0.0, x),
    "leaky_relu": lambda xp, x: xp.maximum(0.2 * x, x),
    "tanh": lambda xp, x: xp.tanh(x),
    "sigmoid": _sigmoid,
    "elu": _elu,
    "selu": lambda xp, x: 1.05070098 * _elu(xp, x, 1.67326324),
    "gelu": lambda xp, x: x * _sigmoid(xp, 1.59576912 * (x + 0.044715 * x * x * x)),
    "silu": lambda xp, x: x * _sigmoid(xp, x),
    "softplus": softplus,
}


Activation = Annotated[str, one_of("activation", *ACTIVATIONS)]


@dataclass(frozen=True)
class WeightLayout:
    """How a model's tensors lie in its one flat vector of weights."""

    shapes: tuple[tuple[int, ...], ...]
    matrices: tuple[int, ...]  # Which of them connect layers, unlike a bias.
    gates: int | None = None  # Which holds a factor for each input.

    @property
    def sizes(self) -> list[int]:
        return [math.prod(shape) for shape in self.shapes]

    def unflatten(self, xp: Any, weights: Any) -> list[Any]:
        """(..., weights) -> a list of (..., *shape)."""
        ends = itertools.accumulate(self.sizes)
        return [
            xp.reshape(weights[..., end - size : end], (*weights.shape[:-1], *shape))
            for end, size, shape in zip(ends, self.sizes, self.shapes, strict=True)
        ]

    def flatten(self, xp: Any, tensors: Sequence[Any]) -> Any:
        fits = tensors[0].shape[: len(tensors[0].shape) - len(self.shapes[0])]
        return xp.concatenate([xp.reshape(tensor, (*fits, -1)) for tensor in tensors], -1)


class Architecture(Record):
    inputs: int
    hidden: tuple[int, ...] = ()
    outputs: int
    activation: Activation = "relu"
    embedded: int = 0  # How many of the first inputs also give `bins` inputs each.
    bins: int = 0
    periodic: float | None = None  # If those are waves: the unit of their stored frequencies.
    ensemble: int = 1  # Submodels that share every matrix, as in TabM (Gorishniy et al. 2025).
    gates: bool = False

    @cached_property
    def extras(self) -> dict[str, tuple[int, ...]]:
        """The shapes of the tensors that follow the layers'."""
        first, last = self._widths[0], self._widths[-2]
        shapes: dict[str, tuple[int, ...]] = {}
        if self.periodic and self.embedded:
            shapes |= dict.fromkeys(["frequencies", "phases"], (self.embedded, self.bins, 1))
        if self.ensemble > 1:  # Each submodel's factors on what enters the first and last matrix.
            shapes |= {"adapters": (first, self.ensemble, 1), "heads": (last, self.ensemble, 1)}
        return shapes | ({"gates": (self.inputs, 1)} if self.gates else {})

    @cached_property
    def layout(self) -> WeightLayout:
        """Each layer's matrix, (units out, units in), and bias, (units out, 1); then `extras`."""
        layers = [shape for a, b in itertools.pairwise(self._widths) for shape in ((b, a), (b, 1))]
        shapes = (*layers, *self.extras.values())
        gates = len(shapes) - 1 if self.gates else None
        return WeightLayout(shapes, tuple(range(0, len(layers), 2)), gates)

    @property
    def _widths(self) -> list[int]:
        return [self.inputs + self.embedded * self.bins, *self.hidden, self.outputs]


def forward(
    xp: Any,
    network: Architecture,
    tensors: Sequence[Any],
    x: Any,
    dense: Callable[[Any, Any, Any], Any] = lambda matrix, bias, x: matrix @ x + bias,
    drop: Callable[[Any, int], Any] | None = None,
) -> Any:
    """x: (..., inputs, rows) -> (..., outputs, rows), before any sigmoid or softmax.

    `tensors` have been `gated`. `drop` is given in training, where each submodel of an ensemble
    takes its own part of the rows. Otherwise each takes all of them, and they are averaged.
    """
    count = 2 * len(network.hidden) + 2
    *hidden, last = itertools.batched(tensors[:count], 2, strict=True)
    extras, parts = dict(zip(network.extras, tensors[count:], strict=False)), network.ensemble
    if network.embedded * network.bins:
        x = xp.concatenate([x, _embedded(xp, network, extras, x)], -2)
    if parts > 1:
        x = _scaled(xp, x, extras["adapters"], parts if drop else 1)
    for number, layer in enumerate(hidden):
        x = ACTIVATIONS[network.activation](xp, dense(*layer, x))
        x = drop(x, number) if drop else x
    if parts == 1:
        return dense(*last, x)
    x = dense(*last, _scaled(xp, x, extras["heads"], parts))
    return x if drop else xp.sum(xp.reshape(x, (*x.shape[:-1], parts, -1)), -2) / parts


def _embedded(xp: Any, network: Architecture, extras: dict[str, Any], x: Any) -> Any:
    numbers = x[..., : network.embedded, :]
    if network.periodic:
        pieces = periodic(
            xp, numbers, extras["frequencies"] * network.periodic, extras["phases"] / 4
        )
    else:
        pieces = piecewise_linear(xp, numbers, network.bins)
    return xp.reshape(pieces, (*x.shape[:-2], network.embedded * network.bins, x.shape[-1]))


def _scaled(xp: Any, x: Any, factors: Any, parts: int) -> Any:
    """The rows in `parts`, each times its submodel's factors. One part is repeated for all."""
    return xp.reshape(xp.reshape(x, (*x.shape[:-1], parts, -1)) * factors, (*x.shape[:-1], -1))


def gated(xp: Any, network: Architecture, tensors: Sequence[Any]) -> Sequence[Any]:
    """Gates act on the first matrix, which is smaller than a batch of many rows."""
    if not network.gates:
        return tensors
    return [tensors[0] * _gains(xp, network, tensors[-1]), *tensors[1:-1]]


def _gains(xp: Any, network: Architecture, gates: Any) -> Any:
    """(..., inputs, 1) -> (..., 1, first layer's inputs). A number's pieces share its gate."""
    gates = xp.reshape(gates, (*gates.shape[:-2], 1, -1))
    if network.embedded * network.bins:
        shared = gates[..., : network.embedded, None] * np.ones(network.bins, "f")
        gates = xp.concatenate([gates, xp.reshape(shared, (*gates.shape[:-1], -1))], -1)
    return GATE_GAIN * gates
