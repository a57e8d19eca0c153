"""From the `data` settings to the project's table."""

from pathlib import Path

from tabtrial.data.files import read_whole
from tabtrial.data.sources import checksum_of, obtain
from tabtrial.data.table import Origin, Table, append_rows, type_table
from tabtrial.errors import redact
from tabtrial.params.data import Data


def fetch_table(data: Data, scratch: Path) -> tuple[Table, Origin]:
    path, name = obtain(data.source, data.checksum, scratch), redact(data.source)
    checksum = checksum_of(path)
    expected = [data.target, *data.kinds, *data.drop]
    table = type_table(read_whole(path, data, expected, name), data)
    own_rows = len(table.frame)
    if data.test_source:
        path = obtain(data.test_source, data.test_checksum, scratch)
        block = read_whole(path, data, table.schema.file_columns, redact(data.test_source))
        table = append_rows(table, block, data)
    return table, Origin(
        table=table.schema,
        source=name,
        checksum=checksum,
        rows=len(table.frame),
        rows_without_target=table.rows_without_target,
        test_rows=len(table.frame) - own_rows,
    )
