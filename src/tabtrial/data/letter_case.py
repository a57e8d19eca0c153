"""Whether labels that differ only in letter case are one label (`Yes`, `YES`) or several (`Aa`)."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from shlex import quote
from typing import Any

import pandas as pd

from tabtrial.core.errors import Problem
from tabtrial.data.names import label_key

_FEWEST_ROWS, _SMALLEST_SHARE = 2, 0.05  # Of a common spelling, beside the commonest.
_ALLELES = re.compile(r"(?:([a-z]\d?)\W?\1\W?)+")  # Of a label in lower case.
_WORD = re.compile(r"no|ok|[^\W\d]{3}|.*[^\W\d]{4}.*")
_MOST_SHOWN = 20


@dataclass(frozen=True)
class Collisions:
    """The labels of a column that have several spellings."""

    spellings: list[list[str]]  # Of each, the commonest first.
    carry_meaning: bool | None  # None if that is unclear.

    @property
    def example(self) -> str:
        return _listed(self.spellings[0])

    def remark(self, column: str) -> str:
        option = f"--{'ignore-case' if self.carry_meaning else 'case-sensitive'} {quote(column)}"
        if self.carry_meaning:
            return f"In {column}, letter case counts, as in {self.example}. If not, use {option}."
        shown = list(map(_listed, self.spellings[:_MOST_SHOWN]))
        more = len(self.spellings) - len(shown)
        merges = "; ".join(shown) + f"; and {more:,} more" * bool(more)
        return f"In {column}, these are one label: {merges}. If they are not, use {option}."


def collisions_in(labels: pd.DataFrame, keeps_case: Mapping[str, bool]) -> dict[str, Collisions]:
    """For the columns that have any. `keeps_case` is what the user has settled."""
    found = {name: _collisions(labels[name], keeps_case.get(name)) for name in labels.columns}
    return {name: own for name, own in found.items() if own}


def unclear_case(file: str, column: str, example: str) -> Problem:
    return Problem(
        f'{file}, column "{column}": {example} differ only in letter case, and each is common. Say '
        f"whether they are one label with --ignore-case {quote(column)} or --case-sensitive "
        f"{quote(column)} (data.ignore_case or data.case_sensitive in params.yaml)."
    )


def _collisions(column: pd.Series[Any], keep_case: bool | None) -> Collisions | None:
    counts = column.value_counts()[lambda rows: rows > 0].to_dict()
    alike = defaultdict[str, list[str]](list)
    for label in counts:
        alike[label_key(label, False if keep_case is False else None)].append(label)
    found = [own for own in alike.values() if len({label_key(one, True) for one in own}) > 1]
    if not found:
        return None

    def common(own: list[str]) -> list[str]:
        fewest = max(_FEWEST_ROWS, _SMALLEST_SHARE * counts[own[0]])
        return [label for label in own if counts[label] >= fewest]

    rivals = [own for own in map(common, found) if len(own) > 1]
    found.sort(key=lambda own: len(common(own)) < 2)
    is_even = len(set(map(len, counts))) == 1
    return Collisions(found, _carry_meaning(rivals, is_even) if keep_case is None else keep_case)


def _carry_meaning(rivals: list[list[str]], is_even: bool) -> bool | None:
    """`rivals` are the spellings that collide and are each common. `is_even`: all of one length."""
    if not rivals:
        return False
    labels = [label for own in rivals for label in own]
    are_alleles = all(_ALLELES.fullmatch(label.lower()) for label in labels)
    if are_alleles and not all(label.isupper() or label.islower() for label in labels):
        return True
    # One typist's McDonald is another's MCDONALD. Two odd spellings, or one in every code, are not.
    odd = [sum(map(_is_irregular, own)) for own in rivals]
    if sum(count > 1 for count in odd) > len(odd) / 2 or (is_even and len(odd) > 1 and all(odd)):
        return True
    are_words = (
        _WORD.fullmatch(own[0].lower()) and (not count or len(own[0]) > 3)
        for own, count in zip(rivals, odd, strict=True)
    )
    return False if any(are_words) else None


def _is_irregular(label: str) -> bool:
    """Unless each word is in capitals, in lower case, or starts with the only capital."""
    words = re.findall(r"[^\W\d_]+", label)
    return any(word not in (word.upper(), word.lower(), word.capitalize()) for word in words)


def _listed(spellings: list[str]) -> str:
    *first, last = (f'"{label[:40]}"' for label in spellings[:4])
    return f"{', '.join(first)} and {last}"
