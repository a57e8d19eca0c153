"""What a user should hear about a table that was read without fault."""

import difflib
import re
import shlex
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.data import screening

_RARE_ROWS = 2
_SHOWN = 5


def left_out(what: str, unit: str, line: object, content: str, rows: int) -> str:
    more = f", and {rows - 1:,} more" if rows > 1 else ""
    return f"Left out as {what}: {unit} {line} ({content}){more}."


def rare_classes(target: pd.Series[Any]) -> Iterator[str]:
    counts = target.value_counts()
    rare, common = counts[counts.between(1, _RARE_ROWS)], counts.index[counts > _RARE_ROWS].tolist()
    if not common:
        return
    for label, count in rare[:_SHOWN].items():
        near = difflib.get_close_matches(str(label), common, n=1)
        guess = f' for "{near[0]}"' if near else ""
        rows = "1 row" if count == 1 else f"{count} rows"
        yield f'The class "{label}" has only {rows}. If it is a typo{guess}, fix it.'
    if len(rare) > _SHOWN:
        yield f"{len(rare) - _SHOWN:,} more classes have only one or two rows."


def classes_taken_for_gaps(dropped: pa.Array, own_markers: list[str]) -> Iterator[str]:
    """`dropped` is the target's text in the rows that are said to have none."""
    for label in pc.unique(dropped).drop_null().to_pylist():
        if label.replace("/", "").isalpha() and label not in own_markers:
            yield (
                f'The target "{label}" is read as a gap. If it is a class, '
                f"use --not-missing {shlex.quote(label)}."
            )


def impossible_positions(
    frame: pd.DataFrame, kinds: dict[str, str], stated: list[str] | None
) -> Iterator[str]:
    position = stated or screening.coordinates(frame, kinds) or ()
    for name, limit in zip(position, screening.DEGREES, strict=False):
        if kinds.get(name) == "number" and len(outside := frame[name][frame[name].abs() > limit]):
            marker = f"{outside.mode()[0]:g}"
            said = f"{name} is no position in {len(outside):,} of the rows, such as {marker}."
            # The option holds for every column, where another number may be a value.
            is_marker = re.fullmatch(r"-?999+", marker) and len(outside) < frame[name].count()
            yield said + f" If that marks a gap, use --missing={marker}." * bool(is_marker)
