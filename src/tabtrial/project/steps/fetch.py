"""Bring the source, a path or a URL, into one typed table."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tabtrial.core import paths
from tabtrial.data.fetch import obtain_files, read_table
from tabtrial.data.table import RawTable, Table
from tabtrial.project.pipeline import Workspace


def run(work: Workspace) -> Table:
    with TemporaryDirectory() as scratch:
        data = work.params.data
        table, origin = read_table(data, obtain_files(data, Path(scratch)))
    work.save(paths.RAW, RawTable(table.frame, origin))
    return table
