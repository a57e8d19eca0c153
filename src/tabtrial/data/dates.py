"""Text into dates, in the usual spellings."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.store import Array

_TIME = r"(?:(?:[T ]|, ?)\s*\d{1,2}:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}{_TIME}|\d{{4}}-(?:0\d|1[012])"
_YEAR_LAST = rf"^(\d{{1,2}})[-/.](\d{{1,2}})[-/.](\d{{4}}|\d\d)({_TIME})$"
_IN_WORDS = (
    rf"(?:[a-z]+,? )?(?:{_DAY}[- /]?{_MONTH}|{_MONTH}[- ]{_DAY}),?[- /]?(?:\d{{4}}|\d\d){_TIME}"
    rf"|{_MONTH}[- ]\d{{4}}"
)
_ANY = rf"(?i)^(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS})$"


def look_like_dates(text: pa.Array) -> Array:
    return np.asarray(pc.match_substring_regex(text, _ANY).fill_null(False))


def order_evidence(text: pa.Array) -> tuple[bool | None, int | None]:
    """Whether the column proves that days come first, or else the row of a date read two ways."""
    parts = pc.extract_regex(text, r"^(?P<a>\d{1,2})[-/.](?P<b>\d{1,2})[-/.]\d\d")
    a, b = (np.asarray(pc.cast(field, pa.float64())) for field in parts.flatten())
    if (a > 12).any() or (b > 12).any():
        return bool((a > 12).sum() >= (b > 12).sum()), None
    unsure = np.flatnonzero(np.abs(a - b) > 0)
    return None, int(unsure[0]) if len(unsure) else None


def parse_dates(text: pa.Array, day_first: bool) -> tuple[Array, Array]:
    """The moments in UTC, NaT where missing, and which cells are not dates."""

    def year_first(match: re.Match[str]) -> str:
        a, b, year, time = match.groups()
        century = "" if len(year) == 4 else "20" if int(year) < 69 else "19"
        month, day = (b, a) if day_first else (a, b)
        return f"{century}{year}-{month:0>2}-{day:0>2}{time}" if int(month) <= 12 else ""

    codes, spellings = pd.factorize(text.to_pandas())
    spelt = pd.Series(spellings, dtype="str").str.replace(_YEAR_LAST, year_first, regex=True)
    compact = spelt.str.fullmatch(r"\d{8}|\d{4}").to_numpy()
    spelt = spelt.where(look_like_dates(pa.array(spelt)) | compact)
    moments = np.full(len(spelt) + 1, np.datetime64("NaT"), "datetime64[us]")  # Last: missing.
    for style in ("ISO8601", "mixed"):  # The second is slow, and gets only what the first left.
        left = np.flatnonzero(np.isnat(moments[:-1]))
        parsed = pd.to_datetime(spelt.iloc[left], format=style, errors="coerce", utc=True)
        moments[left] = parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
    return moments[codes], np.isnat(moments[codes]) & (codes >= 0)
