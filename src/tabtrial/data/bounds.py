"""Censored values among numbers, such as `>20` years, or `<0.5` for a detection limit."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.core.store import Array
from tabtrial.data.cells import matches

_SIGN = r"^(?:[<>]=?|[≤≥])\s*"
_BOUND = rf"{_SIGN}[^\d<>]{{0,4}}\d"
_FEWEST_NUMBERS = 3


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
