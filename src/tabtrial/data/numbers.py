"""Text into numbers: decimal marks, thousands, units, percentages, bounds and sentinel values."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.core.store import Array
from tabtrial.data.cells import mask, matches
from tabtrial.data.durations import HOURS, MINUTES, duration_unit, parse_durations

# Ranges, since Arrow takes 15 ms to compile a pattern with Unicode's own classes, at every call.
_EASTERN = r"\x{3040}-\x{d7ff}"
_LETTERS = rf"A-Za-zµÀ-\x{{1fff}}{_EASTERN}"
_LETTER = f"[{_LETTERS}]"

NO_NUMBER = (
    r"(?i)^(?:none|nil|--?|–|—|\.|missing|[-+]?inf(?:inity)?"
    r"|#(?:div/0!|value!|ref!|num!|null!|name\?))$"
)
# Such as ***, .. and [c].
MARKER = rf"^(?:[^{_LETTERS}\d]+(?: [a-z]{{1,3}})?|[\[(][A-Za-z .]{{1,4}}[\])])$"

_GAP = r"[ '’\x{a0}\x{202f}]"
_SPACE = r"[\s\x{a0}\x{202f}]"
_CURRENCY = r"(?:[A-Z]{0,2}[$£¥\x{20a0}-\x{20bf}]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|Rs\.?|kr\.?)"
_DIGITS = rf"[-+]?[.,]?\d(?:[\d.,]|{_GAP}\d)*(?:[eE][-+]?\d+)?"
# Straight after a whole number, other letters are more often part of a code: 12A, 2Story.
_JOINED_UNIT = (
    r"[kcmµμn]?[mglLs][23²³]?(?:/[a-zA-Z]+)?|[kKMGT]i?B|[kMG]?(?:Wh?|Hz)|[hk]?Pa|°[CF]?|[℃℉㎡%]"
    rf"|[hkKM]|hrs?|min|sec|yrs?|lbs?|oz|ft|in|mi|[mk]ph|cc|hp|px|[pr]pm|kcal|sqft|[{_EASTERN}]+"
)
_UNIT = rf"[{_LETTERS}°%‰℃℉][{_LETTERS}\d°%/²³^·.]*(?: {_LETTER}+\.?)?"
_FOOTNOTE = r"\*+|[†‡]|\[[A-Za-z]{1,4}\]|\([A-Za-z]{1,2}\)"
_PARTS = (
    rf"^(?P<sign>[-+]?){_SPACE}*(?P<before>{_CURRENCY}|){_SPACE}*(?P<digits>{_DIGITS})"
    rf"{_SPACE}*(?P<after>{_CURRENCY}|{_FOOTNOTE}|{_UNIT}|)$"
)
_FLAG = rf"^(?:{_FOOTNOTE}|[bdeprsu]{{1,2}})$"  # Statistics offices' "provisional" and the like.
_MULTIPLES = {"k", "K", "M", "B", "bn", "mn", "thousand", "million", "billion", "lakh", "crore"}

_SIGN = r"^(?:[<>]=?|[≤≥])\s*"
_BOUND = rf"{_SIGN}[^\d<>]{{0,4}}\d"
_FEWEST_NUMBERS = 3

SENTINELS = {-99, -99.9, -99.99, -999, -999.9, -999.99, -999.25, -9999, -9999.9, -99999, -999999}


@dataclass(frozen=True)
class ParsedNumbers:
    values: Array  # NaN where missing.
    strays: Array  # The cells that are not numbers.
    percent: Array  # The cells that had a percent sign, and are now shares of one.
    flagged: Array  # The cells whose footnote mark was dropped.


def _pattern(decimal: str) -> str:
    group = rf"(?:{_GAP}|{'[.]' if decimal == ',' else ','})"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d\d)*(?:{group}\d{{3}})+)"
    if decimal == ",":  # Only India groups by twos, and it writes a decimal point.
        whole = whole.replace(rf"(?:{group}\d\d)*", "")
    return rf"^[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?$"


def _split(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each cell's signed digits, null if it has none, and what stands around them."""
    nothing = pa.scalar("", text.type)
    around = pa.repeat(nothing, len(text))
    dressed = ~matches(text, rf"^{_DIGITS}$") & mask(text.is_valid())
    if not dressed.any():
        return text, around
    cells = pc.replace_substring(text.filter(dressed), "−", "-")
    if matches(cells, "[０-９]").any():
        cells = pc.utf8_normalize(cells, "NFKC")
    cells = pc.replace_substring_regex(cells, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")  # As in ledgers.
    sign, before, digits, after = pc.extract_regex(cells, _PARTS).flatten()
    digits = pc.binary_join_element_wise(sign, digits, nothing)
    unit = pc.utf8_trim_whitespace(pc.binary_join_element_wise(before, after, nothing))
    unit = pc.replace_substring_regex(unit.fill_null(""), r"^([A-Za-z]{3,}|hr|yr|lb)s$", r"\1")
    where = pa.array(dressed)
    return pc.replace_with_mask(text, where, digits), pc.replace_with_mask(around, where, unit)


def plain_numbers(text: pa.Array) -> Array | None:
    """The values, if every cell is a number as a program would write it. This is the fast way."""
    try:
        pc.cast(text[:50], pa.float64())  # A cast that fails is slow, so fail on a few cells.
        return np.asarray(pc.cast(text, pa.float64()))
    except pa.ArrowInvalid:
        return None


def unit_of(sample: pa.Array) -> str:
    """The currency of these cells, or the unit that most of their numbers have."""
    if plain_numbers(sample) is not None:
        return ""
    if unit := duration_unit(sample):
        return unit
    digits, around = _split(sample)
    units = around.filter(mask(digits.is_valid()) & ~matches(around, rf"^(?:{_FOOTNOTE}|%)$"))
    counts = Counter(units.to_pylist())
    currencies = Counter(units.filter(matches(units, rf"^{_CURRENCY}$")).to_pylist())
    unit = max(currencies or counts, key=counts.__getitem__, default="")
    is_flag = counts[""] and re.match(_FLAG, unit) and unit not in ("s", "d")
    return str(unit) if currencies or (counts[unit] > counts[""] and not is_flag) else ""


def are_lettered_codes(sample: pa.Array) -> bool:
    """Whole numbers, most of them with letters that are no known unit straight after."""
    known = rf"\d(?:{_JOINED_UNIT}|{_CURRENCY})$"
    lettered = matches(sample, rf"^\d+{_LETTER}") & ~matches(sample, rf"{known}|\d[eE][-+]?\d+$")
    return bool(lettered.mean() > 0.5) and not duration_unit(sample)


def parse_numbers(
    text: pa.Array, decimal: str, unit: str = "", percent: bool = True
) -> ParsedNumbers:
    """A cell may carry the column's `unit`. Unless `percent` is set, `12%` is 12."""
    none = np.zeros(len(text), bool)
    if unit in (HOURS, MINUTES):
        seconds = parse_durations(text, unit)
        strays = np.isnan(seconds) & mask(text.is_valid()) & ~matches(text, NO_NUMBER)
        return ParsedNumbers(seconds, strays, none, none)
    if decimal == "." and unit not in _MULTIPLES and (values := plain_numbers(text)) is not None:
        return ParsedNumbers(values, none, none, none)
    digits, around = _split(text)
    is_percent = mask(pc.equal(around, "%")) & (not unit)
    flagged = matches(around, rf"^(?:{_FOOTNOTE})$" if unit else _FLAG)
    if unit:
        in_unit = mask(pc.equal(pc.utf8_lower(around), unit.lower()))
        in_unit &= len(unit) > 2 or unit in ("kg", "km", "cm") or mask(pc.equal(around, unit))
    else:
        in_unit = matches(around, rf"^{_CURRENCY}$")
    is_bare = mask(pc.equal(around, "")) & (unit not in _MULTIPLES)  # 900 is not 900k.
    fits = matches(digits, _pattern(decimal)) & (is_bare | in_unit | is_percent | flagged)

    digits = pc.replace_substring_regex(digits, rf"[^-+\deE{decimal}]", "")
    digits = pc.if_else(fits, pc.replace_substring(digits, decimal, "."), None)
    values = np.array(pc.cast(digits, pa.float64()))
    if percent and is_percent.any():  # Rounded, since 12.3 / 100 is not the float 0.123.
        values[is_percent] = [float(f"{value / 100:.15g}") for value in values[is_percent]]
    strays = ~fits & mask(text.is_valid())
    if strays.any():
        strays &= ~matches(text, NO_NUMBER)
    return ParsedNumbers(values, strays, is_percent & fits, flagged & fits)


def proved_mark(text: pa.Array) -> str | None:
    """The decimal mark, if some cell can be read with only one."""
    for cells in (text[:500], text):
        if not _has_marks(cells):
            continue
        digits, _ = _split(cells)
        point, comma = (matches(digits, _pattern(mark)) for mark in ".,")
        if (point | comma).sum() * 2 < len(cells) - cells.null_count - matches(cells, MARKER).sum():
            break  # Mostly words.
        if (point != comma).any():
            return "." if point.sum() >= comma.sum() else ","
    return None


def two_way_number(text: pa.Array) -> int | None:
    """The first row whose value depends on the decimal mark, as that of `1,250` does."""
    if not _has_marks(text):
        return None
    rows = np.flatnonzero(matches(_split(text)[0], r"^[-+]?[1-9]\d{0,2}[.,]\d{3}(?:[eE].*)?$"))
    return int(rows[0]) if len(rows) else None


def _has_marks(text: pa.Array) -> bool:
    return any(pc.any(pc.match_substring(text, mark)).as_py() for mark in ".,")


def are_bounds(text: pa.Array) -> Array:
    return matches(text, _BOUND)


def without_signs(text: pa.Array) -> pa.Array:
    return pc.if_else(are_bounds(text), pc.replace_substring_regex(text, _SIGN, ""), text)


def stand_among_numbers(text: pa.Array) -> bool:
    """Otherwise they are bands, such as `<=50K` and `>50K`."""
    cells = pc.unique(text)
    bounds = are_bounds(cells)
    numbers = matches(cells, r"^\D{0,4}\d") & ~bounds & ~matches(cells, r"\d\s*(?:[-–]|to)\s*\D?\d")
    return bool(bounds.any() and numbers.sum() >= max(bounds.sum(), _FEWEST_NUMBERS))


def offsets(text: pa.Array, decimal: str) -> Array:
    """How far each cell lies beyond its number: half a unit of the last digit, so `>20` is 20.5."""
    side = matches(text, r"^>[^=]").astype(float) - matches(text, r"^<[^=]")
    [fraction] = pc.extract_regex(text, rf"[{decimal}](?P<digits>\d+)").flatten()
    digits = np.asarray(pc.utf8_length(fraction).fill_null(0)) + 2 * matches(text, "%")
    return np.asarray(side * 0.5 * 10.0**-digits)


def find_sentinel(values: Array) -> float | None:
    """The least value, if it is such a number, repeats, and lies far below all the others."""
    if (least := float(np.nanmin(values, initial=0))) not in SENTINELS:
        return None
    others = values[values > least]
    if np.count_nonzero(values == least) < 2 or len(np.unique(others)) < 2:
        return None
    low, high = np.quantile(others, [0, 0.95])  # A long tail at the other end is beside the point.
    return least if low - least > (high - low) / 2 else None
