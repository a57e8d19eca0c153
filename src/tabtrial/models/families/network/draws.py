"""What is drawn or laid out ahead of the loop: first weights, batches and the schedule."""

import math
from collections.abc import Callable
from typing import Annotated, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import BeforeValidator, model_validator

from tabtrial.config.settings import Fraction, Kind, NonNegative, Positive, listed, one_of
from tabtrial.core.store import Array
from tabtrial.models.families.network.forward import GATE_GAIN, Architecture

Random = np.random.Generator
Size = tuple[int, ...]  # (units out, units in)

WEIGHTS, BATCHES, DROPOUT = range(3)  # A fit's separate streams of random numbers.
_TRUNCATED_DEVIATION = 0.87962566  # Of a standard normal cut at ±2.


def _truncated(random: Random, size: Size, deviation: float) -> Array:
    values = random.normal(size=size)
    while (outside := np.abs(values) > 2).any():
        values[outside] = random.normal(size=outside.sum())
    return values * deviation


def _uniform(random: Random, size: Size, limit: float) -> Array:
    return random.uniform(-limit, limit, size)


INITIALIZERS: dict[str, Callable[[Random, Size, Initializer], Array]] = {
    "glorot_uniform": lambda r, size, _: _uniform(r, size, math.sqrt(6 / sum(size))),
    "glorot_normal": lambda r, size, _: _truncated(
        r, size, math.sqrt(2 / sum(size)) / _TRUNCATED_DEVIATION
    ),
    "he_uniform": lambda r, size, _: _uniform(r, size, math.sqrt(6 / size[1])),
    "he_normal": lambda r, size, _: _truncated(
        r, size, math.sqrt(2 / size[1]) / _TRUNCATED_DEVIATION
    ),
    "uniform": lambda r, size, given: given.mean + _uniform(r, size, given.limit),
    "normal": lambda r, size, given: r.normal(given.mean, given.deviation, size),
    "truncated_normal": lambda r, size, given: given.mean + _truncated(r, size, given.deviation),
}


_SHAPED_BY = {"uniform": ("mean", "limit")} | dict.fromkeys(
    ["normal", "truncated_normal"], ("mean", "deviation")
)


class Initializer(Kind):
    kind: Annotated[str, one_of("initializer", *INITIALIZERS)] = "glorot_uniform"
    mean: float = 0
    deviation: Positive = 0.05
    limit: Positive = 0.05
    biases: bool = False

    def reads(self) -> tuple[str, ...]:
        return ("biases", *_SHAPED_BY.get(self.kind, ()))


class Schedule(Kind):
    kind: Annotated[str, one_of("schedule", "constant", "steps", "linear", "cosine")] = "constant"
    warmup: Fraction = 0
    at: Annotated[list[Positive], BeforeValidator(listed)] = []
    factors: Annotated[list[NonNegative], BeforeValidator(listed)] = []

    @model_validator(mode="after")
    def _points_have_factors(self) -> Self:
        paired = len(self.at) == len(self.factors)
        if not paired or bool(self.at) != (self.kind == "steps"):
            raise ValueError("write steps like this: {kind: steps, at: [1500], factors: [0.5]}")
        return self


_FIRST_EXTRAS: dict[str, Callable[[Random, Size], Array]] = {
    "frequencies": lambda r, size: r.normal(size=size),
    "phases": lambda r, size: r.uniform(-2, 2, size),  # In quarter turns.
    "adapters": lambda r, size: r.choice([-1.0, 1.0], size),
    "heads": lambda r, size: r.choice([-1.0, 1.0], size),
    "gates": lambda r, size: np.full(size, 1 / GATE_GAIN),  # They start open.
}


def first_weights(network: Architecture, initializer: Initializer, random: Random) -> Array:
    draw, layout = INITIALIZERS[initializer.kind], network.layout
    tensors = [
        draw(random, size, initializer)
        if i in layout.matrices or initializer.biases
        else np.zeros(size)
        for i, size in enumerate(layout.shapes[: 2 * len(layout.matrices)])
    ]
    tensors += [_FIRST_EXTRAS[name](random, size) for name, size in network.extras.items()]
    return np.concatenate([tensor.ravel() for tensor in tensors]).astype(np.float32)


class Batches:
    """An endless stream of training rows, each once in every epoch. Batches run across epochs."""

    def __init__(self, rows: slice, size: int, random: Random) -> None:
        self.size, self.random = size, random
        self.order = random.permutation(rows.stop - rows.start)
        twice = np.tile((self.order + rows.start).astype(np.int32), 2)
        self.rotations = sliding_window_view(twice, len(self.order))
        self.waiting = twice[:0]

    def take(self, steps: int) -> Array:
        """(steps, batch size)"""
        wanted, rows = steps * self.size, len(self.order)
        if (epochs := -(-(wanted - len(self.waiting)) // rows)) > 0:
            # One shuffle looked up through itself at a random offset is a new shuffle, for a
            # fifth of the cost of drawing one.
            offsets = self.random.integers(rows, size=epochs, dtype=np.int32)
            drawn = self.rotations[offsets].take(self.order, axis=1).ravel()
            self.waiting = np.concatenate([self.waiting, drawn])
        taken, self.waiting = self.waiting[:wanted], self.waiting[wanted:]
        return taken.reshape(steps, self.size)


def rate_factors(schedule: Schedule, steps: Array, total: int, unit: float) -> Array:
    """The factor on the learning rate at `steps`, from 0. `unit` is the steps in one of `at`."""
    warmup = schedule.warmup * total
    progress = np.clip((steps - warmup) / (total - warmup), 0, 1)
    factors = np.ones(len(steps))
    if schedule.kind == "linear":
        factors = 1 - progress
    elif schedule.kind == "cosine":
        factors = (1 + np.cos(np.pi * progress)) / 2
    for point, factor in sorted(zip(schedule.at, schedule.factors, strict=True)):
        factors[steps >= point * (total if point < 1 else unit)] = factor
    return np.asarray(factors * np.minimum((steps + 1) / max(warmup, 1), 1))
