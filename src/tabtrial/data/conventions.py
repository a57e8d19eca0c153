"""How a file writes its cells. A model keeps the training file's spelling, and reads others alike.

A cell can leave two choices open: the decimal mark, and whether days come first. A training table
settles them by its own cells. In a later file, a cell that can be read both ways means what it
meant in training, and the file is refused if its other cells say otherwise.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabtrial.core.errors import Problem
from tabtrial.core.store import Array, Record

_LARGEST_SHARE = 1.5  # A column whose usual value is larger does not hold shares of one.


class Spelling(Record):
    """Each default is what a model of format 1, which lacks the field, learned by."""

    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    format: int = 1
    missing: list[str] = []  # The user's own markers of a missing value.

    # The rest is by column.
    not_missing: dict[str, list[str]] = {}  # Labels such as NA.
    units: dict[str, str] = {}
    shares: dict[str, float] = {}  # Where `12%` is in place: the largest believable bare number.
    codes: dict[str, int] = {}  # Where zeros matter: the width that codes are padded to, or 0.
    first_years: dict[str, int] = {}  # The start of the century that two-digit years lie in.
    decimals: dict[str, str] = {}  # Only if the columns differ in it...
    orders: dict[str, bool] = {}  # ...or in this: whether days come first.
    zones: dict[str, str] = {}  # Whether times had one.
    sentinels: dict[str, float] = {}  # A number that stood for a gap.
    keeps_case: dict[str, bool] = {}  # Where `Aa` is not `aa`, or even `A` is `a`.
    fractions: list[str] = []  # Where the labels `0.50` and `0.5` are one.

    def decimal_of(self, column: str) -> str | None:
        return self.decimals.get(column, self.decimal)

    def day_first_of(self, column: str) -> bool | None:
        return self.orders.get(column, self.day_first)


def largest_bare_share(values: Array, percent: Array) -> float | None:
    """A column's entry in `Spelling.shares`. `percent` marks the cells that had the sign."""
    if percent.any():
        return max(2, math.ceil(2 * np.nanmax(np.abs(values[percent]), initial=0)))
    some = np.abs(values[:: 1 + len(values) // 1000])
    return math.inf if (some > _LARGEST_SHARE).sum() <= (some <= _LARGEST_SHARE).sum() else None


@dataclass(frozen=True)
class Clues[T]:
    """What one column of one block shows."""

    proved: T | None
    two_way: Callable[[], int | None]  # The row of a cell that can be read both ways.
    elsewhere: Callable[[], Iterable[tuple[str, T | None]]]  # What the other columns prove.
    refusal: Callable[[int, str], Problem]  # For a row, and a fault.
    hint: T | None = None  # What the separator suggests, against training's.
    usual: T | None = None  # For a two-way cell, if nothing else tells.


@dataclass
class Convention[T]:
    """One choice, through all the blocks of a file."""

    doubt: str
    remedy: str
    words: dict[Any, str]
    chosen: dict[str, T] = field(default_factory=dict)  # By column, from the file's own cells.
    _assumed: dict[str, Problem] = field(
        default_factory=dict
    )  # For cells that were read as learned.

    def settle(self, name: str, learned: Callable[[str], T | None], clues: Clues[T]) -> T | None:
        """How to read the column. None if it makes no difference."""
        trained, own = learned(name), self.chosen.get(name)
        if clues.proved is not None:
            own = self.chosen[name] = clues.proved
        if own is not None and trained in (None, own):
            return own
        if (row := clues.two_way()) is not None and own is None:
            shown = {*clues.elsewhere(), *self.chosen.items()}
            own = _only(one for other, one in shown if learned(other) == trained)

        if trained is None:
            own = clues.usual if own is None else own
            if row is not None and own is None:
                raise clues.refusal(row, f"{self.doubt}. {self.remedy}")
            if row is not None and own is not None:
                self.chosen[name] = own
            return own

        if row is not None:
            fault = (
                f"{self.doubt}. The training table had {self.words[trained]}, and these rows "
                f"suggest otherwise. {self.remedy}"
            )
            self._assumed.setdefault(name, clues.refusal(row, fault))
            own = clues.hint if own is None else own
        if own not in (None, trained) and name in self._assumed:
            raise self._assumed[name]
        return trained if own is None else own

    @property
    def of_table(self) -> T | None:
        return _only(self.chosen.values())

    @property
    def by_column(self) -> dict[str, T]:
        """Only where the columns differ."""
        return self.chosen if self.of_table is None else {}


class Conventions:
    """Those of one file."""

    def __init__(self) -> None:
        self.decimal = Convention[str](
            "may hold a decimal mark or a thousands separator",
            'Give the decimal mark, "." or ",", with --decimal (data.decimal in params.yaml).',
            {".": "a decimal point", ",": "a decimal comma"},
        )
        self.day_first = Convention[bool](
            "may start with the day or the month",
            "Say which with --day-first or --month-first (data.day_first in params.yaml).",
            {True: "the day first", False: "the month first"},
        )


def _only[T](found: Iterable[T | None]) -> T | None:
    values = set(found) - {None}
    return values.pop() if len(values) == 1 else None
