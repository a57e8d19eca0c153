"""The project's table: typed columns, a target in every row, and what it was read from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabtrial import store
from tabtrial.data.block import Block
from tabtrial.data.columns import Columns, Spelling, as_text
from tabtrial.data.names import find, label_key, require
from tabtrial.data.settings import Data
from tabtrial.errors import Problem, suggest
from tabtrial.settings import BadSetting
from tabtrial.store import Array, Record

ROWS = "rows.parquet"


class Schema(Record):
    target: str
    task: str
    kinds: dict[str, str]  # Every column that is kept, the target too.
    file_columns: list[str]  # As the file has them, which names those of a file without a header.
    spelling: Spelling
    label_type: str = "text"  # What `predict` returns labels as: text, integer, float or boolean.


class Origin(Record):
    table: Schema
    source: str
    checksum: str
    rows: int
    rows_without_target: int
    test_rows: int  # The last rows, which came from `data.test_source`.


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    schema: Schema
    rows_without_target: int
    notes: dict[str, str]  # By column: why it is read as a category.
    remarks: Sequence[str] = ()  # Whatever else the user should hear of, in sentences.


def type_table(block: Block, data: Data) -> Table:
    """Type all columns but those of `data.drop`."""
    target = require(data.target, block.names, "data.target")
    dropped = {require(name, block.names, "data.drop") for name in data.drop}
    if target in dropped:
        raise BadSetting("data.drop", f'"{target}" is the target. Remove it from the list.')
    stated = {require(name, block.names, "data.kinds"): kind for name, kind in data.kinds.items()}

    columns = Columns(_with_target(block, target), data)
    task = data.task or _guess_task(columns, target, stated.get(target))
    stated[target] = "number" if task == "regression" else "category"
    kept = [name for name in block.names if name not in dropped]
    kinds = {name: stated.get(name) or columns.kind(name) for name in kept}
    frame = _complete(columns.frame(kinds), target)
    if frame[target].nunique() < 2:
        raise Problem(
            f'{block.file}: the target "{target}" has fewer than two different values, '
            "so there is nothing to learn. Choose another target."
        )
    schema = Schema(
        target=target,
        task=task,
        kinds=kinds,
        file_columns=block.names,
        spelling=columns.spelling,
        label_type=_label_type(block, frame[target]) if task == "classification" else "text",
    )
    return Table(frame, schema, len(block.cells) - len(frame), columns.notes)


def append_rows(table: Table, block: Block, data: Data) -> Table:
    """The table, followed by the rows of a second file with the same columns."""
    schema = table.schema
    columns = Columns(
        _with_target(conform(block, schema, list(schema.kinds)), schema.target),
        data,
        schema.spelling,
    )
    extra = _complete(columns.frame(schema.kinds), schema.target)
    frame = pd.concat([table.frame, extra], ignore_index=True)
    categories = {name: "category" for name, kind in schema.kinds.items() if kind == "category"}
    missing = table.rows_without_target + len(block.cells) - len(extra)
    return replace(table, frame=frame.astype(categories), rows_without_target=missing)


def conform(block: Block, schema: Schema, needed: list[str]) -> Block:
    """Give the `needed` columns of another file the names that they have in `schema`."""
    names = block.names
    if not block.has_header:
        without_target = [name for name in schema.file_columns if name != schema.target]
        by_width = {len(known): known for known in (needed, without_target, schema.file_columns)}
        trailing = len(names) - 1 if not as_text(block.cells[-1]).is_valid().true_count else 0
        if (known := by_width.get(len(names)) or by_width.get(trailing)) is None:
            raise Problem(
                f"{block.file}: it has {len(names)} columns and no header, and the training table "
                f"has {len(schema.file_columns)}. Add a header that names the columns."
            )
        names = [*known, ""][: len(names)]
    found = {name: find(name, names) for name in needed}
    if missing := [name for name, match in found.items() if match is None]:
        listing = ", ".join(f'"{name}"' for name in missing[:10])
        spare = [name for name in names if name not in (*schema.file_columns, *found.values())]
        hint = suggest(missing[0], spare) if spare else ""
        remedy = hint if hint.startswith("Did") else "Add it, empty where its value is unknown."
        raise Problem(f"{block.file}: missing column{'s' * (len(missing) > 1)} {listing}. {remedy}")
    renamed = {match: name for name, match in found.items()}
    return replace(block, cells=block.cells.rename_columns([renamed.get(n, n) for n in names]))


def save_table(folder: Path, frame: pd.DataFrame, record: Record | None = None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # Labels that only other rows hold must leave no trace here.
    labelled = frame.select_dtypes("category")
    frame = frame.assign(**{name: _own_labels(labelled[name]) for name in labelled})
    frame.to_parquet(folder / ROWS, index=False)
    if record:
        store.save(folder, record)


def load_rows(folder: Path) -> pd.DataFrame:
    return pd.read_parquet(folder / ROWS)


def _own_labels(column: "pd.Series[Any]") -> "pd.Series[Any]":
    column = column.cat.remove_unused_categories()
    return column.cat.reorder_categories(column.cat.categories.sort_values())


def _with_target(block: Block, target: str) -> Block:
    """Before any typing, so that a note under the table is not taken for a stray word."""
    cells = block.cells[target]
    return block.where(np.asarray(as_text(cells).is_valid()))


def _complete(frame: pd.DataFrame, target: str) -> pd.DataFrame:
    """Drop the rows without a target, and give each label its most common spelling."""
    frame = frame.dropna(subset=[target], ignore_index=True)
    for name in frame.select_dtypes("category"):
        usual: dict[str, str] = {}
        labels = frame[name].value_counts().index
        spelling = {label: usual.setdefault(label_key(label), label) for label in labels}
        if len(usual) < len(spelling):
            frame[name] = frame[name].map(spelling).astype("category")
    return frame


def _guess_task(columns: Columns, target: str, stated: str | None) -> str:
    kind = stated or columns.kind(target)
    if kind == "date":
        raise Problem(f'The target "{target}" holds dates. Choose a column of numbers or labels.')
    if kind != "number":
        return "classification"
    return (
        "classification" if pd.Series(columns.values(target, kind)).nunique() == 2 else "regression"
    )


def _label_type(block: Block, target: "pd.Series[Any]") -> str:
    labels = target.cat.categories
    if str(block.cells[target.name].type) == "bool" or set(labels) <= {"True", "False"}:
        return "boolean"
    if labels.str.fullmatch(r"0|-?[1-9]\d{0,17}").all():
        return "integer"
    return (
        "float" if labels.str.fullmatch(r"-?(0|[1-9]\d{0,14})(\.(0|\d*[1-9]))?").all() else "text"
    )


def truth_of(target: "pd.Series[Any]", classes: Sequence[str]) -> Array:
    """The target as numbers: itself, or its place in `classes` (-1 for an unknown class)."""
    if not classes:
        return target.to_numpy(float)
    position = {label_key(label): i for i, label in enumerate(classes)}
    codes, labels = pd.factorize(target)
    return np.array([position.get(label_key(label), -1) for label in labels], float)[codes]
