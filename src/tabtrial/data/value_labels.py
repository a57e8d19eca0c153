"""SPSS and Stata name some of a column's numbers: each level of a factor, or only a code."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tabtrial.data.cells import MIXED, cell_text

_NO_ANSWER = re.compile(
    r"refus|declin|don.?t know|unknown|missing|no answer|not (applic|avail|ascert|asked|stated)"
    r"|inapplic|^(n/?a|dk|iap)$",
    re.IGNORECASE,
)
_FEWEST_UNLABELLED = 3


def as_numbers(
    stored: pd.Series[Any], labelled: pd.Series[Any]
) -> tuple[pa.Array, dict[float, str]] | None:
    """The column, and the codes that are gaps in it. None if it is a factor, or has no labels.

    Each cell keeps its label as text, for a model that reads the column as a category.
    """
    if stored.dtype.kind not in "fiu" or labelled.dtype.kind in "fiu":
        return None
    pairs = pd.DataFrame({"code": stored.astype(float), "label": labelled.astype(object)})
    names = dict(pairs.dropna().drop_duplicates("code").to_numpy())
    labels = {code: label for code, label in names.items() if isinstance(label, str)}
    plain = np.sort([code for code in names if code not in labels])
    if len(plain) < _FEWEST_UNLABELLED:
        return None
    gaps = {code: label for code, label in labels.items() if _is_a_gap(code, label, plain)}
    if len(labels) - len(gaps) > len(plain):
        return None
    text = pairs.code.map({code: cell_text(label) for code, label in names.items()})
    numbers = pairs.code.mask(pairs.code.isin(gaps), np.inf)  # Infinity is read as a gap.
    parts = [pa.array(text, pa.string(), from_pandas=True), pa.array(numbers, from_pandas=True)]
    return pa.StructArray.from_arrays(parts, fields=list(MIXED)), gaps


def _is_a_gap(code: float, label: str, plain: np.ndarray) -> bool:
    """Not the end of a scale ("not at all"), a zero ("none") or a top code ("90 or older")."""
    if _NO_ANSWER.search(label):
        return True
    if code == 0 or re.search(r"\d", label):
        return False
    beyond = max(plain[0] - code, code - plain[-1])
    return bool(code < 0 <= plain[0] or beyond > 2 * np.diff(plain).max())
