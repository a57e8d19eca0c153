"""What an optimizer is: a pure pair, `init` and `update`. Built-in and users' ones are alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tabtrial.models.families.network.forward import WeightLayout


class _Operations:
    """Not a module's `__getattr__`: pickle and skops search every module for names."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        from tabtrial.models.families.network.backend import xp

        return getattr(xp, name)


ops = _Operations()


Tensor = Any
State = Any  # Tensors, in any nest of tuples, lists and dicts.


@dataclass(frozen=True)
class Now:
    """What an optimizer knows at one step. `now["beta"]` is one of its settings."""

    rate: Tensor  # After the schedule.
    step: Tensor  # Counted from 1, as a float.
    settings: Mapping[str, Tensor]
    layout: WeightLayout
    decay: Tensor = 0  # What `weight_decay` has already taken off the weights in this step.

    def __getitem__(self, name: str) -> Tensor:
        return self.settings[name]

    def layers(self, flat: Tensor) -> list[Tensor]:
        """Weights, or anything of their shape, as each layer's matrix and bias."""
        return self.layout.unflatten(ops, flat)

    def join(self, layers: Sequence[Tensor]) -> Tensor:
        """The reverse of `layers`."""
        return self.layout.flatten(ops, layers)

    @property
    def matrices(self) -> tuple[int, ...]:
        """Which of the `layers` are matrices."""
        return self.layout.matrices


@dataclass(frozen=True, eq=False)
class Optimizer:
    """Weights and gradients are one flat float32 vector.

    init(weights, now) -> state
    update(weights, gradient, state, now) -> (weights, state)
    evaluate(weights, state, now) -> the weights to score and keep, if they are not those trained
    """

    init: Callable[[Tensor, Now], State]
    update: Callable[[Tensor, Tensor, State, Now], tuple[Tensor, State]]
    evaluate: Callable[[Tensor, State, Now], Tensor] | None = None
    settings: Mapping[str, float] = field(default_factory=dict)  # With their defaults.
    # If true, it gets several fits at once on a leading axis, and must never sum across it.
    stacks: bool = False

    def start(self, weights: Tensor, now: Now) -> State:
        """Here and below, weights are (fits, weights) and the rate is (fits, 1)."""
        return self.init(weights, now) if self.stacks else self.init(weights[0], _alone(now))

    def step(
        self, weights: Tensor, gradient: Tensor, state: State, now: Now
    ) -> tuple[Tensor, State]:
        """Decay is decoupled, and spares the biases."""
        layout = now.layout
        decays = [i in (*layout.matrices, layout.gates) for i in range(len(layout.sizes))]
        decay = (
            weights * (now.rate * now["weight_decay"]) * np.repeat(decays, layout.sizes).astype("f")
        )
        if self.stacks:
            return self.update(weights - decay, gradient, state, replace(now, decay=decay))
        now = replace(_alone(now), decay=decay[0])
        weights, state = self.update((weights - decay)[0], gradient[0], state, now)
        return weights[None], state

    def result(self, weights: Tensor, state: State, now: Now) -> Tensor:
        if self.evaluate is None:
            return weights
        if self.stacks:
            return self.evaluate(weights, state, now)
        return self.evaluate(weights[0], state, _alone(now))[None]


def _alone(now: Now) -> Now:
    return replace(now, rate=now.rate[0, 0])
