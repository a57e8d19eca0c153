"""The one reader of table files. A file is known by its first bytes, not by its name."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook

from tabtrial import limits
from tabtrial.data.block import Block, table_of_rows
from tabtrial.data.layout import SAMPLE_ROWS, distinct, find_layout
from tabtrial.data.names import name_key
from tabtrial.data.reading import Reading
from tabtrial.data.text import read_text
from tabtrial.errors import Problem, suggest

_DAMAGE = (
    EOFError,
    gzip.BadGzipFile,
    zlib.error,
    zipfile.BadZipFile,
    CalamineError,
    pa.ArrowInvalid,
)
_TABLE_SUFFIXES = (".csv", ".tsv", ".data", ".dat", ".parquet", ".xlsx", ".xls", ".gz")


def read_blocks(
    path: Path, reading: Reading, expected: Iterable[str], name: str | None = None
) -> Iterator[Block]:
    """The table in bounded pieces. The `expected` column names help to find the header."""
    file = name or str(path)
    if not path.is_file():
        raise Problem(f"{file}: there is no such file. Check the path.")
    try:
        with path.open("rb") as stream:
            size = path.stat().st_size
            for block in _read(stream, file, reading, set(map(name_key, expected))):
                yield replace(block, progress=block.progress or stream.tell() / size)
    except UnicodeError:
        raise Problem(
            f"{file}: this is not {reading.encoding} text. Name its encoding with --encoding "
            "(data.encoding in params.yaml), such as cp1252, cp949 or utf-16."
        ) from None
    except _DAMAGE as error:
        raise Problem(
            f"{file}: the file is damaged or cut short ({error}). Get it again."
        ) from None


def read_whole(
    path: Path, reading: Reading, expected: Iterable[str], name: str | None = None
) -> Block:
    blocks, rows = [], 0
    for block in read_blocks(path, reading, expected, name):
        blocks.append(block)
        rows += len(block.cells)
        total, width = rows / (block.progress or 1), len(block.names)
        limits.require_memory(
            total * width * limits.BYTES_PER_CELL,
            f"{block.file}: about {total:,.0f} rows of {width:,} columns",
            "Point data.source at a sample of its rows.",
        )
    if not rows:
        raise Problem(f"{name or path}: the table has no rows. Check that it is the right file.")
    cells = pa.concat_tables(block.cells for block in blocks)
    return replace(blocks[0], cells=cells, lines=np.concatenate([block.lines for block in blocks]))


def _read(
    stream: IO[bytes], file: str, reading: Reading, expected: set[str], depth: int = 0
) -> Iterator[Block]:
    magic = stream.read(4)
    stream.seek(0)
    if depth > 2:
        raise Problem(f"{file}: this is an archive of archives. Unpack it first.")
    if magic[:2] == b"\x1f\x8b":
        unpacked: Any = gzip.GzipFile(fileobj=stream)
        yield from _read(unpacked, file, reading, expected, depth + 1)
    elif magic == b"PAR1":
        yield from _read_parquet(stream, file)
    elif magic == b"\xd0\xcf\x11\xe0":
        yield _read_workbook(stream, file, reading, expected)
    elif magic == b"PK\x03\x04":
        archive = zipfile.ZipFile(stream)
        if {"xl/workbook.xml", "content.xml"} & set(archive.namelist()):
            limits.require_source_size(sum(item.file_size for item in archive.infolist()), file)
            yield _read_workbook(stream, file, reading, expected)
        else:
            member = _choose_member(archive, file, reading)
            yield from _read(archive.open(member), file, reading, expected, depth + 1)
    else:
        with io.TextIOWrapper(stream, reading.encoding) as text:
            yield from read_text(text, file, reading, expected)


def _choose_member(archive: zipfile.ZipFile, file: str, reading: Reading) -> zipfile.ZipInfo:
    members = {
        item.filename: item
        for item in archive.infolist()
        if not item.is_dir() and not PurePosixPath(item.filename).name.startswith(".")
    }
    likely = [name for name in members if name.lower().endswith(_TABLE_SUFFIXES)]
    member = members[_choose(list(members), likely, reading.member, "member", file)]
    if member.flag_bits & 1:
        raise Problem(f"{file}: the archive has a password. Unpack it first.")
    limits.require_source_size(member.file_size, file)
    return member


def _choose(names: list[str], likely: list[str], stated: str | None, option: str, file: str) -> str:
    """One of an archive's files, or of a workbook's sheets."""
    if stated is not None:
        if stated not in names:
            raise Problem(f'{file}: there is no {option} "{stated}". {suggest(stated, names)}')
        return stated
    candidates = likely or names
    if len(candidates) != 1:
        raise Problem(
            f"{file}: it holds {len(candidates)} tables ({', '.join(candidates[:8])}). "
            f"Choose one with --{option} (data.{option} in params.yaml)."
        )
    return candidates[0]


def _read_parquet(stream: IO[bytes], file: str) -> Iterator[Block]:
    parquet = pyarrow.parquet.ParquetFile(stream)
    limits.require_columns(len(parquet.schema_arrow), file)
    names = distinct(parquet.schema_arrow.names)
    batches = parquet.iter_batches(batch_size=max(1000, 500_000 // max(len(names), 1)))
    done = 0
    for batch in batches if parquet.metadata.num_rows else [parquet.schema_arrow.empty_table()]:
        cells = pa.table(batch.columns, names=names)
        lines, done = np.arange(len(cells)) + done + 1, done + len(cells)
        yield Block(
            file, cells, lines, unit="row", progress=done / (parquet.metadata.num_rows or 1)
        )


def _read_workbook(stream: IO[bytes], file: str, reading: Reading, expected: set[str]) -> Block:
    stream.seek(0)
    workbook = CalamineWorkbook.from_filelike(stream)
    sheets = {}
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        values = sheet.to_python(skip_empty_area=False)
        cells = ([_cell_text(value) for value in row] for row in values)
        if rows := [(line, row) for line, row in enumerate(cells, 1) if any(row)]:
            margin = min(next(i for i, cell in enumerate(row) if cell) for _, row in rows)
            sheets[name] = [(line, row[margin:]) for line, row in rows]
    likely = [
        name
        for name, rows in sheets.items()
        if any(expected & set(map(name_key, row)) for _, row in rows[:30])
    ]
    rows = sheets[_choose(list(sheets), likely, reading.sheet, "sheet", file)]
    layout = find_layout(rows[:SAMPLE_ROWS], expected, reading, file)
    body = [row for row in rows if row[0] > layout.header_line]
    table, lines = table_of_rows(body, layout.names, file)
    return Block(file, table, lines, unit="row", has_header=layout.has_header, progress=1)


def _cell_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
