"""Inputs from a latitude and a longitude: waves over the map, and what the neighbours are like."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from tabtrial.features.encoders import Number
from tabtrial.store import Array, Record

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


class Waves(Record):
    """Fourier features: plane waves in random directions, from region-sized to street-sized."""

    kind: Literal["waves"] = "waves"
    coordinates: list[str]
    frequencies: Array  # (waves, 3), in radians per km.

    def encode(self, frame: pd.DataFrame) -> Array:
        phases = np.einsum("wa,ra->wr", self.frequencies, positions(frame, self.coordinates))
        phases = (phases % (2 * np.pi)).astype(np.float32)
        return np.nan_to_num(np.concatenate([np.sin(phases), np.cos(phases)]), copy=False)


class Neighbours(Record):
    """Means over the nearest points: small pools of training rows or, if `exact`, single ones."""

    kind: Literal["neighbours"] = "neighbours"
    coordinates: list[str]
    points: Array  # (points, 3), in km.
    values: Array  # (points, k): the target's signal, then the most telling columns.
    centre: Array  # (inputs, 1)
    spread: Array
    pooled: list[Number] | None = None  # If the points are pools: the columns among `values`.

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # A third of a second that other models do not need.

        return KDTree(self.points, balanced_tree=False)

    def encode(self, frame: pd.DataFrame) -> Array:
        return self.summarize(positions(frame, self.coordinates))

    def summarize(self, points: Array, itself: Array | None = None) -> Array:
        """(inputs, rows). A training row passes its own place in `self.points` as `itself`."""
        known = np.flatnonzero(~np.isnan(points).any(axis=1))
        # Rows that are near each other touch the same memory, so ask about them together.
        cell = np.max(self._tree.maxes - self._tree.mins) / 100 + 1e-9
        known = known[np.lexsort(points[known].T // cell)]
        wanted = NEIGHBOURHOODS if self.pooled is None else _POOLED_NEIGHBOURHOODS
        sizes = np.minimum(wanted, len(self.points) - 1)
        blocks = []
        for rows in np.array_split(known, len(known) // _BLOCK_ROWS + 1):
            distance, index = self._tree.query(points[rows], [*range(1, sizes[-1] + 2)], workers=-1)
            skipped = np.zeros(index.shape, bool) if itself is None else index == itself[rows, None]
            skipped[~skipped.any(axis=1), -1] = True
            distance, index = (a[~skipped].reshape(len(rows), sizes[-1]) for a in (distance, index))
            blocks.append(_describe(distance, self.values[index], sizes))
        found = np.concatenate(blocks, axis=1)
        inputs = np.zeros((len(found), len(points)), np.float32)
        inputs[:, known] = (found - self.centre) / self.spread
        return inputs


def _describe(distance: Array, values: Array, sizes: Array) -> Array:
    """distance: (rows, near), nearest first; values: (rows, near, k) -> (inputs, rows)."""
    # Each neighbourhood weighs its rows equally; a last one fades with distance.
    plain = (np.arange(distance.shape[1]) < sizes[:, None]) / sizes[:, None]
    fading = np.exp(
        _FADE * (distance[:, :1] - distance) / (distance.mean(axis=1, keepdims=True) + 1e-3)
    )
    weights = np.empty((len(distance), len(sizes) + 1, distance.shape[1]), np.float32)
    weights[:, :-1], weights[:, -1] = plain, fading / fading.sum(axis=1, keepdims=True)
    means = (weights @ values).reshape(len(distance), weights.shape[1] * values.shape[2])
    reach = [np.log(distance[:, :size].mean(axis=1) + 0.1) for size in sizes]
    return np.concatenate([means.T, reach], dtype=np.float32)
