"""Many fitted chains of normalizers, applied at once: a call for each would cost more than it does.

Values are (chains, rows), float64.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

import numpy as np

from tabtrial.core.store import Array
from tabtrial.features.normalizers import NORMALIZERS, Scaler


def kind_of(scaler: Scaler) -> Hashable:
    """Equal for chains that can be applied together. A power's exponent chooses its formula."""
    return tuple(
        (name, *(learned[1:] if name == "power" else ())) for name, learned in scaler.steps
    )


class Scalers:
    """`scalers` are of one kind."""

    def __init__(self, scalers: Sequence[Scaler]) -> None:
        self._applied: list[Callable[[Array], Array]] = []
        self._undone: list[Callable[[Array], Array]] = []
        for steps in zip(*(scaler.steps for scaler in scalers), strict=True):
            name, learned = steps[0][0], [numbers for _, numbers in steps]
            if name == "quantile":
                knots, scores = zip(*(np.reshape(one, (2, -1)) for one in learned), strict=True)
                self._applied.append(_Lines(knots, scores))
                self._undone.insert(0, _Lines(scores, knots))
                continue
            columns = [*np.array(learned).T[..., None]]
            if name == "power":
                columns[1] = learned[0][1]
            self._applied.append(partial(_call, NORMALIZERS[name].apply, columns))
            if undo := NORMALIZERS[name].undo:
                self._undone.insert(0, partial(_call, undo, columns))

    def apply(self, x: Array) -> Array:
        for step in self._applied:
            x = step(x)
        return x

    def undo(self, y: Array) -> Array:
        for step in self._undone:
            y = step(y)
        return y


def _call(function: Callable[..., Array], learned: list[Array], x: Array) -> Array:
    return function(x, *learned)


class _Lines:
    """`np.interp` for each chain, by one bisection through all their knots."""

    def __init__(self, knots: Sequence[Array], values: Sequence[Array]) -> None:
        self._halvings = (max(map(len, knots)) - 1).bit_length()
        width = 2**self._halvings
        self._knots = np.full((len(knots), width), np.inf)
        self._values, self._slopes = np.zeros((2, len(knots), width))
        for i, (x, y) in enumerate(zip(knots, values, strict=True)):
            self._knots[i, : len(x)], self._values[i, : len(x)] = x, y
            self._slopes[i, : len(x) - 1] = np.diff(y) / np.diff(x)
        self._firsts = np.arange(len(knots))[:, None] * width
        self._ends = np.array([[x[0], x[-1]] for x in knots]).T[..., None]

    def __call__(self, x: Array) -> Array:
        x = np.clip(x, *self._ends)
        place = np.repeat(self._firsts, x.shape[1], axis=1)
        for bit in reversed(range(self._halvings)):
            place += (self._knots.take(place + 2**bit) <= x) << bit
        return self._slopes.take(place) * (x - self._knots.take(place)) + self._values.take(place)
