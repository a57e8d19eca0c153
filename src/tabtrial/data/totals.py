"""Know a row of totals: by its label, or by being the sum of all the others."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.data import cells
from tabtrial.data.block import Block
from tabtrial.data.numbers import decimal_evidence, parse_numbers
from tabtrial.store import Array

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


def summing_rows(frame: pd.DataFrame, target: str) -> list[int]:
    """The positions of subtotals, and of a row that under any label is the sum of all others."""
    numbers = frame.select_dtypes("float")
    subtotals = _subtotals(frame, numbers[[target]] if target in numbers else numbers)
    rest = numbers.drop(index=subtotals) if subtotals else numbers
    found: dict[int, list[str]] = {}
    for name, column in rest.items():
        values = column.to_numpy()
        half = np.nansum(values) / 2
        is_half = _is_close(values, half)
        if is_half.any() and np.count_nonzero(np.abs(values) > 0) > _FEWEST_ROWS:
            found.setdefault(int(rest.index[is_half.argmax()]), []).append(str(name))
    for row, names in found.items():
        # One column can do so by chance, but hardly at the table's edge.
        is_enough = len(names) > 1 or (row in (0, len(frame) - 1) and names == [target])
        if is_enough and (target in names or target not in numbers):
            return sorted([*subtotals, row])
    return subtotals


def _subtotals(frame: pd.DataFrame, numbers: pd.DataFrame) -> list[int]:
    """Rows named as totals that sum the rows since the last such row, or up to the next."""
    is_named = np.zeros(len(frame), bool)
    for _, column in frame.select_dtypes("category").items():
        labels = pa.array(column.cat.categories, pa.large_string())
        is_total = cells.matches(labels, rf"(?i)(?:^|\s)(?:{_TOTAL})(?:$|[\s:])")
        is_named |= np.append(is_total, False)[column.cat.codes]
    if not len(rows := np.flatnonzero(is_named)):
        return []
    values, part = numbers.to_numpy(), np.cumsum(is_named)
    sums = numbers[~is_named].groupby(part[~is_named]).sum().reindex(range(len(rows) + 1))
    sizes = np.diff([-1, *rows, len(frame)]) - 1
    is_sum = np.zeros(len(rows), bool)
    for side in (slice(None, -1), slice(1, None)):
        agreeing = _is_close(values[rows], sums.to_numpy()[side]).sum(axis=1)
        is_sum |= (agreeing > values.shape[1] / 2) & (sizes[side] > 1)
    # Among rows that are labelled so for another reason, a few agree by chance.
    return rows[is_sum].tolist() if is_sum.mean() >= 0.5 else []


def _is_close(values: Array, sums: Array | float) -> Array:
    """To within what rounding the rows can explain."""
    return np.asarray(np.abs(values - sums) < 1e-3 * np.abs(sums))
