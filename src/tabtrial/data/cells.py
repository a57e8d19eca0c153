"""Arrow columns of any type: what they hold, and how a text file would have written it."""

from collections.abc import Collection, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.core.store import Array

# A column of a sheet or a frame in which only some cells are numbers. Every cell has its text.
MIXED = pa.struct([("as_text", pa.string()), ("as_number", pa.float64())])
EXACT_WHOLE = 2**53  # Up to here, a float holds every whole number.

_BLANKS = ("na", "n/a", "#n/a", "n.a.", "nan", "<na>", "nat", "null", "\\n")
MISSING = frozenset(
    ["", "?", "NaN", "NaT", *(f(b) for b in _BLANKS for f in (str, str.upper, str.title))]
)


def mask(flags: pa.Array) -> Array:
    return np.asarray(flags.fill_null(False))


def matches(text: pa.Array, pattern: str) -> Array:
    if text.null_count == len(text):  # Arrow compiles the pattern anew at each call.
        return np.zeros(len(text), bool)
    return mask(pc.match_substring_regex(text, pattern))


def sample(cells: pa.Array) -> pa.Array:
    """Up to a thousand of the filled cells, evenly spread."""
    held = cells.drop_null()
    return held.take(np.linspace(0, len(held) - 1, min(len(held), 1000)).astype(int))


def is_text(type_: pa.DataType) -> bool:
    return type_ in (pa.string(), pa.large_string())


def is_numeric(type_: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(test(type_) for test in tests)


def is_span(type_: pa.DataType) -> bool:
    return bool(pa.types.is_duration(type_) or pa.types.is_time(type_))


def is_moment(type_: pa.DataType) -> bool:
    is_period = extension(type_) == "pandas.period"
    return bool(pa.types.is_timestamp(type_) or pa.types.is_date(type_) or is_period)


def extension(type_: pa.DataType) -> str:
    return str(getattr(type_, "extension_name", ""))


def is_opaque(cells: pa.ChunkedArray) -> bool:
    """Bytes that are not text, such as a picture or a shape."""
    if not _is_bytes((cells := decoded(cells)).type):
        return False
    try:
        text = cells.cast(pa.large_string())
    except pa.ArrowInvalid:
        return True
    return bool(matches(text, r"[\x00-\x08]").any())


def decoded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """A categorical's values in place of its codes."""
    if not pa.types.is_dictionary(type_ := cells.type):
        return cells
    return pa.chunked_array([part.dictionary_decode() for part in cells.chunks], type_.value_type)


def typed_numbers(cells: pa.ChunkedArray) -> Array | None:
    """The cells that were stored as numbers, NaN for the others. Spans of time count in seconds."""
    type_ = cells.type
    if type_ == MIXED:
        cells = pc.struct_field(cells, "as_number")
    elif is_span(type_):
        ticks = cells.cast(pa.int32() if type_.bit_width == 32 else pa.int64())
        per_second = np.timedelta64(1, "s") / np.timedelta64(1, type_.unit)
        return np.asarray(ticks.cast(pa.float64(), safe=False)) / per_second
    elif pa.types.is_decimal(type_):  # The direct cast misses the nearest float.
        cells = cells.cast(pa.string())
    elif not (is_numeric(type_) or pa.types.is_boolean(type_)):
        return None
    return np.asarray(cells.cast(pa.float64(), safe=False))


def typed_moments(cells: pa.ChunkedArray) -> Array:
    """In UTC. A period counts from its start."""
    if extension(cells.type):
        return np.asarray(cells.to_pandas().dt.start_time.to_numpy("datetime64[us]"))
    return np.asarray(cells.cast(pa.timestamp("us"), safe=False))


def spelt(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each cell as text, whatever its type and its neighbours."""
    type_ = (cells := decoded(cells)).type
    if type_ == MIXED:
        return pc.struct_field(cells, "as_text")
    if pa.types.is_floating(type_):  # Arrow would give a long code an exponent.
        wide = cells.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), 2.0**63))
        digits = pc.if_else(whole, wide, 0.0).cast(pa.int64()).cast(pa.string())
        return pc.if_else(whole, digits, cells.cast(pa.string()))
    if extension(type_).startswith("pandas.") or pa.types.is_duration(type_):
        return _written(cells.to_pandas().astype(object).where(mask(cells.is_valid()), None))
    if extension(type_) or pa.types.is_interval(type_) or pa.types.is_nested(type_):
        return _written(cells.to_pylist())
    if is_opaque(cells):
        return _written(cells.to_pylist())
    return cells if type_ == pa.string() else cells.cast(pa.large_string())


def trimmed(cells: pa.ChunkedArray) -> pa.Array:
    return pc.utf8_trim_whitespace(spelt(cells).cast(pa.large_string()).combine_chunks())


def without(text: pa.Array, markers: Collection[str]) -> pa.Array:
    """Null in place of each marker of a missing value."""
    longest = max(map(len, map(str.encode, markers)))
    if (pc.min(pc.binary_length(text)).as_py() or 0) > longest:  # Much faster than the look-up.
        return text
    missing = pc.is_in(text, pa.array(list(markers), text.type))
    return pc.if_else(missing, None, text) if missing.true_count else text


def cell_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return str(int(value))
    return value.hex() if isinstance(value, bytes) else str(value).strip()


def mixed_column(values: Sequence[Any]) -> pa.Array:
    """Python values of several types. None is an empty cell."""
    text = _written(values).combine_chunks()
    numbers = [float(value) if _is_number(value) else None for value in values]
    if numbers.count(None) == len(numbers):
        return text
    return pa.StructArray.from_arrays([text, pa.array(numbers, pa.float64())], fields=list(MIXED))


def column_of(values: pd.Series[Any]) -> pa.Array | pa.ChunkedArray:
    """A frame's column, in its own type where it has just one."""
    types = set(map(type, values.dropna())) if values.dtype == object else set()
    if (len(types) <= 1 or types == {int, float}) and not _mixes_zones(values, types):
        try:
            return pa.array(values, from_pandas=True)
        except pa.ArrowException, OverflowError, TypeError:
            pass  # Arrow has no type for these values.
    return mixed_column(values.astype(object).where(values.notna(), None).tolist())


def _mixes_zones(values: pd.Series[Any], types: set[type]) -> bool:
    """Arrow would take the times without a zone for UTC."""
    are_times = any(issubclass(type_, datetime) for type_ in types)
    return are_times and len({moment.tzinfo is None for moment in values.dropna()}) > 1


def _is_number(value: Any) -> bool:
    if isinstance(value, int):
        return not isinstance(value, bool) and abs(value) < 1e308
    return isinstance(value, float | np.integer | np.floating | Decimal)


def _is_bytes(type_: pa.DataType) -> bool:
    is_fixed = pa.types.is_fixed_size_binary(type_)
    return is_fixed or type_ in (pa.binary(), pa.large_binary(), pa.binary_view())


def _written(values: Any) -> pa.ChunkedArray:
    text = [None if value is None else cell_text(value) for value in values]
    return pa.chunked_array([text], pa.string())
