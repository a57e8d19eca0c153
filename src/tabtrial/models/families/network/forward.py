"""The forward pass, written once: TensorFlow runs it to train, and NumPy to predict.

Activations are (..., units, rows), and any leading axes are fits that train side by side.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import NormalDist
from typing import Annotated, Any

import numpy as np

from tabtrial.config.settings import one_of
from tabtrial.core.store import Record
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
    embedded: int = 0  # How many of the first inputs are also cut into `bins` pieces each.
    bins: int = 0
    gates: bool = False

    @cached_property
    def layout(self) -> WeightLayout:
        """Each layer's matrix, (units out, units in), and bias, (units out, 1); then any gates."""
        widths = [self.inputs + self.embedded * self.bins, *self.hidden, self.outputs]
        shapes = [shape for a, b in itertools.pairwise(widths) for shape in ((b, a), (b, 1))]
        matrices = tuple(range(0, len(shapes), 2))
        if self.gates:
            return WeightLayout((*shapes, (self.inputs, 1)), matrices, gates=len(shapes))
        return WeightLayout(tuple(shapes), matrices)


def forward(
    xp: Any,
    network: Architecture,
    tensors: Sequence[Any],
    x: Any,
    dense: Callable[[Any, Any, Any], Any] = lambda matrix, bias, x: matrix @ x + bias,
    drop: Callable[[Any, int], Any] = lambda units, layer: units,
) -> Any:
    """x: (..., inputs, rows) -> (..., outputs, rows), before any sigmoid or softmax.

    `tensors` have been `gated`.
    """
    if network.embedded * network.bins:
        x = xp.concatenate(
            [x, _piecewise_linear(xp, x[..., : network.embedded, :], network.bins)], -2
        )
    for layer in range(len(network.hidden)):
        x = dense(tensors[2 * layer], tensors[2 * layer + 1], x)
        x = drop(ACTIVATIONS[network.activation](xp, x), layer)
    return dense(tensors[-2], tensors[-1], x)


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


def _piecewise_linear(xp: Any, x: Any, bins: int) -> Any:
    """A piecewise-linear embedding (Gorishniy et al. 2022), between a normal's quantiles."""
    centres, slopes = _centres_and_slopes(bins)
    pieces = xp.clip((x[..., None, :] - centres) * slopes, -0.5, 0.5)
    return xp.reshape(pieces, (*x.shape[:-2], x.shape[-2] * bins, x.shape[-1]))


@cache
def _centres_and_slopes(bins: int) -> tuple[Any, Any]:
    edges = np.array([NormalDist().inv_cdf(p) for p in np.linspace(0.004, 0.996, bins + 1)], "f")
    return (edges[1:] + edges[:-1])[:, None] / 2, 1 / np.diff(edges)[:, None]
