"""Read a sheet of a workbook. Its numbers stay numbers."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import IO, Any
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from python_calamine import CalamineWorkbook

from tabtrial.config.data import Reading
from tabtrial.core import limits
from tabtrial.core.errors import Problem
from tabtrial.data.block import Block, block_of_rows
from tabtrial.data.cells import cell_text
from tabtrial.data.layout import SAMPLE_ROWS, Row, find_layout, remarks_above
from tabtrial.data.names import choose, name_key

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]{1,3})(\d+)["'][^>]*(?<!/)>""")
_EMPTY_CELLS = 20_000_000  # Between a sheet's corners.

UNSAVED = "(a formula)"  # Stands in such a cell, so that only a column in use is refused.
_WITHOUT_VALUE = re.compile(
    rb"<c r=\"([A-Z]{1,3})(\d+)\"(?![^>]*t=\"str\")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)"
    rb"(?:<v ?/>|<v></v>)?</c>"
)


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


@dataclass
class _Extent:
    filled: int = 0
    rows: int = 0
    columns: int = 0

    def include(self, filled: int, row: int, column: int) -> None:
        self.filled += filled
        self.rows, self.columns = max(self.rows, row), max(self.columns, column)


def require_compact(archive: zipfile.ZipFile, file: str) -> None:
    limits.require_source_size(sum(item.file_size for item in archive.infolist()), file)
    sheets = []
    for member in archive.namelist():
        with archive.open(member) as stream:
            if member == "content.xml":
                sheets += _open_document_extents(stream)
            elif re.search(r"sheets?/[^/]*\.xml$", member):
                sheets.append(_excel_extent(stream))
    remedy = "Delete the cells outside the table, or save it as CSV."
    for sheet in sheets:
        area = sheet.rows * sheet.columns
        what = f"{file}: a sheet that reaches row {sheet.rows:,} and column {sheet.columns:,}"
        if area - sheet.filled > _EMPTY_CELLS:
            raise Problem(f"{what} has only {sheet.filled:,} filled cells. {remedy}")
        limits.require_memory(area * limits.BYTES_PER_CELL, what, remedy)


def _excel_extent(sheet: IO[bytes]) -> _Extent:
    extent, rest = _Extent(), b""
    while piece := sheet.read(1 << 22):
        whole, _, rest = (rest[-1000:] + piece).rpartition(b">")
        if found := _FILLED_CELL.findall(whole + b">"):
            columns, rows = map(set, zip(*found, strict=True))
            extent.include(len(found), max(map(int, rows)), max(map(column_number, columns)))
    return extent


def column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _open_document_extents(content: IO[bytes]) -> list[_Extent]:
    """Its cells have no addresses: rows and cells say how often they repeat."""
    sheets = [_Extent()]
    row = column = height = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, height
        if tag == "table:table":
            sheets.append(_Extent())
            row = 0
        elif tag == "table:table-row":
            height = _repeats(attributes, "rows")
            row, column = row + height, 0
        elif tag.endswith("table-cell"):
            column += (width := _repeats(attributes, "columns"))
            if "office:value-type" in attributes:
                sheets[-1].include(width * height, row, column)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(content)
    return sheets


def _repeats(attributes: dict[str, str], what: str) -> int:
    count = attributes.get(f"table:number-{what}-repeated", "")
    return int(count) if count.isdecimal() else 1


def unsaved_formulas(workbook: zipfile.ZipFile, sheet: str) -> Iterator[tuple[int, int]]:
    """The row and the column of each, from 1."""
    if (member := _member(workbook, sheet)) is None:
        return
    for column, row in _WITHOUT_VALUE.findall(workbook.read(member)):
        yield int(row), column_number(column)


def _member(workbook: zipfile.ZipFile, sheet: str) -> str | None:
    members, parts = workbook.namelist(), ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    if not set(parts) <= set(members):
        return None
    book, links = (ElementTree.fromstring(workbook.read(part)) for part in parts)
    own = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    ids = [value for key, value in own.items() if key.endswith("}id")]
    targets = [
        PurePosixPath(link.get("Target", "")).name for link in links if link.get("Id") in ids
    ]
    return next((name for name in members if PurePosixPath(name).name in targets), None)
