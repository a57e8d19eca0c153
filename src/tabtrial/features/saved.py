"""A study's fitted feature sets, as a folder. Equal sets are equal files, which DVC keeps once."""

import hashlib
from contextlib import suppress
from pathlib import Path

from tabtrial.core import store
from tabtrial.core.errors import Problem
from tabtrial.features.inputs import FittedSet, Normalized


def load_normalized(folder: Path) -> Normalized:
    places = sorted(folder.glob("*/"), key=lambda place: int(place.name))
    sets = [store.load(place, FittedSet) for place in places]
    return store.load(folder, Normalized).model_copy(update={"sets": sets})


class SavedSets:
    """Finds a set that another study has fitted, by a note of where that study saved it.

    `circumstances` are all else that a set depends on: the rows, and the code.
    """

    def __init__(self, notes: Path, circumstances: str) -> None:
        self._notes, self._circumstances, self._keys = notes, circumstances, dict[int, str]()

    def get(self, key: str) -> FittedSet | None:
        with suppress(OSError, Problem):
            digest, _, place = self._note(key).read_text("utf-8").partition(" ")
            if store.digest(Path(place)) == digest:
                return store.load(Path(place), FittedSet)
        return None

    def __setitem__(self, key: str, fitted: FittedSet) -> None:
        self._keys[id(fitted)] = key

    def save(self, folder: Path, normalized: Normalized) -> None:
        self._notes.mkdir(parents=True, exist_ok=True)
        store.save(folder, normalized.model_copy(update={"sets": []}))
        for number, fitted in enumerate(normalized.sets):
            store.save(place := folder / str(number), fitted)
            self._note(self._keys[id(fitted)]).write_text(f"{store.digest(place)} {place}", "utf-8")

    def _note(self, key: str) -> Path:
        return self._notes / hashlib.sha256(f"{self._circumstances} {key}".encode()).hexdigest()
