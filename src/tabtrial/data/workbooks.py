"""Read a sheet of a workbook. Its numbers stay numbers."""

import re
import zipfile
from dataclasses import replace
from typing import IO, Any

from python_calamine import CalamineWorkbook

from tabtrial import limits
from tabtrial.data.block import Block, block_of_rows
from tabtrial.data.cells import cell_text
from tabtrial.data.layout import SAMPLE_ROWS, Row, find_layout, remarks_above
from tabtrial.data.names import choose, name_key
from tabtrial.data.reading import Reading
from tabtrial.errors import Problem

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]{1,3})(\d+)["'][^>]*(?<!/)>""")
_EMPTY_CELLS = 20_000_000  # Between a sheet's corners.


def read_workbook(stream: IO[bytes], file: str, reading: Reading, expected: set[str]) -> Block:
    stream.seek(0)
    workbook = CalamineWorkbook.from_filelike(stream)
    names = workbook.sheet_names
    if reading.sheet is not None:
        names = [choose(names, [], reading.sheet, "sheet", file)]
    sheets = {name: rows for name in names if (rows := _rows(workbook, name))}
    heads = {name: _head(rows) for name, rows in sheets.items()}
    likely = [
        name
        for name, head in heads.items()
        if any(expected & set(map(name_key, row)) for _, row in head[:30])
    ]
    name = choose(list(sheets), likely, None, "sheet", file) if sheets else ""
    layout = find_layout(heads.get(name, []), expected, reading, file)
    body = [row for row in sheets[name] if row[0] > layout.header_line]
    return replace(
        block_of_rows(body, layout.names, file, typed=True),
        unit="row",
        has_header=layout.has_header,
        progress=1,
        remarks=remarks_above((line for line, _ in heads[name]), layout, "row"),
    )


def require_compact(archive: zipfile.ZipFile, file: str) -> None:
    """The library fills the rectangle around a sheet's cells, and aborts if that does not fit."""
    limits.require_source_size(sum(item.file_size for item in archive.infolist()), file)
    for member in archive.namelist():
        if not re.search(r"sheets?/[^/]*\.xml$", member):
            continue
        count, last_row, last_column = 0, 0, b"A"
        with archive.open(member) as sheet:
            rest = b""
            while piece := sheet.read(1 << 22):
                whole, _, rest = (rest[-1000:] + piece).rpartition(b">")
                if found := _FILLED_CELL.findall(whole + b">"):
                    columns, rows = map(set, zip(*found, strict=True))
                    count, last_row = count + len(found), max(last_row, *map(int, rows))
                    last_column = max(last_column, *columns, key=_column_number)
        area = last_row * _column_number(last_column)
        what = f"{file}: a sheet that reaches column {last_column.decode()} and row {last_row:,}"
        remedy = "Delete the cells outside the table, or save it as CSV."
        if area - count > _EMPTY_CELLS:
            raise Problem(f"{what} has only {count:,} filled cells. {remedy}")
        limits.require_memory(area * limits.BYTES_PER_CELL, what, remedy)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _rows(workbook: CalamineWorkbook, name: str) -> list[tuple[int, list[Any]]]:
    """From the first filled row and column on, each row with its number."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    return list(enumerate(sheet.to_python(), sheet.start[0] + 1)) if sheet.start else []


def _head(rows: list[tuple[int, list[Any]]]) -> list[Row]:
    head = []
    for line, row in rows:
        if row.count("") < len(row) and any(text := list(map(cell_text, row))):
            head.append((line, text))
        if len(head) == SAMPLE_ROWS:
            break
    return head
