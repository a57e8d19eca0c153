"""From the `data` settings to the project's table."""

from collections.abc import Sequence
from pathlib import Path

from tabtrial.data.files import read_whole
from tabtrial.data.settings import Data
from tabtrial.data.sources import checksum_of, obtain
from tabtrial.data.table import Origin, Table, append_rows, type_table
from tabtrial.errors import redact


def obtain_files(data: Data, scratch: Path) -> list[Path]:
    """A local file for each of `data.sources`. Downloads land in the folder `scratch`."""
    return [obtain(*source, scratch / str(number)) for number, source in enumerate(data.sources)]


def read_table(data: Data, files: Sequence[Path]) -> tuple[Table, Origin]:
    names = [redact(source) for source, _ in data.sources]
    expected = [data.target, *data.kinds, *data.drop]
    table = type_table(read_whole(files[0], data, expected, names[0]), data)
    own_rows = len(table.frame)
    if data.test_source:
        block = read_whole(files[1], data, table.schema.file_columns, names[1])
        table = append_rows(table, block, data)
    return table, Origin(
        table=table.schema,
        source=names[0],
        checksum=checksum_of(files[0]),
        rows=len(table.frame),
        rows_without_target=table.rows_without_target,
        test_rows=len(table.frame) - own_rows,
    )
