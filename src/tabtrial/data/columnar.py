"""Stream Parquet, a folder of Parquet parts, and Feather."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from tabtrial.core import limits
from tabtrial.core.errors import Problem
from tabtrial.data.block import Block, block_of_frame
from tabtrial.data.sources import parts_of

_INT96_UNIT = "us"  # In nanoseconds, Spark's dates past 2262 wrap around.


def read_parquet(stream: IO[bytes], file: str) -> Iterator[Block]:
    _know_pandas_types()
    parquet = pyarrow.parquet.ParquetFile(stream, coerce_int96_timestamp_unit=_INT96_UNIT)
    schema = parquet.schema_arrow
    batches = parquet.iter_batches(batch_size=_batch_rows(schema))
    return _blocks(batches, schema, parquet.metadata.num_rows, file)


def read_feather(stream: IO[bytes], file: str) -> Iterator[Block]:
    _know_pandas_types()
    try:
        feather = pa.ipc.open_file(stream)
    except TypeError:  # pandas writes these, and fails to read them.
        raise Problem(f"{file}: it has a categorical of intervals. Save that as text.") from None
    batches = map(feather.get_batch, range(feather.num_record_batches))
    return _blocks(batches, feather.schema, feather.count_rows(), file)


def read_parts(folder: Path, file: str) -> Iterator[Block]:
    """Subfolders such as `year=2024` give columns, which are read as a text file's would be."""
    import pyarrow.dataset as ds  # Slow to import.

    if (folder / "_delta_log").exists():
        raise Problem(f"{file}: a Delta table also holds deleted rows. Export it as Parquet.")
    parts = [path for path in parts_of(folder) if path.stat().st_size]
    for path in parts:
        with path.open("rb") as stream:
            if stream.read(4) != b"PAR1":
                raise Problem(
                    f"{file}: a folder must hold only Parquet parts, and {path.name} is not one. "
                    "Name the table's own file."
                )
    if not parts:
        raise Problem(f"{file}: the folder holds no Parquet parts. Check the path.")
    _know_pandas_types()
    folders = (name for path in parts for name in path.relative_to(folder).parts[:-1])
    keys = {name.partition("=")[0]: pa.string() for name in folders if "=" in name}
    parquet = ds.ParquetFileFormat(coerce_int96_timestamp_unit=_INT96_UNIT)
    paths = list(map(str, parts))
    own = [part.physical_schema for part in ds.dataset(paths, format=parquet).get_fragments()]
    keys = {key: type_ for key, type_ in keys.items() if key not in own[0].names}
    try:
        schema = pa.unify_schemas([*own, pa.schema(keys)], promote_options="permissive")
    except pa.ArrowTypeError as error:
        raise Problem(f"{file}: its parts differ ({error}). Write them again, alike.") from None
    by_folder = ds.partitioning(pa.schema(keys), flavor="hive")
    dataset = ds.dataset(paths, schema, parquet, None, by_folder, str(folder))
    batches = dataset.to_batches(batch_size=_batch_rows(schema), batch_readahead=1)
    return _blocks(batches, schema, dataset.count_rows(), file)


def _know_pandas_types() -> None:
    """pandas tells Arrow of its periods and intervals only when it first converts one."""
    pa.array(pd.array([], "period[D]"))


def _batch_rows(schema: pa.Schema) -> int:
    return max(1000, 500_000 // max(len(schema), 1))


def _blocks(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema, rows: int, file: str
) -> Iterator[Block]:
    limits.require_columns(len(schema), file)
    # Parquet stores a categorical of numbers as plain numbers, and only pandas' own record tells.
    described = (schema.pandas_metadata or {}).get("columns", [])
    categorical = {c.get("field_name") for c in described if c["pandas_type"] == "categorical"}
    done = 0
    for batch in batches if rows else [schema.empty_table()]:
        block = block_of_frame(batch, file)
        cells = block.cells
        for i, field in enumerate(schema):
            if field.name in categorical and pa.types.is_primitive(field.type):
                cells = cells.set_column(i, cells.field(i).name, cells[i].dictionary_encode())
        lines, done = np.arange(len(cells)) + done + 1, done + len(cells)
        yield replace(block, cells=cells, lines=lines, progress=done / (rows or 1))
