"""Know a row of totals: by its label, or by being the sum of all the others."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.data import cells
from tabtrial.data.block import Block
from tabtrial.data.numbers import decimal_evidence, parse_numbers

_TOTAL = (
    r"(?:grand |sub-?)?total(?:s|e|es|t)?|totaal|sum|summe|suma|somme|gesamt(?:summe|ergebnis)?"
    r"|insgesamt|zusammen|razem|toplam|итого|всего|合計|合计|总计|総計|합계|총계"
)
_SUMMARY = r"all|overall|average|avg|mean|median|min|max|count|mittelwert|durchschnitt|moyenne"
_LABEL = re.compile(rf"(?:.{{0,20}}\W)?(?:{_TOTAL}|{_SUMMARY})(?:\W.{{0,25}})?", re.IGNORECASE)
_FEWEST_ROWS = 5


def label_column(row: list[str]) -> int | None:
    """Where the row has a word such as "Total" or "Average"."""
    return next((i for i, cell in enumerate(row) if _LABEL.fullmatch(cell)), None)


def is_labelled_total(row: list[str], others: Block, holds_values: list[bool]) -> bool:
    """The label alone proves little: "Total" and "Average" are also ordinary labels."""
    column = label_column(row)
    if column is None or not any(holds_values):
        return False
    if pc.index(cells.trimmed(others.cells[column]), row[column]).as_py() >= 0:
        return False
    word = row[column].strip(" :.*").casefold()
    if holds_values[column]:
        return bool(re.match(rf"(?:{_TOTAL}|{_SUMMARY})\b", word))
    if len(others.cells) >= 4 * _FEWEST_ROWS and re.fullmatch(_TOTAL, word):
        return True
    numbers = [i for i, cell in enumerate(row) if holds_values[i] and cell]
    agreeing = sum(_sums_up(row[i], others.cells[i]) for i in numbers)
    is_enough = len(others.cells) >= _FEWEST_ROWS or re.fullmatch(_TOTAL, word)
    return bool(is_enough and agreeing > len(numbers) / 2)


def _sums_up(cell: str, others: pa.ChunkedArray) -> bool:
    """Whether the cell is the sum or the mean of the others, to the digits that it shows."""
    text = pa.concat_arrays([pa.array([cell], pa.large_string()), cells.trimmed(others)])
    values = parse_numbers(text, decimal_evidence(text)[0] or ".").values
    own, rest = values[0], values[1:][np.isfinite(values[1:])]
    if len(np.unique(rest)) < 2:
        return False
    return bool(np.isclose(own, [rest.sum(), rest.mean()], rtol=2e-3).any())


def summing_row(frame: pd.DataFrame, target: str) -> int | None:
    """The position of a row that, under any label or none, is the sum of the others."""
    found: dict[int, list[str]] = {}
    numbers = frame.select_dtypes("float")
    for name, column in numbers.items():
        values = column.to_numpy()
        total = np.nansum(values)
        row = int(np.argmax(np.abs(values - total / 2) <= 5e-4 * abs(total)))
        is_half = abs(values[row] - total / 2) <= 5e-4 * abs(total)
        if total and is_half and np.count_nonzero(np.abs(values) > 0) > _FEWEST_ROWS:
            found.setdefault(row, []).append(str(name))
    for row, names in found.items():
        # One column can do so by chance, but hardly at the table's edge.
        is_enough = len(names) > 1 or (row in (0, len(frame) - 1) and names == [target])
        if is_enough and (target in names or target not in numbers):
            return row
    return None
