"""Bring the source, a path or a URL, into one typed Parquet file."""

import stage

from tabtrial.project.dvc.files import ProjectFiles
from tabtrial.project.steps import fetch


def main() -> None:
    table = fetch.run(ProjectFiles())
    rows, columns = table.frame.shape
    print(f"{rows:,} rows and {columns:,} columns, for {table.schema.task}.")
    if table.rows_without_target:
        print(f"Dropped {table.rows_without_target:,} rows without a target.")
    for column, note in table.notes.items():
        print(f'"{column}" is read as a category: it {note}.')
    for remark in table.remarks:
        print(remark)
    for column, found in table.collisions.items():
        print(found.remark(column))


if __name__ == "__main__":
    stage.run(main)
