"""Text into numbers: decimal commas, thousands separators, currency and percent signs."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.store import Array

_NO_NUMBER = pa.array(["none", "nil", "-", "--", "–", "—", ".", "missing", "#div/0!", "#value!"])
_UNITS = r"^([-+]?)\s*[$€£¥₩₹]\s*|\s*[$€£¥₩₹%]$"
_GAP = r"[ '’\x{a0}\x{202f}]"


def _pattern(decimal: str) -> str:
    group = rf"(?:{_GAP}|{'[.]' if decimal == ',' else ','})"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d\d)*(?:{group}\d{{3}})+)"
    if decimal == ",":  # Only India groups by twos, and it writes a decimal point.
        whole = whole.replace(rf"(?:{group}\d\d)*", "")
    return rf"^[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?$"


def _bare(text: pa.Array) -> pa.Array:
    text = pc.replace_substring(text, "−", "-")
    text = pc.replace_substring_regex(text, r"^\((.*)\)$", r"-\1")  # An accountant's minus.
    return pc.replace_substring_regex(text, _UNITS, r"\1")


def _fits(bare: pa.Array, decimal: str) -> Array:
    return _mask(pc.match_substring_regex(bare, _pattern(decimal)))


def _mask(flags: pa.Array) -> Array:
    return np.asarray(flags.fill_null(False))


def plain_numbers(text: pa.Array) -> Array | None:
    """The values, if every cell is a number as a program would write it. This is the fast way."""
    try:
        pc.cast(text[:50], pa.float64())  # A cast that fails is slow, so fail on a few cells.
        return np.asarray(pc.cast(text, pa.float64()))
    except pa.ArrowInvalid:
        return None


def parse_numbers(text: pa.Array, decimal: str) -> tuple[Array, Array]:
    """The values, NaN where missing, and which cells are not numbers."""
    if decimal == "." and (values := plain_numbers(text)) is not None:
        return values, np.zeros(len(text), bool)
    bare = _bare(text)
    fits = _fits(bare, decimal)
    digits = pc.replace_substring_regex(bare, rf"[^-+\deE{decimal}]", "")
    digits = pc.if_else(fits, pc.replace_substring(digits, decimal, "."), None)
    lower = pc.utf8_lower(bare)
    blank = _mask(pc.is_in(lower, _NO_NUMBER)) | _mask(text.is_null())
    blank |= _mask(pc.match_substring_regex(lower, r"^[-+]?inf(inity)?$"))
    return np.asarray(pc.cast(digits, pa.float64())), ~fits & ~blank


def decimal_evidence(text: pa.Array) -> tuple[str | None, int | None]:
    """The decimal mark that a column proves, or else the row of a cell that is read two ways."""
    for cells in (text[:500], text):
        if not pc.any(pc.or_(*(pc.match_substring(cells, mark) for mark in ".,"))).as_py():
            continue
        bare = _bare(cells)
        point, comma = _fits(bare, "."), _fits(bare, ",")
        if (point | comma).sum() * 2 < len(cells) - cells.null_count:
            break  # Mostly words.
        if (point != comma).any():
            return "." if point.sum() >= comma.sum() else ",", None
        unsure = np.flatnonzero(point & _mask(pc.match_substring_regex(bare, "[.,]")))
        if cells is text and len(unsure):
            return None, int(unsure[0])
    return None, None
