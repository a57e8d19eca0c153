"""Read a sheet of a workbook. Its numbers stay numbers."""

from dataclasses import replace
from typing import IO, Any
from zipfile import ZipFile

from python_calamine import CalamineWorkbook

from tabtrial.config.reading import Reading
from tabtrial.data.block import Block, block_of_rows
from tabtrial.data.cells import cell_text
from tabtrial.data.formulas import UNSAVED, unsaved_formulas
from tabtrial.data.layout import SAMPLE_ROWS, Row, find_layout, remarks_above
from tabtrial.data.names import choose, name_key


def read_workbook(
    stream: IO[bytes],
    file: str,
    reading: Reading,
    expected: set[str],
    archive: ZipFile | None = None,
) -> Block:
    """`archive` is the same stream, if it is a zip archive."""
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
    if unsaved := list(unsaved_formulas(archive, name) if archive else ()):
        _mark(body, unsaved, workbook.get_sheet_by_name(name, load_merged_cells=False).start)
    return replace(
        block_of_rows(body, layout.names, file, typed=True),
        unit="row",
        has_header=layout.has_header,
        repeated=layout.repeated,
        progress=1,
        remarks=remarks_above((line for line, _ in heads[name]), layout, "row"),
    )


def _rows(workbook: CalamineWorkbook, name: str) -> list[tuple[int, list[Any]]]:
    """From the first filled row and column on, each row with its number."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    return list(enumerate(sheet.to_python(), sheet.start[0] + 1)) if sheet.start else []


def _mark(rows: list[tuple[int, list[Any]]], places: list[tuple[int, int]], start: Any) -> None:
    """`places` count from 1 in the whole sheet, and `start`, its first filled cell, from 0."""
    by_number = dict(rows)
    for row, column in places:
        if 0 < column - start[1] <= len(by_number.get(row, ())):
            by_number[row][column - start[1] - 1] = UNSAVED


def _head(rows: list[tuple[int, list[Any]]]) -> list[Row]:
    head = []
    for line, row in rows:
        if row.count("") < len(row) and any(text := list(map(cell_text, row))):
            head.append((line, text))
        if len(head) == SAMPLE_ROWS:
            break
    return head
