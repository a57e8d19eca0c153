"""Inputs from a latitude and a longitude: waves over the map, and what the neighbours are like."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from tabtrial.core.store import Array, Record
from tabtrial.core.threads import each
from tabtrial.features.encoders import NumericFeature
from tabtrial.features.view import View

NEIGHBOURHOODS = (4, 16, 64)
_POOLED_NEIGHBOURHOODS = (2, 5, 20)  # In pools, of three rows each.
WAVES = 8
CONTEXT_COLUMNS = 4
GEOGRAPHY_INPUTS = (
    2 * WAVES + len(NEIGHBOURHOODS) + (len(NEIGHBOURHOODS) + 1) * (1 + CONTEXT_COLUMNS)
)
_FADE = 8
_EARTH_KM = 6371.0
_BLOCK_ROWS = 4096


def are_degrees(frame: pd.DataFrame, coordinates: list[str]) -> Array:
    """Which rows have a position. Anything else, such as -999, stands for a missing one."""
    latitude, longitude = (np.abs(frame[name].to_numpy()) for name in coordinates)
    return np.asarray((latitude <= 90) & (longitude <= 360))


def positions(frame: pd.DataFrame, coordinates: list[str]) -> Array:
    """(rows, 3) points in km, which know no date line and no poles. NaN where missing."""
    latitude, longitude = (np.radians(frame[name].to_numpy()) for name in coordinates)
    latitude = np.where(are_degrees(frame, coordinates), latitude, np.nan)
    ring = np.cos(latitude)
    axes = [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    return _EARTH_KM * np.stack(axes, axis=1)


def _positions_in(view: View, coordinates: list[str]) -> Array:
    return view.once(("positions", tuple(coordinates)), lambda: positions(view.frame, coordinates))


class FourierFeatures(Record):
    """Fourier features: plane waves in random directions, from region-sized to street-sized."""

    kind: Literal["waves"] = "waves"
    coordinates: list[str]
    frequencies: Array  # (waves, 3), in radians per km.

    def encode(self, view: View) -> Array:
        phases = np.einsum("wa,ra->wr", self.frequencies, _positions_in(view, self.coordinates))
        phases = (phases % (2 * np.pi)).astype(np.float32)
        return np.where(np.isnan(phases[:1]), 0, np.concatenate([np.sin(phases), np.cos(phases)]))


class NeighbourFeatures(Record):
    """Means over the nearest points: small pools of training rows or, if `exact`, single ones."""

    kind: Literal["neighbours"] = "neighbours"
    coordinates: list[str]
    points: Array  # (points, 3), in km.
    values: Array  # (points, k): the target's signal, then the columns that correlate most with it.
    centre: Array  # (inputs, 1)
    spread: Array
    pooled: list[NumericFeature] | None = (
        None  # If the points are pools: the columns among `values`.
    )

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # A third of a second that other models do not need.

        return KDTree(self.points, balanced_tree=False)

    def encode(self, view: View) -> Array:
        points = _positions_in(view, self.coordinates)
        return self._inputs(view.once(id(self.points), lambda: self._around(points)))

    def summarize(self, points: Array, itself: Array | None = None) -> Array:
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
        wanted = NEIGHBOURHOODS if self.pooled is None else _POOLED_NEIGHBOURHOODS
        sizes, known = np.minimum(wanted, len(self.points) - 1), ~np.isnan(points[:, 0])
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
