"""A trained network, as NumPy runs it."""

from collections.abc import Callable, Hashable, Sequence
from typing import Self

import numpy as np

from tabtrial.core.store import Array
from tabtrial.core.threads import slices
from tabtrial.features.normalizers import Scaler
from tabtrial.models.families.network.forward import Architecture, forward, gated
from tabtrial.models.member import Member
from tabtrial.models.predictor import Predictor

# Few rows go through many fits at once, and many rows through one fit, a block at a time.
_CACHED_VALUES = 65_536
_FEWEST_ROWS = 128


class Network(Predictor):
    kind: str = "network"
    architecture: Architecture
    weights: Array  # Flat, float32.

    @property
    def width(self) -> int:
        return self.architecture.inputs

    @property
    def shape(self) -> Hashable:
        return self.architecture

    def outputs(self, x: Array) -> Array:
        return self.together([self])([x])[0]

    @classmethod
    def together(cls, predictors: Sequence[Self]) -> Callable[[Sequence[Array]], Array]:
        network = predictors[0].architecture
        weights = np.stack([predictor.weights for predictor in predictors])
        tensors = gated(np, network, network.layout.unflatten(np, weights))
        tensors = [np.ascontiguousarray(tensor) for tensor in tensors]
        widest = max(map(max, network.layout.shapes)) * network.ensemble

        def outputs(inputs: Sequence[Array]) -> Array:
            rows = inputs[0].shape[1]
            size = max(_CACHED_VALUES // widest, _FEWEST_ROWS)
            found = np.empty((len(predictors), network.outputs, rows), np.float32)
            for fits in slices(len(predictors), max(size // max(rows, 1), 1)):
                own = [tensor[fits] for tensor in tensors]
                for block in slices(rows, size):
                    x = np.stack([one[:, block] for one in inputs[fits]])
                    found[fits, :, block] = forward(np, network, own, x)
            return found.transpose(0, 2, 1)

        return outputs


def affine(matrix: Array, bias: Array, fold: int, centre: float = 0) -> Member:
    """`matrix @ x + bias + centre`, as a network without a hidden layer. `centre` stays float64."""
    network = Network(
        architecture=Architecture(inputs=matrix.shape[1], outputs=len(bias)),
        weights=np.concatenate([matrix.ravel(), bias]).astype(np.float32),
    )
    shift = Scaler(steps=[("zscore", [float(centre), 1.0])])
    return Member(predictor=network, target=shift, fold=fold)
