"""The built-in optimizers, with Keras's arithmetic and defaults."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tabtrial.config.settings import Fraction, NonNegative, Positive
from tabtrial.models.families.network.optimizer import Now, Optimizer, State, Tensor, ops

Update = tuple[Tensor, State]


def _zeros(count: int) -> Callable[[Tensor, Now], State]:
    return lambda weights, now: (np.zeros_like(weights),) * count


def sgd(weights: Tensor, gradient: Tensor, state: State, now: Now) -> Update:
    return weights - now.rate * gradient, ()


def momentum(weights: Tensor, gradient: Tensor, state: State, now: Now) -> Update:
    """Polyak 1964; with `nesterov`, Sutskever et al. 2013."""
    velocity = now["momentum"] * state[0] + now.rate * gradient
    ahead = now["momentum"] * velocity + now.rate * gradient
    return weights - ops.where(now["nesterov"] > 0, ahead, velocity), (velocity,)


def adagrad(weights: Tensor, gradient: Tensor, state: State, now: Now) -> Update:
    """Duchi et al. 2011."""
    total = state[0] + gradient * gradient
    return weights - now.rate * gradient / ops.sqrt(total + now["epsilon"]), (total,)


def rmsprop(weights: Tensor, gradient: Tensor, state: State, now: Now) -> Update:
    """Tieleman and Hinton 2012."""
    square = now["rho"] * state[0] + (1 - now["rho"]) * gradient * gradient
    velocity = now["momentum"] * state[1] + now.rate * gradient / ops.sqrt(square + now["epsilon"])
    return weights - velocity, (square, velocity)


def adam(weights: Tensor, gradient: Tensor, state: State, now: Now) -> Update:
    """Kingma and Ba 2015. With decoupled weight decay, AdamW (Loshchilov and Hutter 2019)."""
    mean = state[0] + (1 - now["beta1"]) * (gradient - state[0])
    square = state[1] + (1 - now["beta2"]) * (gradient * gradient - state[1])
    unbias = ops.sqrt(1 - now["beta2"] ** now.step) / (1 - now["beta1"] ** now.step)
    change = (now.rate * unbias) * mean / (ops.sqrt(square) + now["epsilon"])
    return weights - change, (mean, square)


def lion(weights: Tensor, gradient: Tensor, state: State, now: Now) -> Update:
    """Chen et al. 2023: every weight moves by the rate, in the direction of its momentum."""
    direction = ops.sign(now["beta1"] * state[0] + (1 - now["beta1"]) * gradient)
    mean = now["beta2"] * state[0] + (1 - now["beta2"]) * gradient
    return weights - now.rate * direction, (mean,)


def schedule_free(weights: Tensor, gradient: Tensor, state: State, now: Now) -> Update:
    """Defazio et al. 2024: `fast` takes the steps, their `mean` is the result, and the gradient is
    taken between the two."""
    mean, fast, square, total = state
    square += (1 - now["beta2"]) * (gradient * gradient - square)
    size = ops.sqrt(square / (1 - now["beta2"] ** now.step)) + now["epsilon"]
    fast -= now.rate * gradient / size + now.decay
    total += now.rate * now.rate  # Each step counts by its rate squared.
    mean += now.rate * now.rate / ops.maximum(total, 1e-37) * (fast - mean)
    return fast + now["beta1"] * (mean - fast), (mean, fast, square, total)


def muon(weights: Tensor, gradient: Tensor, state: State, now: Now) -> Update:
    """Jordan et al. 2024: orthogonalized momentum between hidden layers, and Adam for the rest."""
    by_adam, adam_state = adam(weights, gradient, state[:2], now)
    velocity = now["momentum"] * state[2] + gradient
    direction = ops.where(now["nesterov"] > 0, gradient + now["momentum"] * velocity, velocity)
    after, before, directions = map(now.layers, (by_adam, weights, direction))
    for i in now.matrices[1:-1]:
        scale = 0.2 * max(now.layout.shapes[i]) ** 0.5  # About the size of Adam's step.
        after[i] = before[i] - now.rate[..., None] * scale * _orthogonalized(directions[i])
    return now.join(after), (*adam_state, velocity)


def _orthogonalized(x: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which push every singular value towards 1."""
    if x.shape[-2] > x.shape[-1]:
        return ops.matrix_transpose(_orthogonalized(ops.matrix_transpose(x)))
    x /= ops.sqrt(ops.sum(x * x, [-2, -1], keepdims=True)) + 1e-7
    for _ in range(5):
        gram = ops.matmul(x, x, transpose_b=True)
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.7750 * gram) @ x
    return x


_built_in = partial(Optimizer, stacks=True)
_ADAM = {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-7}
_ADAMW = _ADAM | {"weight_decay": 0.004}

OPTIMIZERS = {
    "sgd": _built_in(_zeros(0), sgd),
    "momentum": _built_in(_zeros(1), momentum, settings={"momentum": 0.9, "nesterov": False}),
    "adagrad": _built_in(
        lambda weights, now: (np.full_like(weights, now["initial_accumulator"]),),
        adagrad,
        settings={"initial_accumulator": 0.1, "epsilon": 1e-7},
    ),
    "rmsprop": _built_in(_zeros(2), rmsprop, settings={"rho": 0.9, "momentum": 0, "epsilon": 1e-7}),
    "adam": _built_in(_zeros(2), adam, settings=_ADAM),
    "adamw": _built_in(_zeros(2), adam, settings=_ADAMW),
    "lion": _built_in(_zeros(1), lion, settings={"beta1": 0.9, "beta2": 0.99}),
    "schedule_free": _built_in(
        lambda weights, now: (weights, weights, np.zeros_like(weights), np.zeros_like(now.rate)),
        schedule_free,
        evaluate=lambda weights, state, now: state[0],
        settings=_ADAMW | {"epsilon": 1e-8},
    ),
    "muon": _built_in(_zeros(3), muon, settings={"momentum": 0.95, "nesterov": True} | _ADAMW),
}

# What each turns into where no matrix lies between two hidden layers.
WHEN_SHALLOW = {"muon": "adamw"}

# The values that a setting may take. One that is not listed may be any number.
ALLOWED = {
    **dict.fromkeys(["momentum", "beta1", "beta2", "rho"], Fraction),
    **dict.fromkeys(["initial_accumulator", "weight_decay"], NonNegative),
    "epsilon": Positive,
    "nesterov": bool,
}
