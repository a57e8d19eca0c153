"""Bring the source, a path or a URL, into one typed Parquet file."""

from pathlib import Path
from tempfile import TemporaryDirectory

import stage

from tabtrial.config.params import load_params
from tabtrial.core import paths
from tabtrial.data.fetch import obtain_files, read_table
from tabtrial.data.table import save_table


def main() -> None:
    data = load_params().data
    with TemporaryDirectory() as scratch:
        table, origin = read_table(data, obtain_files(data, Path(scratch)))
    save_table(paths.RAW, table.frame, origin)

    print(f"{origin.rows:,} rows and {table.frame.shape[1]:,} columns, for {origin.table.task}.")
    if origin.rows_without_target:
        print(f"Dropped {origin.rows_without_target:,} rows without a target.")
    for column, note in table.notes.items():
        print(f'"{column}" is read as a category: it {note}.')
    for remark in table.remarks:
        print(remark)
    for column, found in table.collisions.items():
        print(found.remark(column))


if __name__ == "__main__":
    stage.run(main)
