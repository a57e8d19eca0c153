"""Fit the encoders of a position, so that no training row's inputs hold its own target."""

from functools import cached_property

import numpy as np
import pandas as pd

from tabtrial.core.store import Array
from tabtrial.features.encoders import FEWEST_ROWS, NumericFeature, TrainingRows
from tabtrial.features.geography import (
    CONTEXT_COLUMNS,
    WAVES,
    FourierFeatures,
    NeighbourFeatures,
    are_degrees,
    positions,
)
from tabtrial.features.numbers import Numbers
from tabtrial.features.view import View

_ASSOCIATED_ROWS = 100_000
_CURVE_BITS = 20
_NEGLIGIBLE = 0.02  # A weight, where the mean is 1.


class Sources:
    """The training rows that neighbourhoods may draw on."""

    def __init__(self, coordinates: list[str], training: TrainingRows) -> None:
        rows, self.coordinates = training.rows, coordinates
        self.training, self.points = training, positions(rows.frame, coordinates)
        self.located = are_degrees(rows.frame, coordinates)
        self.counts = self.located & (rows.weight > _NEGLIGIBLE)
        if training.splitter.is_random:  # Each set of copies counts once.
            self.counts &= ~pd.Index(rows.unit).duplicated()

    def values(self, context: list[NumericFeature]) -> Array:
        columns = Numbers(context).encode(View(self.training.frame))
        return np.column_stack([self.training.signal, *columns]).astype(np.float32)

    def single(self, among: Array) -> Array:
        """Those of the rows `among` that count, in the order of their units."""
        rows = among[self.counts[among]]
        return rows[np.argsort(self.training.rows.unit[rows], kind="stable")]

    def pooled(self, among: Array, *parts: Array) -> list[Array]:
        """Means over pools of near rows, so that no single row's position or target is kept."""
        rows = among[self.counts[among]]
        rows = rows[np.argsort(self._along_the_map[rows], kind="stable")]
        starts = np.arange(len(rows) // FEWEST_ROWS) * FEWEST_ROWS
        sizes = np.diff(starts, append=len(rows))[:, None]
        return [(np.add.reduceat(part[rows], starts) / sizes).astype(part.dtype) for part in parts]

    @cached_property
    def _along_the_map(self) -> Array:
        """Each row's place on Hilbert's curve, where rows that follow each other are near."""
        degrees = self.training.frame[self.coordinates].to_numpy()
        degrees = np.where(self.located[:, None], degrees, degrees[self.located.argmax()])
        scale = (2**_CURVE_BITS - 1) / (np.ptp(degrees, axis=0).max() or 1)
        x, y = ((degrees - degrees.min(axis=0)) * scale).astype(np.int32).T
        place = np.zeros(len(x), np.int64)
        for bit in reversed(range(_CURVE_BITS)):
            right, up = x >> bit & 1, y >> bit & 1
            place = place << 2 | (3 * right) ^ up
            flip = -(right & ~up)  # Turn the quarter that the row is in to face as the whole does.
            x, y = np.where(up, x, y ^ flip), np.where(up, y, x ^ flip)
        return place


def fit_geography(
    coordinates: list[str], others: list[NumericFeature], training: TrainingRows, exact: bool
) -> list[tuple[FourierFeatures | NeighbourFeatures, Array | None]]:
    """The encoders, each with the training rows' own inputs where those are special."""
    frame, sources = training.frame, Sources(coordinates, training)
    sample = slice(None, None, 1 + len(frame) // _ASSOCIATED_ROWS)
    inputs, signal = Numbers(others).encode(View(frame.iloc[sample])), training.signal[sample]
    ties = [_association(x.astype(float), signal) for x in inputs]
    closest = [others[i] for i in np.argsort(np.negative(ties), kind="stable")]
    points, values = sources.points, sources.values(context := closest[:CONTEXT_COLUMNS])

    def among(rows: Array) -> NeighbourFeatures | None:
        if sources.counts[rows].sum() < (3 if exact else 3 * FEWEST_ROWS):
            return None
        if exact:
            where, what = (part[sources.single(rows)] for part in (points, values))
        else:
            where, what = sources.pooled(rows, points, values)
        return NeighbourFeatures(
            coordinates=coordinates,
            points=where,
            values=what,
            centre=np.zeros(1),
            spread=np.ones(1),
            pooled=None if exact else context,
        )

    everything = np.arange(len(frame))
    if (neighbours := among(everything)) is None:
        return []
    if exact and training.splitter.is_random:
        units = pd.Index(training.rows.unit[sources.single(everything)])
        own, known = (
            neighbours.summarize(points, units.get_indexer(training.rows.unit)),
            sources.located,
        )
    else:
        own = np.zeros((len(neighbours.summarize(points[:0])), len(frame)), np.float32)
        known = np.zeros(len(frame), bool)
        for fold in training.inner:
            if earlier := among(fold.train):
                own[:, fold.validation] = earlier.summarize(points[fold.validation])
                known[fold.validation] = sources.located[fold.validation]
    waves = _fit_waves(coordinates, points[sources.single(everything)])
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


def _association(x: Array, signal: Array) -> float:
    return float(np.abs((x - x.mean()) @ signal).max() / (x.std() or 1))


def _fit_waves(coordinates: list[str], points: Array) -> FourierFeatures:
    extent = np.linalg.norm(points.std(axis=0)) or 1
    directions = np.random.default_rng(0).normal(size=(WAVES, 3))
    scales = np.geomspace(1, 64, WAVES)[:, None] / extent
    return FourierFeatures(coordinates=coordinates, frequencies=directions * scales)
