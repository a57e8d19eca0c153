"""A trained network, as NumPy runs it."""

import numpy as np

from tabtrial.families.family import Learned, Predictor
from tabtrial.families.network.forward import Architecture, forward
from tabtrial.normalizers import Scaler
from tabtrial.store import Array

# Rows always go through the matrix products in tiles of one shape, so that not even the last bit
# of a prediction depends on how many other rows there are.
_TILE_ROWS = 256
_CACHED_VALUES = 100_000


class Network(Predictor):
    kind: str = "network"
    architecture: Architecture
    weights: Array  # Flat, float32.

    @property
    def width(self) -> int:
        return self.architecture.inputs

    def outputs(self, x: Array) -> Array:
        """(inputs, rows) -> (rows, outputs)."""
        network, rows = self.architecture, x.shape[1]
        tensors = network.layout.unflatten(np, self.weights)
        tiles = -(-rows // _TILE_ROWS)
        step = max(1, _CACHED_VALUES // (_TILE_ROWS * max(map(max, network.layout.shapes))))
        result = np.empty((tiles, _TILE_ROWS, network.outputs), np.float32)
        for start in range(0, tiles, step):
            block = x[:, start * _TILE_ROWS : (start + step) * _TILE_ROWS]
            if spare := -block.shape[1] % _TILE_ROWS:
                block = np.hstack([block, np.zeros((len(x), spare), x.dtype)])
            tiled = np.ascontiguousarray(block.reshape(len(x), -1, _TILE_ROWS).transpose(1, 0, 2))
            result[start : start + step] = forward(np, network, tensors, tiled).transpose(0, 2, 1)
        return result.reshape(-1, network.outputs)[:rows]


def affine(matrix: Array, bias: Array, centre: float = 0) -> Learned:
    """`matrix @ x + bias + centre`, as a network without a hidden layer. `centre` stays float64."""
    network = Network(
        architecture=Architecture(inputs=matrix.shape[1], outputs=len(bias)),
        weights=np.concatenate([matrix.ravel(), bias]).astype(np.float32),
    )
    return Learned(network, target=Scaler(steps=[("zscore", [float(centre), 1.0])]))
