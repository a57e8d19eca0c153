"""Notice new rows that are unlike the training rows, and predictions that met their bound."""

import math
import threading

import numpy as np
import pandas as pd

from tabtrial.core.store import Array
from tabtrial.core.threads import slices
from tabtrial.features.view import View
from tabtrial.serving.profile import ColumnProfile

_FALSE_ALARMS = 1e-3  # For all the columns together.
_NOTABLE = 0.05  # A share of the rows.
_MOST_NAMED = 20
_BLOCK_ROWS = 16_384


class TableProfile:
    """A model's profile, with its numbers and dates side by side, to be compared in one go."""

    def __init__(self, profile: dict[str, ColumnProfile]) -> None:
        spans = {name: usual.span for name, usual in profile.items() if usual.span}
        self._spanned, self._ends = (
            tuple(spans),
            np.reshape([*spans.values()], (-1, 2)).T[..., None],
        )
        self._others = {name: usual for name, usual in profile.items() if name not in spans}
        self.profile = {name: profile[name] for name in (*spans, *self._others)}
        places = {name: place for place, name in enumerate(profile)}
        self.places = [places[name] for name in self.profile]  # In the table.

    def count(self, frame: pd.DataFrame) -> Array:
        """(columns, 3): the cells that are empty, odd, and out of range by its whole width."""
        values, (least, most) = View(frame).numbers(self._spanned), self._ends
        beyond = np.maximum(least - values, values - most)
        counts = np.stack([np.isnan(values), beyond > 0, beyond > most - least]).sum(axis=2).T
        others = [
            (np.count_nonzero((column := frame[name]).array.isna()), usual.is_odd(column).sum(), 0)
            for name, usual in self._others.items()
        ]
        return np.vstack([counts, np.array(others, int).reshape(-1, 3)])


class DriftMonitor:
    """Counts over any number of blocks, from any thread."""

    def __init__(self, usual: TableProfile) -> None:
        self._usual, self._lock = usual, threading.Lock()
        self._rows = self._bounded = 0
        self._counts = np.zeros((len(usual.profile), 3), int)

    def see(self, frame: pd.DataFrame, bounded: Array) -> None:
        blocks = slices(len(frame), _BLOCK_ROWS)
        counts = [self._usual.count(frame[rows] if blocks[1:] else frame) for rows in blocks]
        with self._lock:
            self._counts += sum(counts)
            self._rows += len(frame)
            self._bounded += int(bounded.sum())

    def shifts(self) -> list[str]:
        """A sentence for each column that is unlike training's."""
        shares, columns = self._counts / max(self._rows, 1), list(self._usual.profile.items())
        suspects = np.flatnonzero(self._counts.any(axis=1)).tolist()
        found = []
        for i in sorted(suspects, key=self._usual.places.__getitem__):
            (name, usual), (empty, odd, far) = columns[i], shares[i].tolist()
            if far > _NOTABLE or self._is_unlike(odd, usual.odd):
                what = (
                    "a label that it never learned" if usual.labels else "outside training's range"
                )
                found.append(
                    f'"{name}" is {what} in {odd:.0%} of the rows ({usual.odd:.0%} is usual).'
                )
            if self._is_unlike(empty, usual.empty):
                found.append(
                    f'"{name}" is empty in {empty:.0%} of the rows ({usual.empty:.0%} is usual).'
                )
        more = len(found) - _MOST_NAMED
        return found[:_MOST_NAMED] + [f"So are {more} more columns."] * (more > 0)

    def remarks(self) -> list[str]:
        found = self.shifts()
        if found:
            found.append("Predictions and intervals may not hold for such rows. Check their units.")
        if self._bounded:
            found.append(
                f"{self._bounded:,} of {self._rows:,} rows are so unlike the training rows that "
                "their predictions met the model's bound."
            )
        return found

    def _is_unlike(self, share: float, usual: float) -> bool:
        """By enough to matter, and by more than chance (Chernoff's bound on a binomial's tail)."""
        if share < usual + max(_NOTABLE, min(usual, 1 - usual) / 2):
            return False
        pairs = ((share, usual), (1 - share, 1 - usual))
        divergence = self._rows * sum(p * math.log(p / q) for p, q in pairs if p > 0)
        return divergence > math.log(len(self._counts) / _FALSE_ALARMS)
