"""The one reader of table files. A file is known by its first bytes, not by its name."""

import bz2
import gzip
import io
import itertools
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any, AnyStr
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import pyarrow as pa
from python_calamine import CalamineError

from tabtrial.config.data import Reading
from tabtrial.core import limits
from tabtrial.core.errors import Problem
from tabtrial.data import columnar, documents
from tabtrial.data.block import Block, joined
from tabtrial.data.margins import holds_anything, without_margins
from tabtrial.data.names import choose, name_key
from tabtrial.data.text import read_text
from tabtrial.data.workbooks import read_workbook, require_compact

_HEAD_BYTES = 1 << 16
_COMPRESSED: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
_COLUMNAR = {rb"PAR1": columnar.read_parquet, rb"ARROW1": columnar.read_feather}
_TEXT_DOCUMENTS = {
    # After a comment or a Markdown fence it is still JSON, whose reader names the fault.
    r'(?:(?://|```).*\s+)*+(?:\{\s*"|\[\s*(?:\{|\[|\]\s*$))': documents.read_json,
    r"(?:%.*\s+)*+(?i:@relation)\s": documents.read_arff,
}
_BINARY_DOCUMENTS = {
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": documents.read_stata,
    rb"\$FL[23]": documents.read_spss,
}
_FOREIGN = {
    rb"7z\xbc\xaf|Rar!|(?s:.){257}ustar": "an archive other than zip. Unpack it first",
    rb"%PDF-": "a PDF. Save the table as CSV",
    rb"SQLite format 3": "a database. Export the table as CSV or Parquet",
    rb"\x89HDF|ORC[\x00-\x08\x0a-\x1f]|Obj\x01|FEA1|RD[XA]\d\n|\0{12}\xc2\xea": (
        "in a format that tabtrial does not read. Export the table as CSV or Parquet"
    ),
}
_DAMAGE: tuple[type[Exception], ...] = (
    EOFError,
    OSError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    CalamineError,
    pa.ArrowInvalid,
    pa.ArrowNotImplementedError,
    ExpatError,
    ParseError,
)
with suppress(ImportError):  # Some builds of Python lack it, and then open no such zip member.
    from compression.zstd import ZstdError

    _DAMAGE += (ZstdError,)
_TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".data", ".dat", ".parquet", ".xlsx", ".xls", ".gz", ".bz2", ".xz", ".zst"),
    *(".feather", ".arff", ".dta", ".sav", ".jsonl"),
)


def read_blocks(
    path: Path, reading: Reading, expected: Iterable[str], name: str | None = None
) -> Iterator[Block]:
    """The table in bounded pieces. The `expected` column names help to find the header."""
    file = name or str(path)
    if not path.is_file() and not path.is_dir():
        raise Problem(f"{file}: there is no such file. Check the path.")
    try:
        if path.is_dir():
            yield from columnar.read_parts(path, file)
            return
        read = partial(_read_file, path, file, reading, set(map(name_key, expected)))
        first = next(blocks := read())
        blocks = itertools.chain([first], blocks)
        yield from without_margins(blocks, reading, read) if first.is_page else blocks
    except UnicodeError:
        raise Problem(
            f"{file}: this is not {reading.encoding} text. Name its encoding with --encoding "
            "(data.encoding in params.yaml), such as cp1252, cp949 or utf-16."
        ) from None
    except _DAMAGE as error:
        if getattr(error, "errno", None):  # The system's fault, not the file's.
            raise
        said = " ".join(str(error).split())[:200]
        raise Problem(f"{file}: the file is damaged or cut short ({said}). Get it again.") from None


def read_whole(
    path: Path, reading: Reading, expected: Iterable[str], name: str | None = None
) -> Block:
    """The table, without its empty rows."""
    blocks, rows, size = [], 0, 0
    for block in read_blocks(path, reading, expected, name):
        blocks.append(block.where(holds_anything(block)) if block.is_page else block)
        rows, size = rows + len(blocks[-1].cells), size + blocks[-1].cells.nbytes
        share, width = block.progress or 1, len(block.names)
        limits.require_memory(
            max(rows * width * limits.BYTES_PER_CELL, size * limits.BYTES_PER_SOURCE_BYTE) / share,
            f"{block.file}: about {rows / share:,.0f} rows of {width:,} columns",
            "Point data.source at a sample of its rows.",
        )
    if not rows:
        raise Problem(f"{name or path}: the table has no rows. Check that it is the right file.")
    return joined(blocks)


def _read_file(path: Path, file: str, reading: Reading, expected: set[str]) -> Iterator[Block]:
    size = path.stat().st_size
    with io.BufferedReader(io.FileIO(path), _HEAD_BYTES) as stream:
        for block in _read(stream, file, reading, expected):
            yield replace(block, progress=block.progress or stream.tell() / size)


def _read(
    stream: io.BufferedReader[Any],
    file: str,
    reading: Reading,
    expected: set[str],
    depth: int = 0,
) -> Iterator[Block]:
    def inner(unpacked: Any) -> Iterator[Block]:
        return _read(io.BufferedReader(unpacked, _HEAD_BYTES), file, reading, expected, depth + 1)

    if depth > 2:
        raise Problem(f"{file}: this is an archive of archives. Unpack it first.")
    head = stream.peek(_HEAD_BYTES)
    start = head.decode(reading.encoding, "replace").removeprefix("\ufeff").lstrip()
    if unpack := _known(_COMPRESSED, head):
        yield from inner(unpack(stream))
    elif read := _known(_COLUMNAR, head):
        with _on_disk(stream, depth, file, limits.BYTES_PER_SOURCE_BYTE if depth else 0) as whole:
            yield from read(whole, file)
    elif read := _known(_BINARY_DOCUMENTS, head) or _known(_TEXT_DOCUMENTS, start):
        with _on_disk(stream, depth, file, limits.BYTES_PER_PARSED_BYTE) as whole:
            yield read(whole, file, reading)
    elif head.startswith(b"\xd0\xcf\x11\xe0"):
        with _on_disk(stream, depth, file, limits.BYTES_PER_SOURCE_BYTE) as whole:
            yield read_workbook(whole, file, reading, expected)
    elif head.startswith(b"PK\x03\x04"):
        with _on_disk(stream, depth, file, limits.BYTES_PER_SOURCE_BYTE) as whole:
            archive = zipfile.ZipFile(whole)
            _require_readable(archive, file)
            if {"xl/workbook.xml", "content.xml"} & set(archive.namelist()):
                require_compact(archive, file)
                yield read_workbook(whole, file, reading, expected, archive)
            else:
                yield from inner(archive.open(_choose_member(archive, file, reading)))
    elif what := _known(_FOREIGN, head):
        raise Problem(f"{file}: this is {what}.")
    else:
        text = io.TextIOWrapper(stream, reading.encoding)
        yield from read_text(text, file, reading, expected)
        text.detach()


def _known[AnyStr: (bytes, str)](formats: dict[AnyStr, Any], head: AnyStr) -> Any:
    return next((found for start, found in formats.items() if re.match(start, head)), None)


@contextmanager
def _on_disk(stream: IO[bytes], depth: int, file: str, growth: int) -> Iterator[IO[bytes]]:
    """For a reader that seeks, and needs `growth` bytes of memory for each byte of the file."""
    if not depth:
        limits.require_source_size(stream.seek(0, io.SEEK_END), file, growth)
        stream.seek(0)
        yield stream
        return
    with TemporaryFile() as copy:
        while copy.write(stream.read(1 << 24)):
            limits.require_source_size(copy.tell(), file, growth)
        copy.seek(0)
        yield copy


def _require_readable(archive: zipfile.ZipFile, file: str) -> None:
    for member in archive.infolist():
        if member.flag_bits & 1:
            raise Problem(f"{file}: the archive has a password. Unpack it first.")
        try:
            archive.open(member).close()
        except NotImplementedError, RuntimeError:
            raise Problem(
                f"{file}: {member.filename} is packed by a method (number {member.compress_type}) "
                "that Python lacks. Unpack it first."
            ) from None


def _choose_member(archive: zipfile.ZipFile, file: str, reading: Reading) -> zipfile.ZipInfo:
    members = {
        item.filename: item
        for item in archive.infolist()
        if not item.is_dir() and not PurePosixPath(item.filename).name.startswith(".")
    }
    likely = [name for name in members if name.lower().endswith(_TABLE_SUFFIXES)]
    likely = likely or [name for name in members if name.lower().endswith(".json")]
    member = members[choose(list(members), likely, reading.member, "member", file)]
    limits.require_source_size(member.file_size, file)
    return member
