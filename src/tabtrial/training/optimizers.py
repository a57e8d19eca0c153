"""Optimizers as pure functions, with Keras's arithmetic.

`init` gives the starting value of each slot. `update` takes the gradient and the slots, all
(fits, weights), and gives the change to subtract from the weights, and the new slots.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabtrial.model.forward import Architecture
from tabtrial.training.backend import tf, xp

Tensor = Any
Slots = tuple[Tensor, ...]
Update = tuple[Tensor, Slots]


@dataclass(frozen=True)
class Now:
    rate: Tensor  # (fits, 1)
    step: Tensor  # Counted from 1, as a float.
    settings: Mapping[str, Tensor]
    network: Architecture

    def __getitem__(self, name: str) -> Tensor:
        return self.settings[name]


@dataclass(frozen=True)
class Optimizer:
    init: Callable[[Mapping[str, float]], tuple[float, ...]]
    update: Callable[[Tensor, Slots, Now], Update]

    def step(self, weights: Tensor, gradient: Tensor, slots: Slots, now: Now) -> Update:
        """The new weights and slots. Decay is decoupled, and spares the biases."""
        sizes = now.network.sizes
        is_matrix = np.repeat(np.arange(len(sizes)) % 2 == 0, sizes).astype(np.float32)
        change, slots = self.update(gradient, slots, now)
        return weights - weights * (now.rate * now["weight_decay"]) * is_matrix - change, slots


def sgd(gradient: Tensor, slots: Slots, now: Now) -> Update:
    return now.rate * gradient, ()


def momentum(gradient: Tensor, slots: Slots, now: Now) -> Update:
    velocity = now["momentum"] * slots[0] + now.rate * gradient
    ahead = now["momentum"] * velocity + now.rate * gradient
    return tf.where(now["nesterov"] > 0, ahead, velocity), (velocity,)


def adagrad(gradient: Tensor, slots: Slots, now: Now) -> Update:
    total = slots[0] + gradient * gradient
    return now.rate * gradient / tf.sqrt(total + now["epsilon"]), (total,)


def rmsprop(gradient: Tensor, slots: Slots, now: Now) -> Update:
    square = now["rho"] * slots[0] + (1 - now["rho"]) * gradient * gradient
    velocity = now["momentum"] * slots[1] + now.rate * gradient / tf.sqrt(square + now["epsilon"])
    return velocity, (square, velocity)


def adam(gradient: Tensor, slots: Slots, now: Now) -> Update:
    mean = slots[0] + (1 - now["beta1"]) * (gradient - slots[0])
    square = slots[1] + (1 - now["beta2"]) * (gradient * gradient - slots[1])
    unbias = tf.sqrt(1 - now["beta2"] ** now.step) / (1 - now["beta1"] ** now.step)
    return (now.rate * unbias) * mean / (tf.sqrt(square) + now["epsilon"]), (mean, square)


def muon(gradient: Tensor, slots: Slots, now: Now) -> Update:
    """Orthogonalized momentum for the matrices between hidden layers, and Adam for the rest."""
    change, adam_slots = adam(gradient, slots[:2], now)
    velocity = now["momentum"] * slots[2] + gradient
    direction = tf.where(now["nesterov"] > 0, gradient + now["momentum"] * velocity, velocity)
    changes, directions = (now.network.unflatten(xp, flat) for flat in (change, direction))
    for i in range(2, len(changes) - 2, 2):
        scale = 0.2 * max(now.network.shapes[i]) ** 0.5  # About the size of Adam's step.
        changes[i] = now.rate[..., None] * scale * _orthogonalized(directions[i])
    return flatten(changes), (*adam_slots, velocity)


def _orthogonalized(x: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which push every singular value towards 1."""
    if x.shape[-2] > x.shape[-1]:
        return tf.linalg.matrix_transpose(_orthogonalized(tf.linalg.matrix_transpose(x)))
    x /= tf.sqrt(tf.reduce_sum(x * x, [-2, -1], keepdims=True)) + 1e-7
    for _ in range(5):
        gram = tf.matmul(x, x, transpose_b=True)
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.7750 * gram) @ x
    return x


def flatten(tensors: list[Tensor]) -> Tensor:
    return tf.concat([tf.reshape(tensor, (tensor.shape[0], -1)) for tensor in tensors], 1)


OPTIMIZERS = {
    "sgd": Optimizer(lambda _: (), sgd),
    "momentum": Optimizer(lambda _: (0,), momentum),
    "adagrad": Optimizer(lambda settings: (settings["initial_accumulator"],), adagrad),
    "rmsprop": Optimizer(lambda _: (0, 0), rmsprop),
    "adam": Optimizer(lambda _: (0, 0), adam),
    "adamw": Optimizer(lambda _: (0, 0), adam),
    "muon": Optimizer(lambda _: (0, 0, 0), muon),
}
