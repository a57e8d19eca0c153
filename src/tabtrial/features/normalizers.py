"""Normalizers: `fit` learns a few numbers from training values, and `transform` only uses them.

Values are float64. NaN means missing: `fit` never sees it, and `transform` passes it on.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated, Any

import numpy as np

from tabtrial.config.features import NormalizerStep
from tabtrial.config.settings import is_number, one_of, require_known
from tabtrial.core.store import Array, Record

QUANTILES = 128
_SOFT_LIMIT = 3


class OutOfDomain(ValueError):
    """A normalizer met values that it is not defined for."""


def _side_by_side(learned: Sequence[Sequence[float]]) -> Sequence[Any]:
    return [*np.array(learned).T[..., None]]


@dataclass(frozen=True)
class Normalizer:
    """It transforms (columns, rows) values, since a call for each column would cost too much."""

    fit: Callable[..., Sequence[float]]  # (one column's values, *arguments) -> what it learned
    transform: Callable[..., Array]  # (values, *stacked)
    inverse: Callable[..., Array] | None = lambda y, *_: y  # None keeps it from the target.
    example: tuple[float, ...] = ()  # Of its arguments, if it takes any.
    # From what it learned of each column. By default, each number becomes a (columns, 1) array.
    stack: Callable[[Sequence[Sequence[float]]], Sequence[Any]] = _side_by_side


def _affine(centre_and_spread: Callable[..., tuple[float, float]]) -> Normalizer:
    def fit(x: Array, *arguments: float) -> tuple[float, float]:
        centre, spread = centre_and_spread(x, *arguments)
        # A constant column has no spread to divide by, or only rounding error.
        return centre, spread if abs(spread) > 1e-14 * abs(centre) else 1

    return Normalizer(
        fit,
        lambda x, centre, spread: (x - centre) / spread,
        lambda y, centre, spread: y * spread + centre,
    )


def _median_and_quartiles(x: Array) -> tuple[float, float]:
    low, median, high = np.percentile(x, [25, 50, 75])
    return median, (high - low) or np.ptp(x) / 2


def _fit_log(x: Array) -> list[float]:
    if x.min() <= -1:
        raise OutOfDomain(
            f"log needs values above -1, and the smallest is {x.min():g}. "
            "Clip first ([clip: [0, 1e9], log]), or use quantile."
        )
    return [x.min()]


def _fit_quantiles(x: Array) -> list[float]:
    """Knots, then their normal scores. Tied knots share the score of their mean rank."""
    levels = np.linspace(0, 1, min(QUANTILES, len(x)))
    knots, tie = np.unique(
        np.sort(x)[np.round(levels * (len(x) - 1)).astype(int)], return_inverse=True
    )
    ranks = (np.bincount(tie, np.arange(len(levels))) / np.bincount(tie) + 0.5) / len(levels)
    return [*knots, *map(NormalDist().inv_cdf, ranks)]


def _power(x: Array, shift: float, exponent: float) -> Array:
    if exponent == 1:
        return x
    x = np.maximum(x - shift, 1e-12)
    return np.asarray(np.log(x) if exponent == 0 else x**exponent)


def _undo_power(y: Array, shift: float, exponent: float) -> Array:
    if exponent == 1:
        return y
    return (_exp(y) if exponent == 0 else np.maximum(y, 0) ** (1 / exponent)) + shift


def _fit_power(x: Array) -> tuple[float, float]:
    """The root or logarithm that leaves the least skew."""
    shift = 0 if x.min() > 0 else x.min() - (x.std() or 1) / 10

    def skew(exponent: float) -> float:
        y = _power(x, shift, exponent)
        return float(abs(np.mean((y - y.mean()) ** 3)) / (y.std() ** 3 or 1))

    return shift, min((1, 0.5, 0.25, 0), key=skew)


def _exp(y: Array) -> Array:
    return np.asarray(np.exp(np.minimum(y, 80)))


def _undo_soften(y: Array) -> Array:
    return np.asarray(y / np.sqrt(np.maximum(1 - (y / _SOFT_LIMIT) ** 2, 1e-6)))


class _Interpolation:
    """`np.interp` for each column. Several share one bisection through all their knots."""

    def __init__(self, knots: Sequence[Array], values: Sequence[Array]) -> None:
        self._halvings = (max(map(len, knots)) - 1).bit_length()
        self._alone = (knots[0], values[0]) if len(knots) == 1 else None
        width = 2**self._halvings
        self._knots = np.full((len(knots), width), np.inf)
        self._values, self._slopes = np.zeros((2, len(knots), width))
        for i, (x, y) in enumerate(zip(knots, values, strict=True)):
            self._knots[i, : len(x)], self._values[i, : len(x)] = x, y
            self._slopes[i, : len(x) - 1] = np.diff(y) / np.diff(x)
        self._firsts = np.arange(len(knots))[:, None] * width
        self._ends = np.array([[x[0], x[-1]] for x in knots]).T[..., None]

    def __call__(self, x: Array) -> Array:
        if self._alone:
            return np.where(np.isnan(x), x, np.interp(x, *self._alone))
        x = np.clip(x, *self._ends)
        place = np.repeat(self._firsts, x.shape[1], axis=1)
        for bit in reversed(range(self._halvings)):
            place += (self._knots.take(place + 2**bit) <= x) << bit
        return self._slopes.take(place) * (x - self._knots.take(place)) + self._values.take(place)


def _stack_quantiles(learned: Sequence[Sequence[float]]) -> list[_Interpolation]:
    knots, scores = zip(*(np.reshape(one, (2, -1)) for one in learned), strict=True)
    return [_Interpolation(knots, scores), _Interpolation(scores, knots)]


def _stack_powers(learned: Sequence[Sequence[float]]) -> list[Any]:
    """The exponent chooses the formula, so only equal ones are stacked."""
    return [_side_by_side(learned)[0], learned[0][1]]


def _arguments(_: Array, *arguments: float) -> Sequence[float]:
    return arguments


NORMALIZERS = {
    "none": Normalizer(_arguments, lambda x: x),
    "linear": _affine(lambda x: ((x.min() + x.max()) / 2, np.ptp(x) / 2)),
    "minmax": _affine(lambda x: (x.min(), float(np.ptp(x)))),
    "zscore": _affine(lambda x: (x.mean(), x.std())),
    "robust": _affine(_median_and_quartiles),
    "multiply": Normalizer(_arguments, lambda x, by: x * by, lambda y, by: y / by, (0.001,)),
    # A new row below the logarithm's domain counts as the smallest training value.
    "log": Normalizer(
        _fit_log, lambda x, least: np.log1p(np.where(x <= -1, least, x)), lambda y, _: _exp(y) - 1
    ),
    "power": Normalizer(_fit_power, _power, _undo_power, stack=_stack_powers),
    "quantile": Normalizer(
        _fit_quantiles,
        lambda x, forwards, _: forwards(x),
        lambda y, _, backwards: backwards(y),
        stack=_stack_quantiles,
    ),
    "soften": Normalizer(_arguments, lambda x: x / np.hypot(1, x / _SOFT_LIMIT), _undo_soften),
    "clip": Normalizer(_arguments, np.clip, example=(0, 5000)),
    "threshold": Normalizer(_arguments, lambda x, above: np.heaviside(x - above, 0), None, (100,)),
    "missing": Normalizer(
        _arguments, lambda x, marker: np.where(x == marker, np.nan, x), None, (0,)
    ),
}

AUTO_COLUMN = ["quantile"]
AUTO_TARGET = ["power", "zscore"]


def check_chain(chain: list[NormalizerStep]) -> list[NormalizerStep]:
    for step in chain:
        require_known(step.name, "normalizer", [*NORMALIZERS, "auto"])
        wanted = [] if step.name == "auto" else list(NORMALIZERS[step.name].example)
        if len(step.arguments) != len(wanted) or not all(map(is_number, step.arguments)):
            example = NormalizerStep(name=step.name, arguments=wanted)
            raise ValueError(f'write "{step.name}" like this: {example}')
        if step.arguments != sorted(step.arguments):
            raise ValueError(f"{step} is backwards. Put the lower limit first.")
    return chain


def check_target_chain(chain: list[NormalizerStep]) -> list[NormalizerStep]:
    for step in check_chain(chain):
        is_lossy = step.name != "auto" and NORMALIZERS[step.name].inverse is None
        if is_lossy or str(step) == "multiply: 0":
            raise ValueError(f'"{step}" cannot be undone, so the target cannot use it. Try zscore.')
    return chain


class Scaler(Record):
    """One column's fitted chain of normalizers."""

    steps: list[tuple[Annotated[str, one_of("normalizer", *NORMALIZERS)], list[float]]] = []

    def transform(self, x: Array) -> Array:
        return scaling([self])(x.reshape(1, -1)).reshape(x.shape)

    def inverse_transform(self, y: Array) -> Array:
        return scaling([self], inverse=True)(y.reshape(1, -1)).reshape(y.shape)

    @property
    def formula(self) -> Hashable:
        """Scalers for which this is equal can share a `scaling`."""
        return tuple((name, *(own[1:] if name == "power" else ())) for name, own in self.steps)

    @property
    def direction(self) -> int:
        """-1 if it turns the values' order around."""
        return int(np.prod([np.sign(own[0]) for name, own in self.steps if name == "multiply"]))

    def check(self, x: Array) -> None:
        """Raise `OutOfDomain` if other rows could not have been fitted either."""
        for done, (name, _) in enumerate(self.steps):
            if name == "log":
                _fit_log(_present(Scaler(steps=self.steps[:done]).transform(x)))


def scaling(scalers: Sequence[Scaler], inverse: bool = False) -> Callable[[Array], Array]:
    """A function of (scalers, rows) values."""
    calls = []
    for steps in zip(*(scaler.steps for scaler in scalers), strict=True):
        normalizer = NORMALIZERS[steps[0][0]]
        if function := normalizer.inverse if inverse else normalizer.transform:
            calls.append((function, normalizer.stack([learned for _, learned in steps])))

    def scale(values: Array) -> Array:
        for function, stacked in reversed(calls) if inverse else calls:
            values = function(values, *stacked)
        return values

    return scale


def fit_scaler(
    chain: Sequence[NormalizerStep], x: Array, auto: Sequence[str] = AUTO_COLUMN
) -> Scaler:
    steps: list[tuple[str, list[float]]] = []
    for step in chain:
        for name in auto if step.name == "auto" else [step.name]:
            x = _present(Scaler(steps=steps[-1:]).transform(x))
            learned = [float(number) for number in NORMALIZERS[name].fit(x, *step.arguments)]
            steps.append((name, learned))
    return Scaler(steps=steps)


def _present(x: Array) -> Array:
    x = x[~np.isnan(x)]
    return x if len(x) else np.zeros(1)
