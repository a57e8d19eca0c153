"""Durations and times of day, as seconds."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.core.store import Array
from tabtrial.data.cells import matches

# The units of such columns. They differ in what `22:20` means.
HOURS, MINUTES = "h:mm:ss", "m:ss"

_TWO_FIELDS = r"-?\d+:[0-5]\d(?:\.\d+)?"
_THREE_FIELDS = r"(?:-?\d+ days?,? \+?|-)?\d+:[0-5]\d:[0-5]\d(?:\.\d+)?"
_HALF_DAY = r"(1[0-2]|0?[1-9])(?::([0-5]\d))?(?::([0-5]\d))?\s?([ap])\.?m\.?"
_PART = r"\d+(?:\.\d+)? ?(?:d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)"
_ISO = r"P(?:\d+D)?T(?:\d+H)?(?:\d+M)?(?:[\d.]+S)?"
_UNMISTAKABLE = rf"{_TWO_FIELDS}|{_THREE_FIELDS}|{_HALF_DAY}|{_ISO}|-?{_PART}(?:,? ?{_PART})+"
_ANY = rf"(?i)^(?:{_UNMISTAKABLE}|-?{_PART})$"


def duration_unit(sample: pa.Array) -> str | None:
    """None unless these are durations. `3 days` or `50m` alone is a number with its unit."""
    if (
        matches(sample, _ANY).mean() <= 0.5
        or not matches(sample, f"(?i)^(?:{_UNMISTAKABLE})$").any()
    ):
        return None
    # Race times: `1:23.4`, or `59:30` beside `1:02:10`.
    past_a_day = matches(sample, r"^(?:2[5-9]|[3-5]\d):\d\d$").any()
    has_hours = matches(sample, f"^{_THREE_FIELDS}$").any()
    return MINUTES if matches(sample, r"^\d+:\d\d\.").any() or (past_a_day and has_hours) else HOURS


def parse_durations(text: pa.Array, unit: str) -> Array:
    """NaN where a cell is none."""
    encoded = pc.dictionary_encode(pc.if_else(matches(text, _ANY), text, None))
    spelt = [_as_pandas_reads(cell, unit) for cell in encoded.dictionary.to_pylist()]
    seconds = pd.to_timedelta(spelt, errors="coerce").total_seconds()
    return np.append(seconds, np.nan)[np.asarray(encoded.indices.fill_null(-1))]


def _as_pandas_reads(cell: str, unit: str) -> str:
    if clock := re.fullmatch(_HALF_DAY, cell, re.IGNORECASE):
        hour, minute, second, half = clock.groups("00")
        return f"{int(hour) % 12 + 12 * (half.lower() == 'p')}:{minute}:{second}"
    if re.fullmatch(_TWO_FIELDS, cell):
        return cell.replace(":", "min ") + "s" if unit == MINUTES else f"{cell}:00"
    if re.fullmatch(_ISO, cell):
        return cell
    # Python writes "-1 day, 23:00:00" for minus an hour, which pandas reads only with a plus.
    if ":" in cell:
        return re.sub(r"days?, ", "days +", cell)
    names = {"d": "days", "h": "hours", "m": "minutes", "s": "seconds"}
    return re.sub(r"([a-z])[a-z]*,?", lambda word: f"{names[word[1]]} ", cell.lower())
