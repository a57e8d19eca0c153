"""Read bytes or a frame as the training table, and other rows as a model would."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from tabtrial.config.data import Data, Reading
from tabtrial.data.block import block_of_frame
from tabtrial.data.columns import Columns
from tabtrial.data.files import read_whole
from tabtrial.data.table import type_table


def plots(rows=30):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "crop": np.resize(["rye", "oats", "maize"], rows),
            "area": random.uniform(1, 90, rows).round(1),
            "rain": random.integers(300, 900, rows).astype(float),
            "y": random.uniform(1, 50, rows).round(2),
        }
    )


def block(content, reading, expected=("y",)):
    if isinstance(content, Path):
        return read_whole(content, reading, expected, "table")
    if not isinstance(content, str | bytes):
        return block_of_frame(content)
    with TemporaryDirectory() as folder:
        path = Path(folder, "table")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return block(path, reading, expected)


def read(content, target="y", **options):
    data = Data(source="table", target=target, **options)
    return type_table(block(content, data, [target]), data)


def column(*cells, **options):
    """A CSV file whose column `x` holds these cells."""
    frame = pd.DataFrame({"x": cells, "y": np.sqrt(np.arange(len(cells)) + 2)})
    return read(frame.to_csv(index=False), **options)


def later(content, spelling, kind):
    """The column `x` of other rows, by what a model remembers."""
    return Columns(block(content, Reading(), ["x"]), Reading(), spelling).frame({"x": kind})["x"]


def saved(frame, method, **options):
    getattr(frame, method)(stream := io.BytesIO(), **options)
    return stream.getvalue()


def excel(frame, **options):
    return saved(frame, "to_excel", index=False, **options)


def assert_same(table, frame):
    labels = dict.fromkeys(table.frame.select_dtypes("category"), "str")
    pd.testing.assert_frame_equal(table.frame.astype(labels), frame, check_exact=True)
