"""Decide from a column's cells whether it holds numbers, booleans, dates or labels."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.core.store import Array
from tabtrial.data import cells
from tabtrial.data.dates import are_packed_dates, are_serials, look_like_dates
from tabtrial.data.labels import code_among, is_boolean
from tabtrial.data.numbers import (
    MARKER,
    are_lettered_codes,
    parse_numbers,
    plain_numbers,
    stand_among_numbers,
    unit_of,
    without_signs,
)

Verdict = tuple[str, str | None]  # The kind and, where it may surprise, the reason.
_FEW_VALUES = 12


def kind_of_type(column: pa.ChunkedArray, is_target: bool) -> Verdict | None:
    """None where only the text can tell."""
    type_ = column.type
    if pa.types.is_dictionary(type_):
        type_ = type_.value_type
        if cells.is_numeric(type_):
            return "category", None
    if type_ == cells.MIXED and _holds_labelled_numbers(column):
        return "number", None
    if pa.types.is_boolean(type_):
        return "boolean", None
    if cells.is_moment(type_):
        return "date", None
    if pa.types.is_integer(type_) or pa.types.is_decimal(type_):
        some = cells.sample(column)
        if len(some) and (code := code_among(cells.trimmed(some))):
            return "category", _holds_codes(code)
    if cells.is_numeric(type_) and not is_target and _holds_packed_dates(column):
        return "date", None
    return ("number", None) if cells.is_numeric(type_) or cells.is_span(type_) else None


def kind_of_text(text: pa.Array, is_target: bool) -> Verdict:
    sample = cells.sample(text)
    if not len(sample):
        return "category", None
    if is_boolean(sample) and is_boolean(text):
        return "boolean", None
    # However many they are, markers such as ".." say nothing of the kind.
    is_marker = cells.matches(sample, MARKER)
    sample = sample.filter(~is_marker)
    if is_marker.mean() > 0.5 and len(pc.unique(sample)) <= 1:  # Signs as labels: +, - and 0.
        return "category", None
    # Classes repeat, so a padded target that hardly does is a measure.
    is_varied = len(pc.unique(sample)) > min(100, max(len(sample) / 2, _FEW_VALUES))
    if (code := code_among(sample)) and not (is_target and is_varied and len(code) < 4):
        return "category", _holds_codes(code)
    if not is_target and are_packed_dates(sample) and are_packed_dates(text.drop_null()):
        return "date", None
    if plain_numbers(sample) is not None and (len(text) <= len(sample) or _is_ample(sample)):
        return "number", None
    if not cells.matches(sample, r"[\d０-９]").any():
        return "category", None
    if look_like_dates(sample).mean() > 0.5:
        return _despite_strays(text, "date", ~look_like_dates(text) & ~are_serials(text), is_target)
    if not is_target and stand_among_numbers(text):
        text, sample = map(without_signs, (text, sample))
    if are_lettered_codes(sample):
        return "category", None
    return _number_or_category(text, sample, is_target)


def _number_or_category(text: pa.Array, sample: pa.Array, is_target: bool) -> Verdict:
    unit = unit_of(sample)
    tried = {mark: parse_numbers(sample, mark, unit) for mark in ".,"}
    mark = min(tried, key=lambda mark: tried[mark].strays.sum())
    found = tried[mark]
    if found.strays.mean() >= 0.5 or np.isnan(found.values).all():
        if len(np.unique(found.values)) <= _FEW_VALUES:
            return "category", None
        return "category", _mixes("number", sample.filter(found.strays))
    if not found.strays.any() and _is_ample(sample):
        return "number", None
    strays = parse_numbers(text, mark, unit).strays
    if unit.isalpha() and strays.any() and (strays.sum() > 2 or _has_few_values(text)):
        return "category", _mixes("number", text.filter(strays))
    return _despite_strays(text, "number", strays, is_target)


def _despite_strays(text: pa.Array, kind: str, strays: Array, is_target: bool) -> Verdict:
    """A few odd cells are mistakes, which reading will name. Many are labels, such as `3+`."""
    odd = text.filter(strays).drop_null()
    odd = odd.filter(~cells.matches(odd, MARKER))
    if len(odd) <= 2:
        return kind, None
    are_rare = len(odd) < 0.1 * len(text) or len(pc.unique(odd)) <= 3
    if (are_rare or is_target) and not _has_few_values(text):
        return kind, None
    return "category", _mixes(kind, odd)


def _holds_labelled_numbers(column: pa.ChunkedArray) -> bool:
    """Every cell is stored as a number, and some are shown as a word."""
    text, is_number = cells.trimmed(column), ~np.isnan(np.asarray(cells.typed_numbers(column)))
    is_filled = cells.mask(text.is_valid())
    return bool((is_number == is_filled).all() and plain_numbers(text) is None)


def _holds_packed_dates(column: pa.ChunkedArray) -> bool:
    least, most = (end.as_py() or 0 for end in pc.min_max(column).values())
    return 1e7 < least <= most < 1e8 and are_packed_dates(cells.trimmed(column).drop_null())


def _is_ample(sample: pa.Array) -> bool:
    """Beside so many different numbers, whatever else the column holds is a rare mistake."""
    return len(sample) > 500 and not _has_few_values(sample)


def _has_few_values(text: pa.Array) -> bool:
    return len(pc.unique(text)) <= _FEW_VALUES


def _mixes(kind: str, odd: pa.Array) -> str:
    return f'mixes {kind}s with other cells, such as "{str(odd[0])[:60]}"'


def _holds_codes(code: str) -> str:
    return f'holds codes, such as "{code}"'
