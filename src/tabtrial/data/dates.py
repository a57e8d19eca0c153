"""Text into dates, in the usual spellings.

Times with a zone are read as UTC, and those without as they stand. The two must never mix.
"""

import re
from datetime import date
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.core.store import Array
from tabtrial.data.cells import mask, matches

_TIME = r"(?:(?:[T ]|, ?)\s*\d{1,2}:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}{_TIME}|\d{{4}}-(?:0\d|1[012])"
_YEAR_LAST = rf"^(\d{{1,2}})[-/.](\d{{1,2}})[-/.](\d{{4}}|\d\d)({_TIME})$"
_IN_WORDS = (
    rf"(?:[a-z]+,? )?(?:{_DAY}[- /]?{_MONTH}|{_MONTH}[- ]{_DAY}),?[- /]?(?:\d{{4}}|\d\d){_TIME}"
    rf"|{_MONTH}[- ]\d{{4}}"
)
_UNIX = rf"[a-z]{{3}} {_MONTH} +\d\d? \d\d:\d\d:\d\d(?: \S+)? \d{{4}}"
_PERIOD = r"\d{4}[- ]?(?:Q[1-4]|M(?:0[1-9]|1[012]))|Q[1-4][- ]\d{4}"
_ANY = rf"(?i)^(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS}|{_UNIX}|{_PERIOD})$"
_SHORT_YEAR = (
    rf"(?i)^(?P<start>\d{{1,2}}[-/.]\d{{1,2}}[-/.]|(?:[a-z]+,? )?"
    rf"(?:{_DAY}[- /]?{_MONTH},?[- /]?|{_MONTH}[- ]{_DAY}(?:,? |[-/,])))"
    rf"(?P<year>\d\d)(?P<time>{_TIME})$"
)

_FEWEST_PACKED = 12
_SERIAL_EPOCH = "1899-12-30"

FIRST_YEAR = 1969  # Of the century that two-digit years lie in, by the POSIX rule.
NAMED_OFFSET = r"(?:GMT|UTC) ?[-+]0?[1-9]"
# Hours east of Greenwich. Names with several common meanings, such as IST, are left out.
_ZONES = {
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "AKST": -9,
    "AKDT": -8,
    "HST": -10,
    "BRT": -3,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "MEZ": 1,
    "MESZ": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "SAST": 2,
    "SGT": 8,
    "HKT": 8,
    "AWST": 8,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
}

# What a column of dates holds.
UTC, LOCAL, DAYS = "utc", "local", "days"

_CLOCK = r"\d:\d\d(?::\d\d)?(?:[.,]\d+)?\s*"
_ZONE = r"(?i:[ap]\.?m\.?\s*)?(?:[-+]\d|\(?(?i:[b-oq-z]|[ap][^m.]))"


def look_like_dates(text: pa.Array) -> Array:
    return matches(text, _ANY)


def are_serials(text: pa.Array) -> Array:
    """Days since 1899, as a spreadsheet stores a date: those from 1927 to 2119."""
    return matches(text, r"^[1-7]\d{4}(?:[.,]\d+)?$")


def are_packed_dates(sample: pa.Array) -> bool:
    """Numbers such as 20240131. One in 27 could be that by chance, so a dozen are not."""
    cells = pc.unique(sample)
    if len(cells) < _FEWEST_PACKED or not matches(cells, r"^(?:1[89]|20)\d{6}$").all():
        return False
    return not pd.to_datetime(cells.to_pylist(), format="%Y%m%d", errors="coerce").hasnans


def proved_order(text: pa.Array) -> bool | None:
    """Whether days come first, if some cell can be read only one way."""
    first, second = ((field > 12).sum() for field in _leading_fields(text))
    return bool(first >= second) if first or second else None


def two_way_date(text: pa.Array) -> int | None:
    """The first row whose date depends on the order, as that of `03/04/2024` does."""
    a, b = _leading_fields(text)
    rows = np.flatnonzero((a != b) & (np.maximum(a, b) <= 12))
    return int(rows[0]) if len(rows) else None


def _leading_fields(text: pa.Array) -> list[Array]:
    parts = pc.extract_regex(text, r"^(?P<a>\d{1,2})[-/.](?P<b>\d{1,2})[-/.]\d\d")
    return [np.asarray(pc.cast(field, pa.float64())) for field in parts.flatten()]


def first_year_of_short(text: pa.Array) -> int | None:
    """The start of the century for a column's two-digit years, if it has any.

    They lie in the past, except for a run of years that goes on a little past the present.
    """
    short = pc.extract_regex(pc.unique(text), _SHORT_YEAR).flatten()[1].drop_null()
    if not len(short):
        return None
    now = date.today().year
    ahead = {(int(year) - now) % 100 for year in pc.unique(short).to_pylist()}

    def run(direction: int) -> int:
        """How far the years reach from the present, with no gap of more than three."""
        reach = 0
        for distance in range(1, 100):
            if distance - reach <= 3 and direction * distance % 100 in ahead:
                reach = distance
        return reach

    future, past = run(1), run(-1)
    if future <= 10:
        return now + future - 99
    return now - 100 - past if past <= 10 else now - 99  # The run is an old one, passing through.


def first_year_around(moments: Array) -> int:
    """The start of a century that holds these dates, and leaves room on both sides."""
    years = moments[~np.isnat(moments)].astype("datetime64[Y]").astype(int) + 1970
    years = years[(years > 1800) & (years < 2100)]  # The others are markers, such as 9999.
    if not len(years):
        return FIRST_YEAR
    return int(max(min(FIRST_YEAR, years.min() // 10 * 10 - 10), years.max() - 99))


def with_centuries(text: pa.Array, first_year: int, in_words: bool = True) -> pa.Array:
    def in_full(match: re.Match[str]) -> str:
        year = first_year + (int(match["year"]) - first_year) % 100
        is_left = not in_words and not re.match(_YEAR_LAST, match[0])
        return match[0] if is_left else f"{match['start']}{year}{match['time']}"

    short = matches(text, _SHORT_YEAR)
    full = [re.sub(_SHORT_YEAR, in_full, cell) for cell in text.filter(short).to_pylist()]
    return pc.replace_with_mask(text, pa.array(short), pa.array(full, text.type))


def parse_dates(
    text: pa.Array, day_first: bool, first_year: int, in_words: bool = True
) -> tuple[Array, Array]:
    """The moments in UTC, NaT where missing, and which cells are not dates.

    `in_words` says whether `first_year` also holds for dates with a month's name.
    """

    def year_first(match: re.Match[str]) -> str:
        a, b, year, time = match.groups()
        month, day = (b, a) if day_first else (a, b)
        return f"{year}-{month:0>2}-{day:0>2}{time}" if int(month) <= 12 else ""

    encoded = pc.dictionary_encode(text)
    codes = np.asarray(encoded.indices.fill_null(-1))
    spelt = with_centuries(encoded.dictionary, first_year, in_words).to_pandas()
    spelt = spelt.where(look_like_dates(pa.array(spelt)) | spelt.str.fullmatch(r"\d{8}|\d{4}"))
    moments = np.full(len(spelt) + 1, np.datetime64("NaT", "us"))  # Last: missing.
    moments[:-1] = _parse(spelt.where(spelt.str.match(r"\d{4}")), "ISO8601")
    if len(left := np.flatnonzero(np.isnat(moments[:-1]))):
        spelt = spelt.iloc[left].str.replace(_YEAR_LAST, year_first, regex=True)
        moments[left] = _parse_unusual(_with_offsets(_periods_as_dates(spelt)))
    if (serials := are_serials(encoded.dictionary)).any():
        days = pc.replace_substring(encoded.dictionary.filter(serials), ",", ".").cast(pa.float64())
        found = pd.to_datetime(np.asarray(days), unit="D", origin=_SERIAL_EPOCH)
        moments[:-1][serials] = found.round("s")
    return moments[codes], np.isnat(moments[codes]) & (codes >= 0)


def _parse(spelt: pd.Series[str], style: str) -> Array:
    parsed = pd.to_datetime(spelt, format=style, errors="coerce", utc=True)
    return np.array(parsed.dt.tz_localize(None).to_numpy("datetime64[us]"))


def _parse_unusual(spelt: pd.Series[str]) -> Array:
    places = spelt[spelt.str.contains(r"[a-z]/[A-Z]")].str.extract(r" (\w+/[\w/-]+)$")[0].dropna()
    places = places[places.isin(available_timezones())] if len(places) else places
    spelt = spelt.mask(spelt.index.isin(places.index), spelt.str.replace(r" \S+$", "", regex=True))
    moments = _parse(spelt, "ISO8601")
    left = np.isnat(moments)
    moments[left] = _parse(spelt[left], "mixed")  # Slow, so it gets only what is left.
    for place, cells in places.groupby(places):
        rows = spelt.index.get_indexer(cells.index)
        summer = np.ones(len(rows), bool)  # Of an hour that comes twice, the first.
        local = pd.DatetimeIndex(moments[rows]).tz_localize(place, summer, nonexistent="NaT")
        moments[rows] = local.tz_convert(None)
    return moments


def _periods_as_dates(spelt: pd.Series[str]) -> pd.Series[str]:
    spelt = spelt.str.replace(r"(?i)^(Q\d)[- ](\d{4})$", r"\2\1", regex=True)
    for quarter in range(4):
        start = rf"\1-{3 * quarter + 1:02}"
        spelt = spelt.str.replace(rf"(?i)^(\d{{4}})[- ]?Q{quarter + 1}$", start, regex=True)
    return spelt.str.replace(r"(?i)^(\d{4})[- ]?M(\d\d)$", r"\1-\2", regex=True)


def _with_offsets(spelt: pd.Series[str]) -> pd.Series[str]:
    """Zones as plain offsets. The parser knows few names, and takes GMT+2 to lie in the west."""

    def offset(match: re.Match[str]) -> str:
        return f" {match[1]}{match[2]:0>2}:{match[3] or '00'}"

    spelt = spelt.str.replace(r"(\d) ?(?:\(.*\)|\[.*\])$", r"\1", regex=True).where(
        spelt.str.contains(r"[-+]\d\d:?\d\d ?[(\[]"), spelt
    )
    spelt = spelt.str.replace(r"( [-+]\d{4}) [A-Z]{3,4}$", r"\1", regex=True)
    named = r"(?i) ?\(?(?:GMT|UTC?) ?([-+])(\d\d?):?(\d\d)?\b\)?"
    spelt = spelt.str.replace(named, offset, regex=True)
    names = rf" \(?({'|'.join(_ZONES)})\b\)?"
    return spelt.str.replace(names, lambda match: f" {_ZONES[match[1]]:+03}:00", regex=True)


def written_zones(text: pa.Array) -> tuple[Array, Array]:
    """Which cells are a time with a zone, and which one without. A date alone is neither."""
    zoned = matches(text, _CLOCK + _ZONE)
    return zoned, ~zoned & matches(text, rf"{_CLOCK}|^\d{{5}}[.,]")


def stored_zones(column: pa.ChunkedArray) -> tuple[Array, Array]:
    is_time = mask(column.is_valid()) & pa.types.is_timestamp(column.type)
    has_zone = bool(getattr(column.type, "tz", None))
    return is_time & has_zone, is_time & (not has_zone)


def zone_of(moments: Array, zoned: Array) -> str:
    if not _have_times(moments).any():
        return DAYS
    return UTC if zoned.any() else LOCAL


def misfits(zone: str, moments: Array, zoned: Array, local: Array) -> Array:
    """The cells that a column of this kind cannot place. JSON writes a day as midnight in UTC."""
    return local if zone == UTC else zoned & (_have_times(moments) | (zone == LOCAL))


def with_zones(frame: pd.DataFrame, zones: dict[str, str]) -> pd.DataFrame:
    """Rows that were read already, fit to be read again."""
    names = [name for name, zone in zones.items() if zone == UTC and name in frame]
    return frame.assign(**{name: frame[name].dt.tz_localize("UTC") for name in names})


def _have_times(moments: Array) -> Array:
    return np.asarray(~np.isnat(moments) & (moments != moments.astype("datetime64[D]")))
