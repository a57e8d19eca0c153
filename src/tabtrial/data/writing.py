"""Write CSV that a spreadsheet can open without running any of it."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tabtrial.core.store import Array

# A leading = or @, or a sign that does not start a number or a plain label such as "-" or "+ve".
_FORMULA = r"^(\s*[=@]|\s*[-+].*([(|!*/^=&]|[^eE]\+))"


def csv_bytes(table: pa.Table, header: bool = True) -> bytes:
    """Text that reads as a formula gets the apostrophe that spreadsheets use to mark text."""
    out = io.BytesIO()
    if header:
        line = io.StringIO()
        csv.writer(line, lineterminator="\n").writerow(
            _defused(pa.array(table.column_names)).to_pylist()
        )
        out.write(line.getvalue().encode())
    columns, quoting = [], "none"
    for column in table.columns:
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            column = _defused(column)
            if pc.any(pc.match_substring_regex(column, '[",\r\n]')).as_py():
                quoting = "needed"
        columns.append(column)
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
    pyarrow.csv.write_csv(pa.table(columns, names=table.column_names), out, options)
    return out.getvalue()


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """A table of results."""
    frame = frame.assign(**frame.select_dtypes("float").map(rounded))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(csv_bytes(pa.Table.from_pandas(frame, preserve_index=False)))


def rounded(number: float) -> float:
    """To the ten digits that results are written with."""
    return float(f"{number:.10g}")


def with_few_digits(values: Array, usual_error: Array | float) -> pa.Array:
    """In single precision, as the models compute; finer only where that would add to the error."""
    with np.errstate(all="ignore"):
        single = values.astype(np.float32)
        step = 10.0 ** np.floor(np.log10(usual_error / 1000))
        is_coarse = ~(np.spacing(np.abs(single)) <= 10 * step) & (step > 0) & np.isfinite(values)
        digits = np.ceil(np.log10(np.abs(values) / step))
    if not is_coarse.any():
        return pa.array(single)
    text = pa.array(single).cast(pa.string())
    pairs = zip(values[is_coarse], digits[is_coarse].clip(1, 17), strict=True)
    finer = [repr(float(f"{value:.{count:.0f}g}")) for value, count in pairs]
    return pc.replace_with_mask(text, pa.array(is_coarse), pa.array(finer))


def _defused(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, _FORMULA, r"'\1")
