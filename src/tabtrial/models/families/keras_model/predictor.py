"""A trained Keras model. One of Keras's own layers needs no code; another, its function."""

import json
from functools import cached_property
from typing import Any

import numpy as np

from tabtrial.core.imports import blame, resolve
from tabtrial.core.store import Array
from tabtrial.models.predictor import Predictor

_BLOCK_ROWS = 8192
_HARMLESS = (
    *("keras", "keras.src.models.functional", "keras.layers", "keras.initializers"),
    *("keras.regularizers", "keras.constraints", "keras.src.ops.numpy", "keras.src.ops.nn"),
)
_STRUCTURE = ("__keras_tensor__", "__tuple__", "__slice__", "__ellipsis__", "__numpy__")
# Keras's own layers that run code, or read files, that their description names.
_NOT_HARMLESS = ("Lambda", "TFSM", "Torch", "Jax", "Flax", "Lookup", "TextVectorization")


class KerasModel(Predictor):
    kind: str = "keras"
    inputs: int
    config: str | None  # Keras's description of it, as JSON; or else...
    call: tuple[str, int, str] | None  # ...its function, outputs, and settings as JSON.
    weights: list[Array]

    @cached_property
    def _loaded(self) -> Any:
        from tabtrial.models.families.keras_model.build import build, rebuild

        with _on_cpu(), blame(self.call[0] if self.call else "Keras"):
            if self.call:
                path, outputs, given = self.call
                model = build(resolve(path), self.inputs, outputs, json.loads(given), seed=0)
            else:
                model = rebuild(str(self.config))
            model.set_weights(self.weights)
        return model

    @property
    def width(self) -> int:
        return self.inputs

    @property
    def needs(self) -> tuple[str, ...]:
        return ("tensorflow", "keras", *(self.call or ())[:1])

    def foreign_code(self) -> set[str]:
        return {self.call[0]} if self.call else unknown_classes(json.loads(str(self.config)))

    def outputs(self, x: Array) -> Array:
        blocks = np.array_split(x.T, x.shape[1] // _BLOCK_ROWS + 1)
        with _on_cpu():
            return np.concatenate([self._loaded(block, training=False) for block in blocks])


def _on_cpu() -> Any:
    """Without the engine's backend, whose import would change the caller's TensorFlow."""
    return resolve("tensorflow").device("/CPU:0")


def unknown_classes(config: Any) -> set[str]:
    """What a model's description names, other than Keras's own harmless parts."""
    if not isinstance(config, dict | list | tuple):
        return set()
    parts = config.values() if isinstance(config, dict) else config
    found = {name for part in parts for name in unknown_classes(part)}
    if isinstance(config, dict) and (name := config.get("class_name")) not in (None, *_STRUCTURE):
        module, name = config.get("module"), str(name)
        is_class = name[:1].isupper() and not any(word in name for word in _NOT_HARMLESS)
        if module not in _HARMLESS or not is_class:
            found.add(f"{module}.{name}")
    return found
