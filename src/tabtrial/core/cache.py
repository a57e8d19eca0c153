"""The one cache: fitted feature sets and trained variants that need not be made again."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from tabtrial.core.errors import Problem
from tabtrial.core.store import Record


class Cache:
    """In memory, for one run."""

    def __init__(self) -> None:
        self._records: dict[str, Any] = {}

    def get[R: Record](self, key: str, kind: type[R]) -> R | None:
        return self._records.get(key)

    def put(self, key: str, record: Record) -> None:
        self._records[key] = record

    def prune(self) -> None:
        """The stage has ended well."""


class DiskCache(Cache):
    """A stage writes to a `folder` of its own, and also reads the folders beside it.

    `scope` stands for all that a record depends on beyond its key: the inputs and the code.
    With `afresh`, nothing is read.
    """

    def __init__(self, folder: Path, scope: str, afresh: bool) -> None:
        self._folder, self._scope, self._afresh = folder, scope, afresh
        self._used: set[Path] = set()

    def get[R: Record](self, key: str, kind: type[R]) -> R | None:
        for place in () if self._afresh else self._folder.parent.glob(f"*/{self._name(key)}"):
            with suppress(Problem):  # Another experiment is writing it, or was cut short.
                self._used.add(place)
                return kind.load(place)
        return None

    def put(self, key: str, record: Record) -> None:
        self._used.add(place := self._folder / self._name(key))
        with suppress(FileNotFoundError):  # Another experiment has just pruned it.
            record.save(place)

    def prune(self) -> None:
        """Only what the stage's latest run used is kept, so it never outgrows the outputs."""
        for place in set(self._folder.glob("*/")) - self._used:
            shutil.rmtree(place, ignore_errors=True)

    def _name(self, key: str) -> str:
        return hashlib.sha256(f"{self._scope} {key}".encode()).hexdigest()[:32]
