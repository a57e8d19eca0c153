"""Variants as they were last trained, so that an edit to one leaves the others alone."""

import hashlib
from contextlib import suppress
from pathlib import Path

from tabtrial.core import store
from tabtrial.core.errors import Problem
from tabtrial.core.store import Record
from tabtrial.training.trained import Trained


class Remembered(Record):
    variants: dict[str, tuple[Trained, float]] = {}  # With the seconds that each took.


class Memo:
    """`circumstances` are all that a variant depends on beyond its settings: inputs and code."""

    def __init__(self, folder: Path, circumstances: str) -> None:
        self._folder, self._circumstances = folder, circumstances
        self._before, self._now = Remembered(), Remembered()
        with suppress(Problem):  # There is none, or two experiments wrote it at once.
            self._before = store.load(folder, Remembered)

    def get(self, key: str) -> tuple[Trained, float] | None:
        return self._before.variants.get(self._digest(key))

    def __setitem__(self, key: str, variant: tuple[Trained, float]) -> None:
        self._now.variants[self._digest(key)] = variant

    def save(self) -> None:
        store.save(self._folder, self._now)

    def _digest(self, key: str) -> str:
        return hashlib.sha256(f"{self._circumstances} {key}".encode()).hexdigest()
