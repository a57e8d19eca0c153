"""Spatial lags: the mean target, and the means of related columns, among the nearest neighbours."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from tabtrial.core.store import Array
from tabtrial.core.threads import each
from tabtrial.features.located import LocatedRows
from tabtrial.features.transformer import FeatureName, TrainingRows, Transformer
from tabtrial.features.transformers.numeric import NumericFeature
from tabtrial.features.view import View

NEIGHBOURHOODS = (4, 16, 64)
_POOLED_NEIGHBOURHOODS = (2, 5, 20)  # In pools, of three rows each.
_CONTEXT_COLUMNS = 4
_ASSOCIATED_ROWS = 100_000
_FADE = 8
_BLOCK_ROWS = 4096


class NeighbourFeatures(Transformer):
    """Means over the nearest points: small pools of training rows or, if `exact`, single ones."""

    kind: Literal["neighbours"] = "neighbours"
    order = 60
    coordinates: list[str]
    points: Array  # (points, 3), in km.
    values: Array  # (points, k): the target's signal, then the context.
    centre: Array  # (inputs, 1)
    spread: Array
    context: list[FeatureName] = []  # The numbers that correlate most with the target...
    pooled: list[NumericFeature] | None = None  # ...and, if the points are pools, as fitted.

    @classmethod
    def fit_transform(cls, training: TrainingRows) -> tuple[list[Self], Array | None]:
        if not (coordinates := training.plan.coordinates):
            return [], None
        sources, context = LocatedRows(coordinates, training), _context(training, coordinates)
        values = _values(training, context)

        def among(rows: Array) -> Any:
            if training.plan.exact:
                where, what = (part[sources.single(rows)] for part in (sources.points, values))
            else:
                where, what = sources.pooled(rows, sources.points, values)
            return cls(
                coordinates=coordinates,
                points=where,
                values=what,
                centre=np.zeros(1),
                spread=np.ones(1),
                context=[number.feature_names[0] for number in context],
                pooled=None if training.plan.exact else context,
            )

        if not sources.suffice(sources.everything):
            return [], None
        fitted = among(sources.everything)
        inputs, known = fitted._cross_fit(sources, among)
        if not known.any():
            return [], None
        centre = inputs.mean(axis=1, keepdims=True, where=known)
        spread = inputs.std(axis=1, keepdims=True, where=known) + 1e-6
        inputs -= centre
        inputs *= known / spread
        return [fitted.model_copy(update={"centre": centre, "spread": spread})], inputs

    def _cross_fit(
        self, sources: LocatedRows, among: Callable[[Array], Self]
    ) -> tuple[Array, Array]:
        """The training rows' inputs, and which rows have any. `among` fits on some of them."""
        training, points = sources.training, sources.points
        if training.plan.exact and training.dev.folds.splitter.is_random:  # Leave one out.
            units = pd.Index(training.rows.source[sources.single(sources.everything)])
            return self._summarize(points, units.get_indexer(training.rows.source)), sources.located
        inputs = np.zeros((len(self.feature_names), len(points)), np.float32)
        known = np.zeros(len(points), bool)
        for fold in (fold for fold in training.inner if sources.suffice(fold.train)):
            inputs[:, fold.validation] = among(fold.train)._summarize(points[fold.validation])
            known[fold.validation] = sources.located[fold.validation]
        return inputs, known

    def for_all_folds(self, everything: TrainingRows) -> Self | None:
        if self.pooled is None:  # Single rows are kept anyway.
            return None
        sources = everything.view.once(
            LocatedRows, lambda: LocatedRows(self.coordinates, everything)
        )
        pool = partial(sources.pooled, sources.everything)
        [points] = everything.once(type(self), lambda: pool(sources.points))
        [values] = pool(_values(everything, self.pooled))
        return self.model_copy(update={"points": points, "values": values})

    def transform(self, view: View) -> Array:
        points = view.positions(self.coordinates)
        return self._inputs(view.once(id(self.points), lambda: self._around(points)))

    @property
    def feature_names(self) -> list[FeatureName]:
        signals = range(1, self.values.shape[1] - len(self.context) + 1)
        averaged = [*(FeatureName(f"target {i}", ()) for i in signals), *self.context]
        position = tuple(self.coordinates)
        return [
            FeatureName(f"{name} of {size} nearest", (*position, *columns))
            for size in (*self._sizes, "fading")
            for name, columns in averaged
        ] + [FeatureName(f"distance of {size} nearest", position) for size in self._sizes]

    @classmethod
    def estimated_inputs(cls, frame: pd.DataFrame, kinds: Mapping[str, str], located: bool) -> int:
        sizes = len(NEIGHBOURHOODS)
        return located * (sizes + (sizes + 1) * (1 + _CONTEXT_COLUMNS))

    @property
    def _sizes(self) -> tuple[int, ...]:
        return NEIGHBOURHOODS if self.pooled is None else _POOLED_NEIGHBOURHOODS

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # A third of a second that other models do not need.

        return KDTree(self.points, balanced_tree=False)

    def _summarize(self, points: Array, itself: Array | None = None) -> Array:
        """(inputs, rows). A training row passes its own place in `self.points` as `itself`."""

        def summarize(rows: Array) -> Array:
            return self._inputs(
                self._around(points[rows], None if itself is None else itself[rows])
            )

        # Rows that are near each other touch the same memory, so ask about them together.
        cell = np.max(self._tree.maxes - self._tree.mins) / 100 + 1e-9
        order = np.lexsort(np.nan_to_num(points).T // cell)
        found = np.hstack(each(summarize, np.array_split(order, len(order) // _BLOCK_ROWS + 1)))
        inputs = np.empty_like(found)
        inputs[:, order] = found
        return inputs

    def _around(self, points: Array, itself: Array | None = None) -> _Around:
        sizes, known = np.minimum(self._sizes, len(self.points) - 1), ~np.isnan(points[:, 0])
        distance, index = self._tree.query(points[known], [*range(1, sizes[-1] + 2)])
        if itself is None:
            return _Around.of(known, distance[:, :-1], index[:, :-1], sizes)
        skipped = index == itself[known, None]
        skipped[~skipped.any(axis=1), -1] = True
        distance, index = (a[~skipped].reshape(-1, sizes[-1]) for a in (distance, index))
        return _Around.of(known, distance, index, sizes)

    def _inputs(self, around: _Around) -> Array:
        means = around.weights @ self.values.take(around.index, axis=0)
        means = means.reshape(len(means), means.shape[1] * means.shape[2])
        found = np.concatenate([means.T, around.reach], dtype=np.float32)
        inputs = np.zeros((len(found), len(around.known)), np.float32)
        inputs[:, around.known] = (found - self.centre) / self.spread
        return inputs


@dataclass(frozen=True)
class _Around:
    """The neighbourhoods of some rows. The folds of a model share them."""

    known: Array  # Which rows have a position. The other fields are of those alone.
    index: Array  # (rows, near): points, the nearest first.
    weights: Array  # (rows, neighbourhoods, near)
    reach: Array  # (sizes, rows): how far away their points are.

    @classmethod
    def of(cls, known: Array, distance: Array, index: Array, sizes: Array) -> _Around:
        # Each neighbourhood weighs its rows equally; a last one fades with distance.
        plain = (np.arange(distance.shape[1]) < sizes[:, None]) / sizes[:, None]
        fading = np.exp(
            _FADE * (distance[:, :1] - distance) / (distance.mean(axis=1, keepdims=True) + 1e-3)
        )
        weights = np.empty((len(distance), len(sizes) + 1, distance.shape[1]), np.float32)
        weights[:, :-1], weights[:, -1] = plain, fading / fading.sum(axis=1, keepdims=True)
        reach = [np.log(distance[:, :size].mean(axis=1) + 0.1) for size in sizes]
        return cls(known, index, weights, np.array(reach))


def _context(training: TrainingRows, coordinates: list[str]) -> list[NumericFeature]:
    others = [one for one in training.fitted(NumericFeature)[0] if one.column not in coordinates]
    sample = slice(None, None, 1 + len(training.frame) // _ASSOCIATED_ROWS)
    [inputs] = NumericFeature.together([others])(View(training.frame.iloc[sample]))
    signal = training.signal()[sample]
    ties = [_association(x.astype(float), signal) for x in inputs]
    return [others[i] for i in np.argsort(np.negative(ties), kind="stable")[:_CONTEXT_COLUMNS]]


def _association(x: Array, signal: Array) -> float:
    return float(np.abs((x - x.mean()) @ signal).max() / (x.std() or 1))


def _values(training: TrainingRows, context: list[NumericFeature]) -> Array:
    [columns] = NumericFeature.together([context])(training.view)
    return np.column_stack([training.signal(), *columns]).astype(np.float32)


TRANSFORMERS = [NeighbourFeatures]
