"""A trained kernel model."""

import numpy as np

from tabtrial.core.store import Array
from tabtrial.models.families.kernel.gaussian_process import matern52, squared_distances
from tabtrial.models.predictor import Predictor

_BLOCK_ROWS = 256


class Prototypes(Predictor):
    kind: str = "prototypes"
    centre: Array  # (inputs,)
    projection: Array  # (inputs, inputs): to the space in which distances are measured.
    places: Array  # (prototypes, inputs), in that space.
    weights: Array  # (prototypes + inputs + 1, outputs): on the kernel, on inputs, and a bias.

    @property
    def width(self) -> int:
        return len(self.centre)

    def outputs(self, x: Array) -> Array:
        blocks = np.array_split(x.T, x.shape[1] // _BLOCK_ROWS + 1)
        columns = (columns_of(rows - self.centre, self.projection, self.places) for rows in blocks)
        return np.concatenate([block @ self.weights for block in columns])


def columns_of(x: Array, projection: Array, places: Array) -> Array:
    """(rows, inputs), centred -> (rows, prototypes + inputs + 1)"""
    near = matern52(squared_distances(x @ projection, places))
    return np.hstack([near, x, np.ones((len(x), 1))])
