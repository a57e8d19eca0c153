"""Times with a zone are read as UTC, and those without as they stand. The two must never mix."""

import numpy as np
import pandas as pd
import pyarrow as pa

from tabtrial.core.store import Array
from tabtrial.data.cells import mask, matches

# What a column of dates holds.
UTC, LOCAL, DAYS = "utc", "local", "days"

_TIME = r"\d:\d\d(?::\d\d)?(?:[.,]\d+)?\s*"
_ZONE = r"(?i:[ap]\.?m\.?\s*)?(?:[-+]\d|\(?(?i:[b-oq-z]|[ap][^m.]))"


def written_zones(text: pa.Array) -> tuple[Array, Array]:
    """Which cells are a time with a zone, and which one without. A date alone is neither."""
    zoned = matches(text, _TIME + _ZONE)
    return zoned, ~zoned & matches(text, rf"{_TIME}|^\d{{5}}[.,]")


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
