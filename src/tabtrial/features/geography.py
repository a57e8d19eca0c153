"""Inputs from a latitude and a longitude: waves over the map, and what the neighbours are like."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from tabtrial.features.encoders import FEWEST_ROWS, Number, Training
from tabtrial.store import Array, Record

NEIGHBOURHOODS = (4, 16, 64)
_POOLED_NEIGHBOURHOODS = (2, 5, 20)  # In pools, which hold three to six rows each.
WAVES = 8
_CONTEXT_COLUMNS = 4
GEOGRAPHY_INPUTS = (
    2 * WAVES + len(NEIGHBOURHOODS) + (len(NEIGHBOURHOODS) + 1) * (1 + _CONTEXT_COLUMNS)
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
    sizes: tuple[int, ...] = NEIGHBOURHOODS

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
        sizes = np.minimum(self.sizes, len(self.points) - 1)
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


def fit_geography(
    coordinates: list[str], others: list[Number], training: Training, exact: bool
) -> list[tuple[Waves | Neighbours, Array | None]]:
    """The encoders, each with the training rows' own inputs where those are special."""
    frame, signal = training.frame, training.signal
    points = positions(frame, coordinates)
    located = are_degrees(frame, coordinates)
    telling = sorted(others, key=lambda number: -_association(number.encode(frame)[0], signal))
    context = (number.encode(frame)[0] for number in telling[:_CONTEXT_COLUMNS])
    values = np.column_stack([signal, *context]).astype(np.float32)

    sources = located.copy()
    if training.splitter.is_random:  # Each set of copies counts once.
        _, first, copy = np.unique(training.rows.unit, return_index=True, return_inverse=True)
        sources &= first[copy] == np.arange(len(frame))

    def among(rows: Array) -> Neighbours | None:
        rows = rows[sources[rows]]
        rows = rows[np.argsort(training.rows.unit[rows], kind="stable")]
        where, what = (points[rows], values[rows]) if exact else _pooled(points[rows], values[rows])
        sizes = NEIGHBOURHOODS if exact else _POOLED_NEIGHBOURHOODS
        found = Neighbours(
            coordinates=coordinates,
            points=where,
            values=what,
            centre=np.zeros(1),
            spread=np.ones(1),
            sizes=sizes,
        )
        return found if len(where) >= 3 else None

    if (neighbours := among(np.arange(len(frame)))) is None:
        return []
    if exact and training.splitter.is_random:
        own, known = neighbours.summarize(points, (np.cumsum(located[first]) - 1)[copy]), located
    else:
        own = np.zeros((len(neighbours.summarize(points[:0])), len(frame)), np.float32)
        known = np.zeros(len(frame), bool)
        for fold in training.inner:
            if earlier := among(fold.train):
                own[:, fold.validation] = earlier.summarize(points[fold.validation])
                known[fold.validation] = located[fold.validation]
    waves = _fit_waves(coordinates, points[sources])
    if not known.any():
        return [(waves, None)]
    centre = own.mean(axis=1, keepdims=True, where=known)
    spread = own.std(axis=1, keepdims=True, where=known) + 1e-6
    own -= centre
    own *= known / spread
    return [
        (neighbours.model_copy(update={"centre": centre, "spread": spread}), own),
        (waves, None),
    ]


def _pooled(points: Array, values: Array) -> tuple[Array, Array]:
    """Means over pools of near rows, so that a model holds no single row's position or target."""
    from scipy.spatial import KDTree

    if len(points) < FEWEST_ROWS:
        return points[:0], values[:0]
    # Halve at the median while both halves are large enough. Rows at one spot are halved too.
    jitter = np.random.default_rng(0).normal(0, 1e-6, points.shape)
    levels = (len(points) // FEWEST_ROWS).bit_length() - 1
    order = KDTree(points + jitter, leafsize=len(points) // 2**levels).indices
    starts = np.zeros(1, int)
    for _ in range(levels):
        sizes = np.diff(starts, append=len(order))
        starts = np.column_stack([starts, starts + sizes // 2]).ravel()
    sizes = np.diff(starts, append=len(order))[:, None]
    where, what = (np.add.reduceat(part[order], starts) / sizes for part in (points, values))
    return where, what.astype(np.float32)


def _association(x: Array, signal: Array) -> float:
    return float(np.abs((x - x.mean()) @ signal).max() / (x.std() or 1))


def _fit_waves(coordinates: list[str], points: Array) -> Waves:
    extent = np.linalg.norm(points.std(axis=0)) or 1
    directions = np.random.default_rng(0).normal(size=(WAVES, 3))
    scales = np.geomspace(1, 64, WAVES)[:, None] / extent
    return Waves(coordinates=coordinates, frequencies=directions * scales)
