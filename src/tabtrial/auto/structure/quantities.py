"""Columns whose values repeat because they are amounts, or bands of one. They name no entities."""

from typing import Any

import pandas as pd

from tabtrial.auto.structure import vocabulary
from tabtrial.auto.structure.sample import Source

_NUMBER = r"[$€£]?\d[\d.,]*"
_OPEN_BAND = (
    rf"(?:[<>≤≥]=?|under|over|up to|below|above|less than|more than) ?{_NUMBER}\D*"
    rf"|{_NUMBER}\D{{0,3}}\+\D*"
)
_WITH_UNIT = rf"{_NUMBER} ?(?:[^\W\d]{{2,}}|[%°kmglw])\D*|[$€£]\d[\d.,]*"
_RANGE = r"^[(\[$€£]*(\d+(?:\.\d+)?)\D{0,3}? ?(?:[-–]|to| ) ?[$€£]?(\d+(?:\.\d+)?)\D*$"
_MOSTLY = 0.7


def is_a_quantity(source: Source, name: str) -> bool:
    column = source.survey[name].dropna()
    if name in source.with_units:
        return True
    if vocabulary.names_an_entity(name) and not vocabulary.may_name_a_size(name):
        return False
    if column.dtype == "category":
        return _are_amounts(pd.Series(column.unique()[:200], dtype="str"))
    # `Engine` is an entity if it is numbered 1, 2, 3, and a size if it is 998, 1197, 1248.
    is_sparse = column.nunique() < (column.max() - column.min()) / 10
    return vocabulary.may_name_a_size(name) and bool(is_sparse and column.max() > 2 * column.min())


def _are_amounts(labels: pd.Series[Any]) -> bool:
    ends = labels.str.replace(",", "").str.extract(_RANGE).astype(float).dropna().sort_values(0)
    low, high = ends.to_numpy().T
    # Bands follow each other. The two halves of an id, as in `17-203`, do not.
    bands = len(ends) * bool((low < high).all() and (high[:-1] <= low[1:]).all())
    amounts = labels.str.fullmatch(f"{_OPEN_BAND}|{_WITH_UNIT}", case=False).sum()
    return bool(amounts + bands > _MOSTLY * len(labels))
