"""Why some cells are not of their column's kind: the row first, then the column, then the cell.

`--missing` holds for every row and column, so it is advised only where it would do no harm.
"""

import re
import shlex

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.core.errors import Problem
from tabtrial.core.store import Array
from tabtrial.data import cells
from tabtrial.data.block import Block
from tabtrial.data.dates import look_like_dates
from tabtrial.data.layout import NUMBER
from tabtrial.data.numbers import MARKER, NO_NUMBER

_EXAMINED_ROWS = 20
_NEIGHBOURS = 200  # The rows that show what each column holds.
_BLANK, _WORD, _NUMBER, _DATE = range(4)


def require_rows_in_place(block: Block, name: str, strays: Array) -> None:
    """Refuse a row with a stray in the column `name` if its other cells are out of place too."""
    rows = np.flatnonzero(strays)[:_EXAMINED_ROWS]
    others = np.flatnonzero(~strays)[:_NEIGHBOURS]
    if len(others) <= len(rows):
        return
    texts = [cells.trimmed(c.take(np.append(rows, others))) for c in block.cells.columns]
    shapes, usual = np.split(np.column_stack(list(map(_shapes, texts))), [len(rows)])
    for i, row in enumerate(rows):
        written = [text[i].as_py() or "" for text in texts]
        stray = written[block.names.index(name)]
        is_odd = (usual == shapes[i]).mean(axis=0) < 0.02
        # A gap, or the same marker again, is no sign. But a shift to the left leaves the end empty.
        is_sign = np.array([cell != stray for cell in written]) & (shapes[i] != _BLANK)
        is_sign[-1] |= not written[-1]
        if len(odd := np.flatnonzero(is_odd & is_sign)):
            said = (
                f'{block.file}, {block.unit} {block.lines[row]}: "{name}" holds "{stray[:40]}" and '
                f'"{block.names[odd[0]]}" holds "{written[odd[0]][:40]}", unlike the other rows. '
                "The row's cells may be shifted. Fix or remove it."
            )
            raise Problem(said.replace("\n", " "))


def remedy(block: Block, name: str, text: pa.Array, strays: Array) -> str:
    """For the `strays` among `text`, which is the column `name`."""
    odd = text.filter(strays)
    others = len(text) - text.null_count - len(odd)
    labels = pc.unique(odd)
    if not others or (
        len(odd) > others and len(labels) > 1 and not cells.matches(labels, MARKER).all()
    ):
        return "Fix the cell" if len(odd) == 1 else "Check that the column holds what it should"
    markers = [
        cell for cell in labels[:4].to_pylist() if len(cell) < 20 and not re.search(r"\d", cell)
    ]
    for other in block.names:
        if markers and other != name and (label := _main_label(block.cells[other], markers)):
            return (
                f'Fix or empty the cell. As a marker of gaps, "{label}" would blank "{other}" too'
            )
    if not markers:
        return "Fix the cell"
    options = " ".join(f"--missing {shlex.quote(cell)}" for cell in markers)
    return f"Fix the cell or, if it marks a gap, give {options} (data.missing)"


def _shapes(text: pa.Array) -> Array:
    is_blank = ~cells.mask(cells.without(text, cells.MISSING).is_valid())
    kinds = {
        _BLANK: is_blank | cells.matches(text, NO_NUMBER) | cells.matches(text, MARKER),
        _DATE: look_like_dates(text),
        _NUMBER: cells.matches(text, f"(?i)^(?:{NUMBER.pattern})$"),
    }
    return np.select(list(kinds.values()), list(kinds), _WORD)


def _main_label(column: pa.ChunkedArray, markers: list[str]) -> str | None:
    """One of `markers`, if they fill most of a column that holds no numbers."""
    text = cells.sample(cells.without(cells.trimmed(column), cells.MISSING))
    held = text.filter(pc.is_in(text, pa.array(markers, text.type)))
    is_main = len(held) > len(text) / 2 and not (_shapes(text) >= _NUMBER).any()
    return str(held[0]) if is_main else None
