"""The two choices that a cell can leave open: the decimal mark, and whether days come first.

A training table settles them by its own cells. In a later file, a cell that can be read both ways
means what it meant in training, and the file is refused if its other cells say otherwise.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from tabtrial.core.errors import Problem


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

    def settle(self, name: str, learned: Callable[[str], T | None], evidence: Clues[T]) -> T | None:
        """How to read the column. None if it makes no difference."""
        trained, own = learned(name), self.chosen.get(name)
        if evidence.proved is not None:
            own = self.chosen[name] = evidence.proved
        if own is not None and trained in (None, own):
            return own
        if (row := evidence.two_way()) is not None and own is None:
            shown = {*evidence.elsewhere(), *self.chosen.items()}
            own = _only(one for other, one in shown if learned(other) == trained)

        if trained is None:
            own = evidence.usual if own is None else own
            if row is not None and own is None:
                raise evidence.refusal(row, f"{self.doubt}. {self.remedy}")
            if row is not None and own is not None:
                self.chosen[name] = own
            return own

        if row is not None:
            fault = (
                f"{self.doubt}. The training table had {self.words[trained]}, and these rows "
                f"suggest otherwise. {self.remedy}"
            )
            self._assumed.setdefault(name, evidence.refusal(row, fault))
            own = evidence.hint if own is None else own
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
