"""Know a row of totals: by its label, or by being the sum of all the others."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.core.errors import Problem
from tabtrial.core.store import Array
from tabtrial.data import cells
from tabtrial.data.block import Block
from tabtrial.data.numbers import parse_numbers, proved_mark, unit_of

_TOTAL = (
    r"(?:grand |sub-?)?total(?:s|e|es|t)?|totaal|sum|summe|suma|somme|gesamt(?:summe|ergebnis)?"
    r"|insgesamt|zusammen|razem|toplam|итого|всего|合計|合计|总计|総計|합계|총계"
)
_SUMMARY = r"all|overall|average|avg|mean|median|min|max|count|mittelwert|durchschnitt|moyenne"
_LABEL = re.compile(rf"(?:.{{0,20}}\W)?(?:{_TOTAL}|{_SUMMARY})(?:\W.{{0,25}})?", re.IGNORECASE)
_SUMMARY_ROW = rf"(?i)(?:^|\s)(?:{_TOTAL})(?:$|[\s:])|^(?:average|avg|mean|mittelwert):?$"
_FEWEST_ROWS = 5


def label_column(row: list[str]) -> int | None:
    """Where the row has a word such as "Total" or "Average"."""
    return next((i for i, cell in enumerate(row) if _LABEL.fullmatch(cell)), None)


def is_labelled_total(
    row: list[str], place: str, others: Iterable[Block], holds_values: list[bool]
) -> bool:
    """For a first or last row. The label alone proves little: "Total" is also a company's name.

    A row that is so labelled, and neither sums the others up nor looks like them, is refused.
    """
    if (column := label_column(row)) is None or not any(holds_values):
        return False
    numbers = {i: _Column(c) for i, c in enumerate(row) if holds_values[i] and c and i != column}
    has_summaries = False
    for block in others:
        labels = cells.trimmed(block.cells[column])
        if pc.index(labels, row[column]).as_py() >= 0:
            return False
        is_summary = cells.matches(labels, _SUMMARY_ROW)
        has_summaries |= bool(is_summary.any())
        for i, own in numbers.items():
            own.add(cells.trimmed(block.cells[i]).filter(~is_summary))

    word = row[column].strip(" :.*").casefold()
    is_plain = bool(re.fullmatch(_TOTAL, word))
    if not (judged := [own for own in numbers.values() if own.is_known]):
        return is_plain or holds_values[column]
    is_ample = max(own.count for own in judged) >= _FEWEST_ROWS
    wild = [own for own in judged if is_ample and not own.is_ordinary]
    # A total's row may also hold a ratio or a year, which sums nothing.
    if sum(own.sums_up for own in judged) > len(judged) / 2 or (
        wild and all(own.sums_up for own in wild)
    ):
        return is_ample or is_plain
    if has_summaries or not re.search(_SUMMARY_ROW, word):  # Subtotals are found by their sums.
        return holds_values[column] and bool(re.match(rf"(?:{_TOTAL}|{_SUMMARY})\b", word))
    if wild or holds_values[column]:
        raise Problem(
            f'{place}: this row is labelled "{row[column]}", but it is neither the sum or the mean '
            "of the other rows, nor like them. Remove it or, if it is a row, give it another label."
        )
    return False


class _Column:
    """A cell, against the rest of its column."""

    def __init__(self, cell: str) -> None:
        self._cell, self._value, self._precision = cell, np.nan, 0.0
        self.count, self._sum, self._least, self._most = 0, 0.0, np.inf, -np.inf

    def add(self, others: pa.Array) -> None:
        text = pa.concat_arrays([pa.array([self._cell], others.type), others])
        mark = proved_mark(text) or "."
        values = parse_numbers(text, mark, unit_of(cells.sample(text))).values
        rest = values[1:][np.isfinite(values[1:])]
        digits = len(re.sub(r"\D", "", self._cell.partition(mark)[2])) + 2 * ("%" in self._cell)
        self._value, self._precision = values[0], 0.5 * 10.0**-digits
        self.count, self._sum = self.count + len(rest), self._sum + rest.sum()
        self._least, self._most = rest.min(initial=self._least), rest.max(initial=self._most)

    @property
    def is_known(self) -> bool:
        """A column that is constant would be its own mean."""
        return bool(np.isfinite(self._value) and self._least < self._most)

    @property
    def sums_up(self) -> bool:
        """Whether it is their sum or their mean, within its own rounding and theirs."""
        figures = [self._sum, self._sum / self.count]
        slack = min(self._precision, (self._most - self._least) / 20)
        return bool(np.isclose(self._value, figures, rtol=2e-3, atol=slack).any())

    @property
    def is_ordinary(self) -> bool:
        span = self._most - self._least
        return bool(self._least - span <= self._value <= self._most + span)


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
