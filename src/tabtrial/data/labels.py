"""Text into labels. `7` and `7.0` are one label, unless the column holds codes such as `07`."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.data.cells import mask, matches
from tabtrial.data.names import plain_fraction, plain_numeral

YES, NO = ("true", "yes", "y", "t"), ("false", "no", "n", "f")
LONG_ID = r"^-?\d{16,}$"  # Too long for a float to hold.
_NUMERAL = r"^-?\d+(?:[.,]0+)?$"


def is_boolean(text: pa.Array) -> bool:
    words = set(pc.utf8_lower(pc.unique(text).drop_null()).to_pylist())
    letters = {word for word in words if len(word) == 1}
    return words <= {*YES, *NO} and (letters <= {"y", "n"} or letters <= {"t", "f"})


def code_among(sample: pa.Array) -> str | None:
    """A cell that shows these numerals to be codes, not amounts."""
    if (long := matches(sample, LONG_ID)).mean() > 0.5:
        return str(sample.filter(long)[0])
    padded = sample.filter(matches(sample, r"^0\d+$"))
    if not len(padded):
        return None
    if not matches(padded, r"\d{4}").any():  # A short one may be a slip, or a padded measure.
        one_width = len(pc.unique(pc.utf8_length(sample))) == 1
        if matches(sample, r"^[-+]\d").any() or not (one_width or len(padded) > 0.02 * len(sample)):
            return None
    return str(padded[0])


def code_width(labels: pa.Array) -> int | None:
    """The width that codes are padded to: 0 if there is no one width, None if there are none."""
    padded = labels.filter(matches(labels, r"^0\d+(?:\.\d+)?$"))
    if not len(padded):
        return 1 if matches(labels, LONG_ID).any() else None
    width = len(str(padded[0]))
    numerals = labels.filter(matches(labels, _NUMERAL)).to_pylist()
    is_even = "." not in str(padded[0]) and all(n == _padded(n, width) for n in numerals)
    return width if is_even else 0


def are_plain_fractions(labels: pa.Array) -> bool:
    """Numbers, of which no two differ only by zeros at the end, as versions 1.1 and 1.10 do."""
    if not matches(labels, r"^-?\d+(?:[.,]\d+)?$").all() or not matches(labels, "[.,]").any():
        return False
    return len(set(map(plain_fraction, labels.to_pylist()))) == len(labels)


def categorical(encoded: pa.DictionaryArray, width: int | None, fractions: bool) -> pd.Categorical:
    """Numerals in their one spelling: padded to `width`, or as they are if that is 0."""
    labels = encoded.dictionary
    if fractions:
        labels = pa.array(map(plain_fraction, labels.to_pylist()), labels.type)
    numerals = matches(labels, _NUMERAL) & (width != 0)
    numerals &= bool(width) | matches(labels, r"^-?0\d|[.,]")
    if numerals.any():
        plain = [_padded(label, width or 1) for label in labels.filter(numerals).to_pylist()]
        labels = pc.replace_with_mask(labels, pa.array(numerals), pa.array(plain, labels.type))
    if fractions or numerals.any():
        merged = pc.dictionary_encode(labels)
        encoded = pa.DictionaryArray.from_arrays(
            merged.indices.take(encoded.indices), merged.dictionary
        )
    return encoded.to_pandas().array


def na_is_a_label(text: pa.Array, markers: frozenset[str]) -> bool:
    """Beside `EU` and `AS`, it is one more abbreviation."""
    if not np.any(mask(pc.equal(text, "NA"))):
        return False
    others = [label for label in pc.unique(text).drop_null().to_pylist() if label not in markers]
    are_short = all(re.fullmatch(r"[A-Z]{2,5}", label) for label in others)
    return bool(others) and are_short and not is_boolean(pa.array(others))


def _padded(numeral: str, width: int) -> str:
    return plain_numeral(numeral).zfill(width)
