"""Make a user's Keras model, from its function or its description. TensorFlow stays as it is."""

import json
import random
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from tabtrial.core.errors import Problem
from tabtrial.core.tensorflow_setup import building


def rebuild(config: str) -> Any:
    with building:
        return keras.saving.deserialize_keras_object(json.loads(config))


def build(
    function: Callable[..., Any], inputs: int, outputs: int, given: dict[str, Any], seed: int
) -> Any:
    with building:
        users = random.getstate(), np.random.get_state()
        random.seed(seed)  # Keras draws its layers' seeds from here.
        np.random.seed(0)  # A constant that the function draws is no weight, and is never saved.
        try:
            model = function(inputs, outputs, **given)
            is_model = isinstance(model, keras.Layer)
            shape = tuple(model(np.zeros((2, inputs), np.float32)).shape[1:]) if is_model else ()
        finally:
            random.setstate(users[0])
            np.random.set_state(users[1])
    if shape != (outputs,) or _ends_in_probabilities(model):
        raise Problem(
            f"plugins.py: {function.__name__} must give a Keras model that ends in "
            f"Dense(outputs) with no activation. Here outputs is {outputs}."
        )
    return model


def _ends_in_probabilities(model: Any) -> bool:
    """The loss would apply a sigmoid or softmax a second time."""
    is_stack = isinstance(model, keras.Sequential)
    last = model.layers[-1] if is_stack else getattr(model, "operations", [model])[-1]
    activation = getattr(getattr(last, "activation", None), "__name__", type(last).__name__)
    return activation.lower() in ("sigmoid", "softmax")
