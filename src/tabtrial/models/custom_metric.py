"""The user's own metric: a NumPy function of the truth, the prediction and the weights."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Self

import numpy as np

from tabtrial.config.settings import BadSetting
from tabtrial.core.imports import blame, parameters_of, resolve
from tabtrial.core.rows import Targets
from tabtrial.core.store import Array, Record

_FEWEST_PARTS, _MOST_PARTS = 20, 100


class CustomMetric(Record):
    path: str
    positive: int | None  # Of two classes. It then gets 0 or 1, and this class's probability.
    sign: int = 1  # Times the score, lower is better.
    perfect: float = 0  # Its score for the truth itself.

    def probed(self, truth: Targets, outputs: int, greater_is_better: bool | None) -> Self:
        """With its direction. Unless that is stated, the truth must beat the truth shuffled."""
        exact = truth.target[:, None]
        if outputs > 1:
            exact = np.eye(outputs)[truth.target.astype(int)] * (1 - outputs * 1e-9) + 1e-9
        shuffled = np.random.default_rng(0).permutation(exact)
        perfect, blind = self.score(truth, exact), self.score(truth, shuffled)
        if not np.isfinite(perfect) or not (greater_is_better is not None or abs(perfect - blind)):
            raise ValueError(
                f"{self.path} gives {perfect:g} for perfect predictions, and {blind:g} for "
                "shuffled ones. Mend it, or set data.greater_is_better."
            )
        is_greater = perfect > blind if greater_is_better is None else greater_is_better
        return self.model_copy(update={"sign": -1 if is_greater else 1, "perfect": perfect})

    def score(self, truth: Targets, predicted: Array) -> float:
        return self._function(truth.is_weighted)(*self._arguments(truth, predicted))

    def influence(self, truth: Targets, predicted: Array) -> Array:
        """By the delete-a-group jackknife (Kott 2001). Each part's falls on its first row."""
        function, arguments = self._function(truth.is_weighted), self._arguments(truth, predicted)
        parts, first, part = np.unique(_parts(truth), return_index=True, return_inverse=True)
        influence = np.zeros(len(truth))
        if len(parts) > 1:
            others = [part != i for i in range(len(parts))]
            without = np.array([function(*(own[rows] for own in arguments)) for rows in others])
            totals = np.nan_to_num((function(*arguments) - without) * np.sum(others, axis=1))
            influence[first] = totals - totals.sum() * np.bincount(part) / len(truth)
        return influence

    def _arguments(self, truth: Targets, predicted: Array) -> tuple[Array, Array, Array]:
        """Copies, which it may change."""
        if self.positive is not None:
            own = (truth.target == self.positive).astype(int), predicted[:, self.positive]
        elif predicted.shape[1] > 1:
            own = truth.target.astype(int), predicted
        else:
            own = truth.target.copy(), predicted[:, 0]
        return own[0], own[1].astype(float), truth.weight.copy()

    def _function(self, is_weighted: bool) -> Callable[[Array, Array, Array], float]:
        function = resolve(self.path)
        keyword = _weights_keyword(function) if callable(function) else None
        if not callable(function) or (is_weighted and not keyword):
            message = f"{self.path} must be a function of (truth, prediction, weights)."
            raise BadSetting("data.metric", message)

        def call(truth: Array, predicted: Array, weight: Array) -> float:
            with blame(self.path), np.errstate(all="ignore"):
                return float(function(truth, predicted, **{keyword: weight} if keyword else {}))

        return call


@lru_cache(maxsize=8)
def _weights_keyword(function: Callable[..., Any]) -> str | None:
    """scikit-learn's name for them, or else the third parameter."""
    names = list(parameters_of(function))
    return "sample_weight" if "sample_weight" in names else next(iter(names[2:]), None)


def _parts(truth: Targets) -> Array:
    """Whole groups or, in time, whole stretches."""
    count = int(np.clip(len(truth) // 4, _FEWEST_PARTS, _MOST_PARTS))
    unit = np.unique(truth.unit, return_inverse=True)[1]
    if truth.time is None or unit.max() < len(truth) / 2:
        return unit % count
    time = np.unique(truth.time, return_inverse=True)[1]
    return time * count // (time.max() + 1)
