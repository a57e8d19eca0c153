"""A user's Keras model in the compiled loop, which runs it without its variables."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

import keras
import numpy as np

from tabtrial.core.imports import edition, resolve
from tabtrial.core.store import Array
from tabtrial.core.tensorflow_setup import building
from tabtrial.models.families.keras_model.build import build
from tabtrial.models.families.keras_model.predictor import KerasModel, unknown_classes
from tabtrial.models.families.network.backend import tf, xp
from tabtrial.models.families.network.forward import WeightLayout
from tabtrial.models.families.network.loop import Drop
from tabtrial.models.families.network.optimizer import State, Tensor
from tabtrial.models.families.network.stacks import Start


class _Body:
    def __init__(self, function: Callable[..., Any], inputs: int, outputs: int, given: str) -> None:
        self.model = build(function, inputs, outputs, json.loads(given), seed=0)
        shapes = tuple(tuple(variable.shape) for variable in self.model.trainable_variables)
        self.layout = WeightLayout(
            shapes, tuple(i for i, shape in enumerate(shapes) if len(shape) == 2)
        )
        self.config = _portable_config(self.model)

    def run(
        self, tensors: list[Tensor], memory: State, x: Tensor, drop: Drop | None
    ) -> tuple[Tensor, State, Tensor]:
        outputs, memory, losses = self.model.stateless_call(
            [tensor[0] for tensor in tensors],
            memory,
            tf.transpose(x[0]),
            training=drop is not None,
            return_losses=True,
        )
        return (
            tf.transpose(outputs)[None],
            list(map(tf.convert_to_tensor, memory)),
            sum(losses, 0.0),
        )

    def constrained(self, weights: Tensor) -> Tensor:
        pairs = zip(
            self.model.trainable_variables, self.layout.unflatten(xp, weights[0]), strict=True
        )
        tensors = [
            variable.constraint(one) if variable.constraint else one for variable, one in pairs
        ]
        return self.layout.flatten(xp, tensors)[None]


@cache
def _body(function: Callable[..., Any], inputs: int, outputs: int, given: str, _: int) -> _Body:
    return _Body(function, inputs, outputs, given)


def body_of(path: str, inputs: int, outputs: int, given: dict[str, Any]) -> _Body:
    function = resolve(path)
    with building:
        return _body(function, inputs, outputs, json.dumps(given, sort_keys=True), edition())


def start_model(path: str, inputs: int, outputs: int, given: dict[str, Any], seed: int) -> Start:
    body = body_of(path, inputs, outputs, given)
    fresh = build(resolve(path), inputs, outputs, given, seed)

    def save(weights: Array, memory: State) -> KerasModel:
        trained = body.layout.unflatten(np, weights)
        variables = body.model.trainable_variables + body.model.non_trainable_variables
        values = dict(zip(map(id, variables), [*trained, *memory], strict=True))
        return KerasModel(
            inputs=inputs,
            config=body.config,
            call=None if body.config else (path, outputs, json.dumps(given)),
            weights=[values[id(variable)] for variable in body.model.weights],
        )

    weights = body.layout.flatten(np, [variable.numpy() for variable in fresh.trainable_variables])
    memory = [variable.numpy() for variable in fresh.non_trainable_variables]
    return Start(body, weights[None].astype(np.float32), save, memory)


def _portable_config(model: Any) -> str | None:
    """Keras's description of the model, if Keras's own layers are all that it takes."""
    try:
        config = keras.saving.serialize_keras_object(model)
    except NotImplementedError, TypeError, ValueError:
        return None
    if unknown_classes(config):
        return None
    return json.dumps(_renamed(config | {"compile_config": None}, {}))


def _renamed(part: Any, names: dict[str, str]) -> Any:
    """Keras numbers layers and objects across the process. Equal models must give equal bytes."""

    def number(name: str) -> str:
        return names.setdefault(name, f"layer_{len(names)}")

    def link(to: Any) -> Any:
        """[layer, node, tensor], or a nest of those."""
        return [number(to[0]), *to[1:]] if isinstance(to[0], str) else list(map(link, to))

    if isinstance(part, list | tuple):
        return [_renamed(item, names) for item in part]
    if not isinstance(part, dict):
        return part
    if part.get("class_name") == "DTypePolicy":
        return part["config"]["name"]
    renamed = {key: _renamed(value, names) for key, value in part.items()}
    renamed.pop("shared_object_id", None)
    for key in sorted({"keras_history", "input_layers", "output_layers"} & set(part)):
        renamed[key] = link(part[key])
    return renamed | ({"name": number(part["name"])} if "name" in part else {})
