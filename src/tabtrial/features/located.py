"""The training rows that have a position, singly or in pools."""

from functools import cached_property

import numpy as np
import pandas as pd

from tabtrial.core.store import Array
from tabtrial.features.transformer import FEWEST_ROWS, TrainingRows
from tabtrial.features.view import are_degrees

_CURVE_BITS = 20
_NEGLIGIBLE = 0.02  # A weight, where the mean is 1.


class LocatedRows:
    """The training rows that neighbourhoods may draw on."""

    def __init__(self, coordinates: list[str], training: TrainingRows) -> None:
        rows, self.coordinates = training.rows, coordinates
        self.training, self.points = training, training.view.positions(coordinates)
        self.everything = np.arange(len(rows))
        self.located = are_degrees(rows.frame, coordinates)
        self.counts = self.located & (rows.weight > _NEGLIGIBLE)
        if training.dev.folds.splitter.is_random:  # Each set of copies counts once.
            self.counts &= ~pd.Index(rows.source).duplicated()

    def suffice(self, among: Array) -> bool:
        fewest = 3 if self.training.plan.exact else 3 * FEWEST_ROWS
        return bool(self.counts[among].sum() >= fewest)

    def single(self, among: Array) -> Array:
        """Those of the rows `among` that count, in the order of their units."""
        rows = among[self.counts[among]]
        return rows[np.argsort(self.training.rows.source[rows], kind="stable")]

    def pooled(self, among: Array, *parts: Array) -> list[Array]:
        """Microaggregation: means over three near rows, so that no single row is kept."""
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
