"""Stream delimited and CNTK text as blocks of cells."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tabtrial.config.data import Reading
from tabtrial.core import limits
from tabtrial.core.errors import Problem
from tabtrial.data.block import Block, block_of_rows
from tabtrial.data.layout import (
    Row,
    find_layout,
    find_separator,
    remarks_above,
    sample_rows,
    split_rows,
    uncommented,
)

BLOCK_CHARACTERS = 4_000_000
_CNTK = re.compile(r"\s*(\d+\s+)?\|(#|[^\s|]+[ \t]+[-+.\d])")
_COMMENTS = re.compile(r"(?:[ \t]*+(?:#.*)?\n)*+")


def read_text(stream: TextIO, file: str, reading: Reading, expected: set[str]) -> Iterator[Block]:
    texts = _whole_lines(stream, file)
    first = next(texts, "").removeprefix("\ufeff")
    if "\0" in first:
        raise UnicodeError
    if re.match(r"\s*<(!doctype|html|head|body|\?xml)", first, re.IGNORECASE):
        raise Problem(
            f"{file}: this is a web page, not a table. Use the address of the file itself."
        )
    if _CNTK.match(first):
        yield from _read_cntk(itertools.chain([first], texts), file)
        return

    comments = _COMMENTS.match(first)[0].count("\n")  # type: ignore[index]
    lines = list(itertools.islice(io.StringIO(first), comments + 1000))
    separator = reading.separator or find_separator(lines[comments:] or lines[-2:], expected)
    head = uncommented(lines, separator, expected)
    layout = find_layout(sample_rows(head, separator), expected, reading, file)
    filled = (number for number, line in enumerate(lines, 1) if line.strip(f"{separator} \n"))
    style: dict[str, Any] = {
        "separator": separator,
        "has_header": layout.has_header,
        "repeated": layout.repeated,
        "remarks": remarks_above(filled, layout, "line"),
    }
    done = layout.header_line
    body = first[sum(map(len, lines[:done])) :]
    for text in itertools.chain([body], texts):
        if (cells := _parse_regular(text, separator, layout.names)) is not None:
            block = Block(file, cells, np.arange(len(cells)) + done + 1, is_page=True)
            done += len(cells)
        else:
            rows, done = _parse_any(text, stream, separator, len(layout.names), done, file)
            block = block_of_rows(rows, layout.names, file)
        yield replace(block, **style)


def _whole_lines(stream: TextIO, file: str) -> Iterator[str]:
    while text := stream.read(BLOCK_CHARACTERS):
        rest = stream.readline(limits.LINE_CHARACTERS)
        if len(rest) == limits.LINE_CHARACTERS:
            raise Problem(
                f"{file}: a line is longer than the limit of {limits.LINE_CHARACTERS:,} "
                "characters. Check that the file is a table."
            )
        yield (text + rest).removesuffix("\n") + "\n"


def _parse_regular(text: str, separator: str, names: list[str]) -> pa.Table | None:
    """Arrow's parser is ten times as fast as `_parse_any`, where each line is one plain row."""
    last_line = text[text.rfind("\n", 0, -1) + 1 :]
    if separator == " " or last_line.count('"') % 2 or ' "' in text:
        return None
    if len(names) == 1 and re.search(r"(?m)^[ \t]+$", text):  # Blank, and so no row.
        return None
    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=4 * BLOCK_CHARACTERS),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    return cells if len(cells) == text.count("\n") else None


def _parse_any(
    text: str, stream: TextIO, separator: str, width: int, done: int, file: str
) -> tuple[list[Row], int]:
    """The rows that start in `text`, and the lines now done. A quoted cell may run on."""
    lines = io.StringIO(text).readlines()
    rows: list[Row] = []
    line, last = 0, len(lines)

    def lines_from(start: int) -> Iterator[str]:
        for i in itertools.count(start):
            if i == len(lines):
                lines.append(stream.readline(limits.LINE_CHARACTERS))
            if not lines[i]:
                return
            yield lines[i]

    while line < last:
        start = line
        try:
            for count, cells in split_rows(lines_from(start), separator):
                line = start + count
                if len(cells) > 1 or any(cells) or '"' in lines[line - 1]:
                    rows.append((done + line, cells))
                if line >= last:
                    break
        except csv.Error as error:
            is_prose = lines[line][0] == "#" or separator not in lines[line]
            if not is_prose or width == 1:
                raise Problem(
                    f"{file}, line {done + line + 1}: a quoted cell does not end properly "
                    f'({error}). Close the quote, and write a quote inside a cell as "".'
                ) from None
            rows.append((done + line + 1, [lines[line].strip()]))  # A comment or a note, perhaps.
            line += 1
            last = max(last, len(lines) - (not lines[-1]))
    return rows, done + line


def _read_cntk(texts: Iterator[str], file: str) -> Iterator[Block]:
    """`|x 1 2 |y 3` gives the columns `x_1`, `x_2` and `y`."""
    names: list[str] = []
    numbers = itertools.count(1)
    for text in texts:
        rows = []
        for content, line in zip(io.StringIO(text), numbers, strict=False):
            fields = [field.split() for field in content.split("|")[1:] if field[:1] != "#"]
            row = {
                field[0] if len(field) == 2 else f"{field[0]}_{position}": value
                for field in fields
                for position, value in enumerate(field[1:], 1)
            }
            if not row and (not content.strip() or "|#" in content):
                continue
            limits.require_columns(len(row), file)
            names = names or list(row)
            if set(row) != set(names) or any(":" in value for value in row.values()):
                raise Problem(
                    f"{file}, line {line}: each line must hold the same dense fields, "
                    f"here {len(names)} values in all. Fix or remove the line."
                )
            rows.append((line, [row[name] for name in names]))
        yield replace(block_of_rows(rows, names, file), is_page=False)
