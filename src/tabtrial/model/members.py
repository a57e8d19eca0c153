"""The result of one fit, as it predicts from a feature set's inputs."""

import sys
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from tabtrial.model.forward import Architecture, forward, probabilities
from tabtrial.normalizers import Scaler
from tabtrial.scoring.metrics import Task
from tabtrial.store import Array, Record

# Rows always go through the matrix products in tiles of one shape, so that not even the last bit
# of a prediction depends on how many other rows there are.
_TILE_ROWS = 256
_CACHED_VALUES = 100_000


class Network(Record):
    """The linear and the constant baselines are networks without a hidden layer."""

    kind: Literal["network"] = "network"
    architecture: Architecture
    weights: Array  # Flat, float32.

    @property
    def inputs(self) -> int:
        return self.architecture.inputs

    def outputs(self, x: Array) -> Array:
        """(inputs, rows) -> (rows, outputs)."""
        network, rows = self.architecture, x.shape[1]
        tensors = network.unflatten(np, self.weights)
        tiles = -(-rows // _TILE_ROWS)
        step = max(1, _CACHED_VALUES // (_TILE_ROWS * max(map(max, network.shapes))))
        result = np.empty((tiles, _TILE_ROWS, network.outputs), np.float32)
        for start in range(0, tiles, step):
            block = x[:, start * _TILE_ROWS : (start + step) * _TILE_ROWS]
            if spare := -block.shape[1] % _TILE_ROWS:
                block = np.hstack([block, np.zeros((len(x), spare), x.dtype)])
            tiled = np.ascontiguousarray(block.reshape(len(x), -1, _TILE_ROWS).transpose(1, 0, 2))
            result[start : start + step] = forward(np, network, tensors, tiled).transpose(0, 2, 1)
        return result.reshape(-1, network.outputs)[:rows]


class Trees(Record):
    kind: Literal["trees"] = "trees"
    inputs: int
    booster: Array  # The bytes of XGBoost's own format.

    @cached_property
    def _loaded(self) -> Any:
        import xgboost  # Slow to import, and most networks' users never need it.

        return xgboost.Booster(model_file=bytearray(self.booster.tobytes()))

    def outputs(self, x: Array) -> Array:
        margins = self._loaded.inplace_predict(np.ascontiguousarray(x.T), predict_type="margin")
        return np.asarray(margins).reshape(x.shape[1], -1)


def spare_scikit_learn() -> None:
    """For programs that only predict: XGBoost would spend a second importing it, for nothing."""
    sys.modules.setdefault("sklearn", None)  # type: ignore[arg-type]


class Member(Record):
    predictor: Annotated[Network | Trees, Field(discriminator="kind")]
    target: Scaler
    fold: int

    def predict(self, x: Array, task: Task) -> Array:
        """(inputs, rows) -> (rows, 1) in the target's units, or (rows, classes)."""
        if spare := self.predictor.inputs - len(x):  # Another fold had more inputs.
            x = np.pad(x, [(0, spare), (0, 0)])
        with np.errstate(all="ignore"):  # A diverged fit overflows, and is known by its result.
            return finish(self.predictor.outputs(x), self.target, task)


def finish(outputs: Array, target: Scaler, task: Task) -> Array:
    outputs = outputs.astype(np.float64)
    return np.asarray(probabilities(np, outputs)) if task.classes else target.undo(outputs)
