"""Notice new rows that are unlike the training rows, and predictions that met their bound."""

import math
import threading
from collections import Counter

import pandas as pd

from tabtrial.model.profile import Usual
from tabtrial.store import Array

_FALSE_ALARMS = 1e-3  # For all the columns together.
_NOTABLE = 0.05  # A share of the rows.
_MOST_NAMED = 20


class Watch:
    """Counts over any number of blocks, from any thread."""

    def __init__(self, profile: dict[str, Usual]) -> None:
        self._profile, self._lock = profile, threading.Lock()
        self._rows = self._bounded = 0
        self._counts: Counter[tuple[str, str]] = Counter()

    def see(self, frame: pd.DataFrame, bounded: Array) -> None:
        counts = {}
        for name, usual in self._profile.items():
            column = frame[name]
            counts[name, "empty"] = int(column.isna().sum())
            counts[name, "odd"] = odd = int(usual.is_odd(column).sum())
            if odd and usual.span:
                counts[name, "far"] = int(usual.is_odd(column, margin=1).sum())
        with self._lock:
            self._counts.update(counts)
            self._rows += len(frame)
            self._bounded += int(bounded.sum())

    def shifts(self) -> list[str]:
        """A sentence for each column that is unlike training's."""
        found = []
        for name, usual in self._profile.items() if self._rows else ():
            odd, far, empty = (self._counts[name, k] / self._rows for k in ("odd", "far", "empty"))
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
        surprise = self._rows * sum(p * math.log(p / q) for p, q in pairs if p > 0)
        return surprise > math.log(len(self._profile) / _FALSE_ALARMS)
