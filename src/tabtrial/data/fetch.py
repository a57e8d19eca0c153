"""From the `data` settings to the project's table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tabtrial.config.data import Data
from tabtrial.core.errors import redact
from tabtrial.data.block import FRAME, block_of_frame
from tabtrial.data.files import read_whole
from tabtrial.data.sources import checksum_of, obtain
from tabtrial.data.table import Origin, Table, append_rows, type_table


def obtain_files(data: Data, scratch: Path) -> list[Path]:
    """A local file for each of `data.sources`. Downloads land in the folder `scratch`."""
    return [obtain(*source, scratch / str(number)) for number, source in enumerate(data.sources)]


def read_table(data: Data, files: Sequence[Path]) -> tuple[Table, Origin]:
    names = [redact(source) for source, _ in data.sources]
    expected = [data.target, *data.kinds, *data.drop]
    table = type_table(read_whole(files[0], data, expected, names[0]), data)
    if data.test_source:
        block = read_whole(files[1], data, table.schema.file_columns, names[1])
        table = append_rows(table, block, data)
    return table, _origin(table, names[0], checksum_of(files[0]))


def read_frames(data: Data, frame: Any, test_frame: Any = None) -> tuple[Table, Origin]:
    table = type_table(block_of_frame(frame), data)
    if test_frame is not None:
        table = append_rows(table, block_of_frame(test_frame, "test_data"), data)
    return table, _origin(table, FRAME, "")


def _origin(table: Table, source: str, checksum: str) -> Origin:
    return Origin(
        table=table.schema,
        source=source,
        checksum=checksum,
        rows=len(table.frame),
        rows_without_target=table.rows_without_target,
        test_rows=len(table.frame) - len(table.lines),
        unclear_case={
            name: found.example
            for name, found in table.collisions.items()
            if found.carry_meaning is None
        },
    )
