"""`tabtrial predict`: stream a file through a model, block by block."""

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from tabtrial.config.data import Reading
from tabtrial.core.errors import Problem, suggest
from tabtrial.core.machine import cores
from tabtrial.core.progress import ProgressBar
from tabtrial.core.store import Array
from tabtrial.core.threads import MOST_THREADS, slices
from tabtrial.data import cells
from tabtrial.data.block import Block
from tabtrial.data.conventions import Conventions
from tabtrial.data.files import read_blocks
from tabtrial.data.names import find
from tabtrial.data.table import conform
from tabtrial.data.writing import csv_bytes, with_few_digits
from tabtrial.serving.answers import PredictOptions, answer
from tabtrial.serving.drift import DriftMonitor
from tabtrial.serving.model import Model

_THREADS = min(cores(), MOST_THREADS)
_EXPLAINED_ROWS = 8


def predict_file(
    file: Path,
    model: Model,
    output: Path | None,
    ids: Sequence[str],
    options: PredictOptions,
    reading: Reading,
) -> None:
    is_csv = output is None or output.suffix.lower() == ".csv"
    tables = _predictions(model, file, ids, replace(options, as_written=is_csv), reading)
    if output is None:
        _write_csv(tables, sys.stdout.buffer)
        return
    if output.suffix.lower() not in (".csv", ".parquet") or not output.parent.is_dir():
        raise Problem(f"--output {output}: name a .csv or .parquet file in a folder that exists.")
    if output.exists() and file.exists() and output.samefile(file):
        raise Problem(f"--output {output}: that is the input file. Choose another name.")
    with TemporaryDirectory(prefix=".tabtrial-", dir=output.parent) as scratch:
        with (draft := Path(scratch, "draft")).open("wb") as stream:
            (_write_csv if is_csv else _write_parquet)(tables, stream)
        draft.replace(output)


def _predictions(
    model: Model, file: Path, ids: Sequence[str], options: PredictOptions, reading: Reading
) -> Iterator[pa.Table]:
    def answered(typed: pd.DataFrame, passed: dict[str, pa.ChunkedArray]) -> pa.Table:
        answers = answer(model, typed, options, monitor)
        if clash := set(passed) & set(answers):
            raise Problem(f"--id {clash.pop()}: the output has a column of that name. Rename it.")
        columns = {name: pa.array(values) for name, values in answers.items()}
        if options.as_written:
            usual_error = _usual_error(model, answers["prediction"].to_numpy())
            floats = answers.select_dtypes("float").items()
            columns |= {str(name): with_few_digits(x.to_numpy(), usual_error) for name, x in floats}
        return pa.table(passed | columns)

    monitor, conventions, pending = (
        DriftMonitor(model.table_profile),
        Conventions(),
        deque[Future[pa.Table]](),
    )
    threads = ThreadPoolExecutor(_THREADS)  # Not in the `with`, which would keep Ctrl-C waiting.
    with _progress(options.explain) as bar:
        for block in read_blocks(file, model.reading(reading), [*model.table.file_columns, *ids]):
            block = conform(block, model.table, model.columns)
            typed = model.read(block, reading, conventions)
            passed = _passed_through(block, ids, options.as_written)
            bar.total = round((bar.n + len(typed)) / min(block.progress or 1, 1))
            for rows in _pieces(len(typed), options.explain):
                own = {name: column[rows] for name, column in passed.items()}
                pending.append(threads.submit(answered, typed.iloc[rows], own))
                if len(pending) > _THREADS:
                    bar.update(len(pending[0].result()))
                    yield pending.popleft().result()
        yield from (future.result() for future in pending)
    for remark in [*block.remarks, *monitor.remarks()]:  # The last block has all the reader's.
        print(f"{file}: {remark}", file=sys.stderr)


def _pieces(rows: int, explain: bool) -> list[slice]:
    """Explaining a row takes thousands of predictions, so a block would keep all waiting."""
    return slices(max(rows, 1), _EXPLAINED_ROWS if explain else rows + 1)


def _progress(explain: bool) -> ProgressBar:
    """Also in a log, where it is written less often."""
    pause = 0.2 if sys.stderr.isatty() else 5
    return ProgressBar(
        desc="Explaining", unit=" rows", delay=2, mininterval=pause, disable=not explain
    )


def _usual_error(model: Model, predicted: Array) -> Array | float:
    if model.task.classes:
        return 1.0
    lower, upper = model.bounds(predicted, 0.5)
    return (upper - lower) / 2


def _passed_through(block: Block, ids: Sequence[str], is_csv: bool) -> dict[str, pa.ChunkedArray]:
    passed = {}
    for name in ids:
        if (found := find(name, block.names)) is None:
            raise Problem(
                f'--id: {block.file} has no column "{name}". {suggest(name, block.names)}'
            )
        column = cells.decoded(block.cells[found])
        needs_text = is_csv or column.type == cells.MIXED or pa.types.is_interval(column.type)
        passed[name] = cells.spelt(column) if needs_text else column
    return passed


def _write_csv(tables: Iterator[pa.Table], stream: IO[bytes]) -> None:
    for number, table in enumerate(tables):
        stream.write(csv_bytes(table, header=number == 0))
    stream.flush()


def _write_parquet(tables: Iterator[pa.Table], stream: IO[bytes]) -> None:
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(stream, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
