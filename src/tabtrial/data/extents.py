"""Measure a workbook's sheets before opening it.

The library fills the whole rectangle around a sheet's cells, and aborts if that does not fit.
"""

import re
import zipfile
from dataclasses import dataclass
from typing import IO
from xml.parsers import expat

from tabtrial.core import limits
from tabtrial.core.errors import Problem

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]{1,3})(\d+)["'][^>]*(?<!/)>""")
_EMPTY_CELLS = 20_000_000  # Between a sheet's corners.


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
