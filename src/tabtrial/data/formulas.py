"""Formulas that a program wrote, and no spreadsheet has worked out. They look empty."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree

from tabtrial.data.extents import column_number

UNSAVED = "(a formula)"  # Stands in such a cell, so that only a column in use is refused.
_WITHOUT_VALUE = re.compile(
    rb"<c r=\"([A-Z]{1,3})(\d+)\"(?![^>]*t=\"str\")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)"
    rb"(?:<v ?/>|<v></v>)?</c>"
)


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
