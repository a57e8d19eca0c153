"""Cells that a model of format 1 may have learned as other values than they now have."""

import pyarrow as pa

from tabtrial.core.errors import Problem
from tabtrial.data import cells
from tabtrial.data.conventions import Spelling
from tabtrial.data.dates import NAMED_OFFSET


def require_as_learned(
    file: str, name: str, column: pa.ChunkedArray, kind: str, learned: Spelling
) -> None:
    if what := _doubt(column, kind, learned):
        raise Problem(
            f'{file}, column "{name}": this model has format 1, and may have learned {what} as '
            "other values. Train it again with `dvc repro`."
        )


def as_learned(text: pa.Array, type_: pa.DataType) -> pa.Array:
    """A missing list was the label "None"."""
    return text.fill_null("None") if pa.types.is_nested(type_) and type_ != cells.MIXED else text


def _doubt(column: pa.ChunkedArray, kind: str, learned: Spelling) -> str | None:
    type_ = column.type
    if pa.types.is_duration(type_):  # It learned ticks, and kept no record of their length.
        return "durations"
    if cells.extension(type_).startswith("pandas.") and kind != "date":
        return "periods and intervals"
    is_written = cells.is_text(type_) or type_ == cells.MIXED
    if kind == "date" and is_written and cells.matches(cells.spelt(column), NAMED_OFFSET).any():
        return "offsets such as GMT+2"
    if kind != "number" or learned.separator:  # The rest befell only workbooks.
        return None
    if is_written and cells.matches(cells.spelt(column), "%").any():
        return "percentages"
    if learned.decimal == "," and (type_ == cells.MIXED or pa.types.is_floating(type_)):
        text = cells.spelt(column)
        like_thousands = cells.matches(text, r"^-?[1-9]\d{0,2}\.\d{3}$")
        if like_thousands.any() and like_thousands.sum() == cells.matches(text, r"\.").sum():
            return "numbers such as 1.125"
    return None
