"""Leave out what stands around a table's rows: units, comments, totals, notes and an empty tail."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from tabtrial.config.data import Reading
from tabtrial.core import limits
from tabtrial.core.errors import Problem
from tabtrial.core.store import Array
from tabtrial.data import cells
from tabtrial.data.block import Block, joined
from tabtrial.data.layout import NUMBER
from tabtrial.data.numbers import NO_NUMBER
from tabtrial.data.remarks import left_out
from tabtrial.data.totals import is_labelled_total, label_column

_MARGIN_ROWS = 300  # Notes are looked for this far from the end.
_PROFILE_ROWS = 60
_SUMMARY_ROWS = 8  # Such as a mean and a median, under a total.
_VALUE = re.compile(rf"{NUMBER.pattern}|\d{{1,4}}[-/.:]\d{{1,2}}\b.*", re.IGNORECASE)
_NOTE = re.compile(
    r"[^\W\d][\w .()/-]{2,30}:(?: .*)?"  # Source: ...
    r"|(?:[*†‡©]+|\(\w\)|\[\w+( \d+)?\]|\w\)) ?[^\W\d].* .*"  # (1) A footnote.
    r"|[-_=*]{5,}",
    re.DOTALL,
)

type Reread = Callable[[], Iterable[Block]]


@dataclass(frozen=True)
class _Row:
    """How a row's filled cells agree with their columns."""

    cells: list[str]
    is_ragged: bool
    filled: int
    fitting: int  # A value among values, or a label that others have too.
    words: int  # Anything else among values.
    prose: int

    @property
    def is_data(self) -> bool:
        if self.is_ragged or not self.filled:
            return False
        odd = self.words + self.prose
        return self.fitting > odd or (not odd and self.filled > len(self.cells) / 2)

    def is_note(self, stands_apart: bool) -> bool:
        is_sparse = self.is_ragged or self.filled <= max(1, len(self.cells) / 2)
        if self.fitting:
            signs = [self.prose, self.words, self.is_ragged or stands_apart]
            is_odd = sum(map(bool, signs)) > 1 and (self.prose > 0 or stands_apart)
            return is_sparse and is_odd and self.fitting <= self.filled / 2
        if self.prose:
            return is_sparse or self.words + self.prose == self.filled
        is_lone_word = self.words == self.filled == 1 and len(self.cells) > 2
        return is_sparse and (self.is_ragged or stands_apart or is_lone_word)


class _Margins:
    """Judges rows against the first of a table, and keeps a list of those that it left out."""

    def __init__(self, first: Block, reading: Reading, reread: Reread | None) -> None:
        self._reread = reread
        self.markers = cells.MISSING.union(reading.missing)
        self.left_out: dict[str, list[tuple[object, str]]] = {}
        head = first[:_PROFILE_ROWS]
        width = len(first.names)
        rows = [
            row
            for line, row in zip(head.lines, _text_rows(head), strict=True)
            if line not in head.ragged
            and row[0][:2] != "# "
            and width - row.count("") > (width > 1)
        ]
        columns = [[row[i] for row in rows if not self._is_blank(row[i])] for i in range(width)]
        self.labels = [Counter(column) for column in columns]
        # The first row may hold the units, so a tie goes to the values.
        self.holds_values = [
            2 * sum(bool(_VALUE.fullmatch(cell)) for cell in column) >= max(len(column), 1)
            for column in columns
        ]
        lengths = [sorted(len(cell.split()) for cell in column) or [1] for column in columns]
        self.usual_words = [counts[len(counts) * 3 // 4] for counts in lengths]
        self.has_hashes = any(row[0][:1] == "#" and self.judge(row).fitting for row in rows)
        self.has_hashes &= not self.holds_values[0]

    def judge(self, row: list[str], is_ragged: bool = False) -> _Row:
        filled = fitting = words = prose = 0
        for i, cell in enumerate(row):
            if self._is_blank(cell):
                continue
            filled += 1
            takes_values = self.holds_values[i] or not self.labels[i]  # Or was empty so far.
            if _VALUE.fullmatch(cell) if takes_values else self.labels[i][cell] > 1:
                fitting += 1
                continue
            is_long = len(cell.split()) > (1 if self.holds_values[i] else 2 * self.usual_words[i])
            is_lone_text = len(row) == 1 and not is_ragged and not self.holds_values[i]
            prose += bool(is_long or _NOTE.fullmatch(cell)) and not is_lone_text
            words += self.holds_values[i]
        return _Row(row, is_ragged, filled, fitting, words, prose)

    def without_comments(self, block: Block) -> Block:
        if not block.is_page:
            return block
        is_comment = np.array(cells.mask(pc.starts_with(cells.spelt(block.cells[0]), "#")))
        if self.has_hashes and is_comment.any():  # Colours, ranks or tags.
            is_comment &= cells.matches(cells.spelt(block.cells[0]), "^# ")
        if not is_comment.any():
            return block
        marked = block.where(is_comment)
        for i, row in zip(np.flatnonzero(is_comment), self._rows(marked), strict=True):
            first = row.cells[0]
            is_cell = self._is_blank(first) or (row.is_data and not re.search(r"\w", first))
            is_label = not self.holds_values[0] and (row.fitting > 0 or len(row.cells) == 1)
            is_label &= not first.startswith("# ") or self.usual_words[0] > 3
            is_comment[i] = row.is_ragged or not (is_cell or is_label)
            if is_comment[i]:
                self._leave_out("a comment", block.lines[i], row)
        return block.where(~is_comment)

    def without_head(self, block: Block) -> Block:
        start = 0
        rows = self._rows(block[:4])
        for i, row in enumerate(rows):
            if not row.filled:
                continue
            if self._holds_units(row):
                self._leave_out("units", block.lines[i], row)
            elif self._is_total(row, block, i, slice(i + 1, None)):
                self._leave_out("a total", block.lines[i], row)
            else:
                break
            start = i + 1
        return block[start:]

    def without_tail(self, block: Block) -> Block:
        end = _filled_length(block) if block.is_page else len(block.cells)
        start = max(end - _MARGIN_ROWS, 0)
        texts = _text_rows(block[start:end])
        below: list[tuple[str, object, _Row]] = []
        margin = 0
        for i in range(end - 1, max(start, 1) - 1, -1):
            row = self.judge(texts[i - start], block.lines[i] in block.ragged)
            if not any(row.cells):
                continue
            is_total = self._is_total(row, block, i, slice(i))
            may_sum_up = len(below) < margin + _SUMMARY_ROWS and label_column(row.cells) is not None
            if row.is_data and not is_total and not may_sum_up:
                break
            below.append(("a total" if is_total or row.is_data else "a note", block.lines[i], row))
            after_gap = block.is_page and block.lines[i] - block.lines[i - 1] > 1
            stands_apart = after_gap or not any(texts[i - start - 1])
            if is_total or (row.filled and row.is_note(stands_apart and len(row.cells) > 1)):
                end, margin = i, len(below)  # Whatever stands under a note belongs to it.
        for found in reversed(below[:margin]):
            self._leave_out(*found)
        return block[: _filled_length(block[:end]) if block.is_page else end]

    def remarks(self, unit: str) -> Iterator[str]:
        for what, rows in self.left_out.items():
            line, text = rows[0]
            yield left_out(what, unit, line, f'"{text}"', len(rows))

    def _is_total(self, row: _Row, block: Block, i: int, side: slice) -> bool:
        """Row `i` of `block`, against all the rows on one `side` of it."""

        def others() -> Iterator[Block]:
            if self._reread is None:
                yield block[side]
                return
            for part in self._reread():
                yield part.where((part.lines > line) if side.start else (part.lines < line))

        line = block.lines[i]
        place = f"{block.file}, {block.unit} {line}"
        return is_labelled_total(row.cells, place, others(), self.holds_values)

    def _holds_units(self, row: _Row) -> bool:
        # A word that comes again further down marks gaps, or is a label.
        odd = [
            (cell, counts)
            for cell, counts, values in zip(row.cells, self.labels, self.holds_values, strict=True)
            if values and not self._is_blank(cell) and not _VALUE.fullmatch(cell)
        ]
        is_named = any(re.search(r"[^\W\d]|[%°$€£]", cell) for cell, _ in odd)
        is_once = all(counts[cell] <= 1 for cell, counts in odd)
        is_enough = 3 * row.words >= min(sum(self.holds_values), 6)
        return is_named and is_once and is_enough and row.words > 3 * row.fitting

    def _rows(self, block: Block) -> list[_Row]:
        ragged = (line in block.ragged for line in block.lines)
        return list(map(self.judge, _text_rows(block), ragged, strict=True))

    def _is_blank(self, cell: str) -> bool:
        return cell in self.markers or bool(re.match(NO_NUMBER, cell))

    def _leave_out(self, what: str, line: object, row: _Row) -> None:
        text = " ".join(", ".join(filter(None, row.cells)).split())
        shown = text if len(text) <= 40 else f"{text[:37]}..."
        self.left_out.setdefault(what, []).append((line, shown))


def without_margins(
    blocks: Iterable[Block], reading: Reading, reread: Reread | None = None
) -> Iterator[Block]:
    """The table's own rows, empty records between them included. The last block has the remarks.

    `reread` gives the blocks again. Only a row that is labelled as a total needs that.
    """
    blocks = iter(blocks)
    held = next(blocks)
    margins = _Margins(held, reading, reread)
    held = margins.without_head(margins.without_comments(held))
    for block in blocks:
        sure = max(_filled_length(held) - _MARGIN_ROWS, 0)
        if sure:
            yield _regular(held[:sure])
        held = joined([held[sure:], margins.without_comments(block)])
        limits.require_source_size(held.cells.nbytes + held.lines.nbytes, held.file)
    held = _regular(margins.without_tail(held))
    yield replace(held, remarks=(*held.remarks, *margins.remarks(held.unit)))


def table_rows(block: Block, reading: Reading) -> Block:
    """For a whole frame or typed file. The reader has done this already for text and sheets."""
    return block if block.is_page else next(without_margins([block], reading))


def holds_anything(block: Block) -> Array:
    filled = np.zeros(len(block.cells), bool)
    for column in block.cells.columns:
        filled |= cells.mask(pc.not_equal(pc.utf8_trim_whitespace(cells.spelt(column)), ""))
        if filled.all():
            break
    return filled


def _filled_length(block: Block) -> int:
    if holds_anything(block[-1:]).any():
        return len(block.cells)
    return int(np.flatnonzero(holds_anything(block)).max(initial=-1)) + 1


def _text_rows(block: Block) -> list[list[str]]:
    columns = (cells.trimmed(column).fill_null("").to_pylist() for column in block.cells.columns)
    return [list(row) for row in zip(*columns, strict=True)]


def _regular(block: Block) -> Block:
    if block.ragged and len(wrong := np.intersect1d(block.lines, list(block.ragged))):
        raise Problem(
            f"{block.file}, {block.unit} {wrong[0]}: this row has {block.ragged[wrong[0]]} cells, "
            f"and the table has {len(block.names)} columns. Fix or remove the row, or give the "
            "--separator (data.separator)."
        )
    return block
