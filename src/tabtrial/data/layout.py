"""Find the table in a file's first lines: its separator, its header, and any title above."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from tabtrial.config.data import Reading
from tabtrial.core import limits
from tabtrial.core.errors import Problem
from tabtrial.data.names import distinct, name_key, repeated

Row = tuple[int, list[str]]  # The number of its last line, and its cells.

SAMPLE_ROWS = 200
NUMBER = re.compile(r"[-+($€£\s]*[.,]?\d[\d.,\s']*(e[-+]?\d+)?[%)€\s]*", re.IGNORECASE)


@dataclass(frozen=True)
class FileLayout:
    names: list[str]
    header_line: int  # The data starts after this line.
    has_header: bool
    repeated: frozenset[str]


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Trimmed cells, for every row: empty ones too."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    else:  # The csv module takes padding before a quoted cell, but not after.
        gap = re.escape(separator)
        padding = re.compile(rf'((?<!")(?:"")*"|(?:^|{gap}) *"") +(?={gap}|$)')
        lines = (padding.sub(r"\1", line) if '" ' in line else line for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    for cells in reader:
        yield reader.line_num, [cell.strip() for cell in cells]


def sample_rows(lines: Iterable[str], separator: str) -> list[Row]:
    rows = []
    with suppress(csv.Error):  # The wrong separator, or a fault that the full reading will name.
        for row in split_rows(lines, separator):
            if any(row[1]):
                rows.append(row)
            if len(rows) == SAMPLE_ROWS:
                break
    return rows


def find_separator(lines: list[str], expected: set[str]) -> str:
    """The one that reveals the most expected names, then that gives the most rows one width."""

    def merit(separator: str) -> tuple[int, float]:
        rows = [cells for _, cells in sample_rows(lines, separator)]
        if not rows or (width := _usual_width(rows)) < 2:
            return _most_names(rows, expected, widest=1), 0.5
        regular = sum(len(cells) >= width and not any(cells[width:]) for cells in rows)
        # Text is full of spaces, so they separate only where nothing else does.
        return _most_names(rows, expected), regular * (0.6 if separator == " " else 1)

    return max("\t;|, ", key=merit)


def uncommented(lines: list[str], separator: str, expected: set[str]) -> list[str]:
    """Blank the `#` lines above the table. One of them may be its header, or already a row."""
    first = next((i for i, line in enumerate(lines) if line.strip()[:1] not in "#"), len(lines))
    below = [cells for _, cells in sample_rows(lines[first:], separator)]
    above = {}
    for i, line in enumerate(lines[:first]):
        # In "#,name" and "# of rooms" the sign belongs to the name.
        bare = re.sub(r"^\s*#+ *(?=[\w\"])(?!of )", "", line)
        for _, cells in sample_rows([bare], separator):
            above[i] = bare, cells

    def is_row(i: int) -> bool:
        return bool(re.match(r"#\w", lines[i])) and any(map(NUMBER.fullmatch, above[i][1][1:]))

    if not above:
        return lines
    width = _usual_width(below or [cells for _, cells in above.values()][-2:])
    full = [i for i, (_, cells) in above.items() if len(cells) == width]
    named = {i: _most_names([above[i][1]], expected) for i in reversed(full)}
    header = max(named, key=named.__getitem__, default=None)
    kept = {}
    if not (named_below := _most_names(below[:1], expected)):
        kept = {i: lines[i] for i in full if is_row(i)}
    if header is not None and named[header] > named_below:
        kept[header] = above[header][0]
    return [kept.get(i, "\n") for i in range(first)] + lines[first:]


def remarks_above(lines: Iterable[int], layout: FileLayout, unit: str) -> tuple[str, ...]:
    """`lines` are those that hold anything."""
    count = sum(line <= layout.header_line - layout.has_header for line in lines)
    return (f"Left out above the table: {count:,} {unit}{'s' * (count > 1)}.",) if count else ()


def find_layout(rows: list[Row], expected: set[str], reading: Reading, file: str) -> FileLayout:
    """`rows` are the first that hold anything; `expected` has the `name_key` of known columns."""
    if not rows:
        raise Problem(f"{file}: the file holds no table. Check that it is the right one.")
    body = [cells for _, cells in rows]
    usual = _usual_width(body)
    width = max(_filled_width(cells) for cells in body if len(cells) == usual)
    limits.require_columns(width, file)
    numeric = [i for i in range(width) if _holds_numbers(body[1:] or body, i)]

    def is_full(cells: list[str]) -> bool:
        return (
            sum(map(bool, cells)) >= max(width * 2 / 3, min(width, 2)) and len(cells) >= width - 1
        )

    def is_data(cells: list[str]) -> bool:
        held = [cells[i] for i in numeric if len(cells) >= width and cells[i]]
        return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in held) >= max(len(held), 1)

    def has_names(cells: list[str]) -> bool:
        return _most_names([cells], expected) > 0 and (is_full(cells) or len(cells) == usual == 1)

    named = [i for i, cells in enumerate(body[:30]) if has_names(cells)]
    if named and reading.header is not False:
        first, has_header = named[0], True
    else:
        first = next((i for i, cells in enumerate(body) if is_full(cells) or is_data(cells)), 0)
        has_header = not is_data(body[first]) if numeric else _stands_alone(body[first:])
        has_header = has_header if reading.header is None else reading.header
    line, cells = rows[first]

    if has_header:
        # R names every column but the first, which holds the row names.
        names = ["", *cells] if len(cells) == width - 1 else cells[: _filled_width(cells)]
        names += [""] * (width - len(names))
    else:
        names, line = [""] * (usual if len(rows) < 20 else width), line - 1
    if reading.names:
        if len(reading.names) < width:
            raise Problem(
                f"{file}: the file has {width} columns, and data.names only {len(reading.names)}. "
                "Name each column."
            )
        names = reading.names
    return FileLayout(distinct(names), line, has_header, repeated(names))


def _usual_width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def _filled_width(cells: list[str]) -> int:
    return max((i for i, cell in enumerate(cells, 1) if cell), default=0)


def _most_names(rows: list[list[str]], expected: set[str], widest: int = limits.COLUMNS) -> int:
    heads = [cells for cells in rows[:30] if len(cells) <= widest]
    if widest == 1:  # A lone name further down is a cell, and one above wider rows is a title.
        heads = heads if len(heads) == len(rows[:30]) else []
    return max((len(expected & set(map(name_key, cells))) for cells in heads), default=0)


def _holds_numbers(rows: list[list[str]], column: int) -> bool:
    held = [cells[column] for cells in rows if len(cells) > column and cells[column]]
    return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in held) > len(held)


def _stands_alone(rows: list[list[str]]) -> bool:
    """In a table of words, a header is the row whose cells never come again below it."""
    first, *rest = rows
    return not any(a and a == b for cells in rest for a, b in zip(first, cells, strict=False))
