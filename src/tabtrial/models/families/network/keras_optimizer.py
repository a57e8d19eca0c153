"""A Keras optimizer as a pure pair, so that it runs inside the compiled loop."""

import json
from functools import cache
from typing import Any

import numpy as np
from keras import Variable
from keras.src.backend.common.stateless_scope import StatelessScope
from keras.src.backend.tensorflow.optimizer import TFOptimizer
from keras.src.optimizers.base_optimizer import BaseOptimizer

from tabtrial.core.tensorflow_setup import building
from tabtrial.models.families.network.backend import tf
from tabtrial.models.families.network.forward import WeightLayout
from tabtrial.models.families.network.optimizer import Now, Optimizer, State, Tensor

# Keras's TensorFlow backend swaps some methods for ones that write to variables in place, and
# refuses `stateless_apply`. This swaps back the ones that its other backends use.
_SWAPPED = [name for name in vars(TFOptimizer) if hasattr(BaseOptimizer, name) and "__" not in name]
_Stateless = type("Stateless", (TFOptimizer,), {n: getattr(BaseOptimizer, n) for n in _SWAPPED})


@cache
def as_pure_pair(kind: type, settings: str) -> Optimizer:
    """`settings` are the class's arguments, as JSON."""
    pure = type(kind.__name__, (kind, _Stateless), {})

    def build(layout: WeightLayout, weights: Tensor) -> tuple[Any, list[Any]]:
        with building, tf.init_scope():
            tensors = layout.unflatten(np, weights)
            variables = [
                Variable(tensor, name=f"{'kernel' if i in layout.matrices else 'bias'}_{i}")
                for i, tensor in enumerate(_as_keras(layout, tensors))
            ]
            optimizer = pure(learning_rate=1.0, **json.loads(settings))
            optimizer.build(variables)
        return optimizer, variables

    @cache
    def template(layout: WeightLayout) -> tuple[Any, list[Any]]:
        return build(layout, np.zeros(sum(layout.sizes), np.float32))

    def init(weights: Tensor, now: Now) -> State:
        return [variable.numpy() for variable in build(now.layout, weights)[0].variables]

    def update(weights: Tensor, gradient: Tensor, state: State, now: Now) -> tuple[Tensor, State]:
        optimizer, _ = template(now.layout)
        state = [
            now.rate if variable is optimizer._learning_rate else value
            for variable, value in zip(optimizer.variables, state, strict=True)
        ]
        tensors, gradients = (_as_keras(now.layout, now.layers(t)) for t in (weights, gradient))
        tensors, state = optimizer.stateless_apply(state, gradients, tensors)
        return _flat(tensors), list(map(tf.convert_to_tensor, state))

    def evaluate(weights: Tensor, state: State, now: Now) -> Tensor:
        """What `fit` does at its end: with `use_ema`, take the average."""
        optimizer, variables = template(now.layout)
        values = [*state, *_as_keras(now.layout, now.layers(weights))]
        with StatelessScope(
            list(zip(optimizer.variables + variables, values, strict=True))
        ) as scope:
            optimizer.finalize_variable_values(variables)
            return _flat([scope.get_current_value(variable) for variable in variables])

    return Optimizer(init, update, evaluate)


def _as_keras(layout: WeightLayout, tensors: list[Tensor]) -> list[Tensor]:
    """Some optimizers tell a bias from a matrix by its rank, and ours are columns."""
    return [
        tensor[:, 0] if i not in layout.matrices and len(tensor.shape) == 2 else tensor
        for i, tensor in enumerate(tensors)
    ]


def _flat(tensors: list[Tensor]) -> Tensor:
    return tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], 0)
