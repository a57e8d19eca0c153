"""Normalizers: `fit` learns a few numbers from training values, and `apply` only uses them.

Values are float64 vectors. NaN means missing: `fit` never sees it, and `apply` passes it on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from tabtrial.config.settings import Settings, is_number, listed, one_of, require_known
from tabtrial.core.store import Array, Record

QUANTILES = 128
_SOFT_LIMIT = 3


class OutOfDomain(ValueError):
    """A normalizer met values that it is not defined for."""


@dataclass(frozen=True)
class Normalizer:
    fit: Callable[..., Sequence[float]]  # (values, *arguments) -> what it learned
    apply: Callable[..., Array]  # (values, *learned)
    undo: Callable[..., Array] | None = lambda y, *_: y  # None keeps it from the target.
    example: tuple[float, ...] = ()  # Of its arguments, if it takes any.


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


def _interpolate(x: Array, learned: Sequence[float], backwards: bool = False) -> Array:
    knots, scores = np.reshape(learned, (2, -1))[:: -1 if backwards else 1]
    return np.where(np.isnan(x), x, np.interp(x, knots, scores))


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
    "power": Normalizer(_fit_power, _power, _undo_power),
    "quantile": Normalizer(
        _fit_quantiles,
        lambda x, *learned: _interpolate(x, learned),
        lambda y, *learned: _interpolate(y, learned, backwards=True),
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


class Step(Settings):
    """One normalizer, written `log` or `clip: [0, 5000]`."""

    name: str
    arguments: list[float]

    @classmethod
    def expand(cls, given: Any) -> Any:
        if isinstance(given, dict) and set(given) == set(cls.model_fields):
            return given
        if isinstance(given, dict) and len(given) == 1:
            [(name, arguments)] = given.items()
            arguments = listed(arguments)
        else:
            name, arguments = given, []
        require_known(str(name), "normalizer", [*NORMALIZERS, "auto"])
        example = [] if name == "auto" else list(NORMALIZERS[name].example)
        if len(arguments) != len(example) or not all(map(is_number, arguments)):
            raise ValueError(f'write "{name}" like this: {_spell(name, example)}')
        if arguments != sorted(arguments):
            raise ValueError(f"{_spell(name, arguments)} is backwards. Put the lower limit first.")
        return {"name": name, "arguments": arguments}

    def __str__(self) -> str:
        return _spell(self.name, self.arguments)


def _spell(name: str, arguments: list[float]) -> str:
    numbers = ", ".join(f"{number:g}" for number in arguments)
    return [name, f"{name}: {numbers}", f"{name}: [{numbers}]"][min(len(arguments), 2)]


def _undoable(chain: list[Step]) -> list[Step]:
    for step in chain:
        is_lossy = step.name != "auto" and NORMALIZERS[step.name].undo is None
        if is_lossy or str(step) == "multiply: 0":
            raise ValueError(f'"{step}" cannot be undone, so the target cannot use it. Try zscore.')
    return chain


Chain = Annotated[list[Step], BeforeValidator(listed)]
TargetChain = Annotated[Chain, AfterValidator(_undoable)]
ZSCORE = [Step(name="zscore", arguments=[])]


class Scaler(Record):
    """A fitted chain of normalizers."""

    steps: list[tuple[Annotated[str, one_of("normalizer", *NORMALIZERS)], list[float]]] = []

    def apply(self, x: Array) -> Array:
        for name, learned in self.steps:
            x = NORMALIZERS[name].apply(x, *learned)
        return x

    def undo(self, y: Array) -> Array:
        for name, learned in reversed(self.steps):
            if undo := NORMALIZERS[name].undo:
                y = undo(y, *learned)
        return y

    def check(self, x: Array) -> None:
        """Raise `OutOfDomain` if other rows could not have been fitted either."""
        for done, (name, _) in enumerate(self.steps):
            if name == "log":
                _fit_log(_present(Scaler(steps=self.steps[:done]).apply(x)))


def fit_scaler(chain: Sequence[Step], x: Array, auto: Sequence[str] = AUTO_COLUMN) -> Scaler:
    steps: list[tuple[str, list[float]]] = []
    for step in chain:
        for name in auto if step.name == "auto" else [step.name]:
            x = _present(Scaler(steps=steps[-1:]).apply(x))
            learned = [float(number) for number in NORMALIZERS[name].fit(x, *step.arguments)]
            steps.append((name, learned))
    return Scaler(steps=steps)


def _present(x: Array) -> Array:
    x = x[~np.isnan(x)]
    return x if len(x) else np.zeros(1)
