"""The project's table: typed columns, a target in every row, and what it was read from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from tabtrial.config.data import WRITTEN, Data
from tabtrial.config.settings import BadSetting
from tabtrial.core.errors import Problem, suggest
from tabtrial.core.store import Array, Record
from tabtrial.data import cells, remarks
from tabtrial.data.block import Block
from tabtrial.data.columns import Columns
from tabtrial.data.conventions import Spelling
from tabtrial.data.letter_case import Collisions, collisions_in, unclear_case
from tabtrial.data.margins import holds_anything, table_rows
from tabtrial.data.names import find, label_key, plain_numeral, positions, require
from tabtrial.data.totals import summing_rows

ROWS = "rows.parquet"


class Schema(Record):
    target: str
    task: str
    kinds: dict[str, str]  # Every column that is kept, the target too.
    file_columns: list[str]  # As the file has them, which names those of a file without a header.
    spelling: Spelling
    label_type: str = "text"  # What `predict` returns labels as: text, integer, float or boolean.

    def truth_of(self, target: pd.Series[Any], classes: Sequence[str]) -> Array:
        return truth_of(target, classes, self.spelling.keeps_case.get(self.target))


class Origin(Record):
    table: Schema
    source: str
    checksum: str
    rows: int
    rows_without_target: int
    test_rows: int  # The last rows, which came from `data.test_source`.
    unclear_case: dict[str, str] = {}  # By column: labels that were merged, and perhaps wrongly.

    def require_clear_case(self, column: str) -> None:
        if column in self.unclear_case:
            raise unclear_case(self.source, column, self.unclear_case[column])


class RawTable:
    """What the step `fetch` saves. The rows are read only when they are asked for."""

    def __init__(self, rows: pd.DataFrame | Path, origin: Origin) -> None:
        self._rows, self.origin = rows, origin

    @cached_property
    def frame(self) -> pd.DataFrame:
        return load_rows(self._rows) if isinstance(self._rows, Path) else self._rows

    def save(self, folder: Path) -> None:
        save_rows(folder, self.frame)
        self.origin.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(folder, Origin.load(folder))


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    schema: Schema
    lines: Array  # Of the first file's rows: their numbers there, or a frame's index.
    rows_without_target: int
    notes: dict[str, str]  # By column: why it is read as a category.
    remarks: Sequence[str] = ()  # Whatever else the user should hear of, in sentences.
    left_out: dict[str, str] = field(default_factory=dict)  # By column: why it cannot be read.
    collisions: dict[str, Collisions] = field(default_factory=dict)  # By column.


def type_table(block: Block, data: Data) -> Table:
    """Type all columns but those of `data.drop`."""
    target = require(data.target, block.names, "data.target")
    dropped = {require(name, block.names, "data.drop") for name in data.drop}
    if target in dropped:
        raise BadSetting("data.drop", f'"{target}" is the target. Remove it from the list.')
    stated = {require(name, block.names, "data.kinds"): kind for name, kind in data.kinds.items()}
    keeps_case = _stated_case(block, data)

    kept = [name for name in block.names if name not in dropped]
    unread = [name for name in kept if name not in (*stated, target)]
    left_out = {name: "binary" for name in unread if cells.is_opaque(block.cells[name])}
    block = table_rows(block, data)

    # Rows without a target go first, so that a word in one of them is not taken for a mistake.
    has_target = _has_target(block, data, target)
    columns = Columns(block.where(has_target), data, target=target)
    task = data.stated_task or _guess_task(columns, target, stated.get(target))
    stated[target] = "number" if task == "regression" else "category"
    kinds, values = {}, {}
    for name in kept:  # One column at a time, while its text is at hand.
        if name not in left_out:
            kinds[name] = stated.get(name) or columns.kind(name)
            if kinds[name] == "boolean" and keeps_case.get(name) and name not in stated:
                kinds[name] = "category"
            values[name] = columns.values(name, kinds[name])
    frame, read = _without_totals(pd.DataFrame(values, copy=False), columns.block, target)
    lines = read.lines[frame[target].notna()]
    labelled = [name for name, kind in kinds.items() if kind == "category"]
    collisions = collisions_in(frame[labelled], keeps_case)
    if target in collisions and collisions[target].carry_meaning is None:
        raise unclear_case(block.file, target, collisions[target].example)
    keeps_case |= {name: True for name, found in collisions.items() if found.carry_meaning}
    spelling = columns.spelling.model_copy(update={"keeps_case": keeps_case})
    frame = _complete(frame, target, spelling)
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
        spelling=spelling,
        label_type=_label_type(block, frame[target]) if task == "classification" else "text",
    )
    said = [*read.remarks, *columns.remarks]
    said += [f"Left out as {why}: the column {name}." for name, why in left_out.items()]
    said += remarks.impossible_positions(frame, kinds, data.coordinates)
    if task == "classification":
        gaps = cells.trimmed(block.cells[target].filter(~has_target))
        said += remarks.classes_taken_for_gaps(gaps, data.missing)
        said += remarks.rare_classes(frame[target])
    without_target = int((~has_target).sum()) + len(read.cells) - len(frame)
    return Table(frame, schema, lines, without_target, columns.notes, said, left_out, collisions)


def append_rows(table: Table, block: Block, data: Data) -> Table:
    """The table, followed by the rows of a second file with the same columns."""
    schema, target = table.schema, table.schema.target
    block = conform(table_rows(block, data), schema, list(schema.kinds))
    labelled = block.where(_has_target(block, data, target, schema.spelling))
    typed = Columns(labelled, data, schema.spelling, target).frame(schema.kinds)
    extra, read = _without_totals(typed, labelled, target)
    categories = {name: "category" for name, kind in schema.kinds.items() if kind in WRITTEN}
    both = pd.concat([table.frame, extra], ignore_index=True).astype(categories)
    frame = _complete(both, target, schema.spelling, len(table.frame))
    totals = len(labelled.cells) - len(read.cells)
    missing = table.rows_without_target + len(block.cells) - totals - int(extra[target].count())
    said = [*table.remarks, *(f"{block.file}: {remark}" for remark in read.remarks)]
    return replace(table, frame=frame, rows_without_target=missing, remarks=said)


def conform(block: Block, schema: Schema, needed: list[str]) -> Block:
    """Give the `needed` columns of another file the names that they have in `schema`."""
    names = block.names
    if not block.has_header:
        without_target = [name for name in schema.file_columns if name != schema.target]
        by_width = {len(known): known for known in (needed, without_target, schema.file_columns)}
        last = replace(block, cells=block.cells.select([len(names) - 1]))
        trailing = 0 if holds_anything(last).any() else len(names) - 1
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
        remedy = suggest(missing[0], spare, "Add it, empty where its value is unknown.")
        raise Problem(f"{block.file}: missing column{'s' * (len(missing) > 1)} {listing}. {remedy}")
    for name, match in found.items():
        if match in block.repeated and f"{name}_2" not in schema.file_columns:
            raise Problem(f'{block.file}: several columns are named "{match}". Keep only one.')
    renamed = {match: name for name, match in found.items()}
    return replace(block, cells=block.cells.rename_columns([renamed.get(n, n) for n in names]))


def save_rows(folder: Path, frame: pd.DataFrame) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # Labels that only other rows hold must leave no trace here.
    labelled = frame.select_dtypes("category")
    frame = frame.assign(**{name: _own_labels(labelled[name]) for name in labelled})
    frame.to_parquet(folder / ROWS, index=False)


def load_rows(folder: Path) -> pd.DataFrame:
    return pd.read_parquet(folder / ROWS)


def _own_labels(column: pd.Series[Any]) -> pd.Series[Any]:
    column = column.cat.remove_unused_categories()
    return column.cat.reorder_categories(column.cat.categories.sort_values())


def _has_target(block: Block, data: Data, target: str, earlier: Spelling | None = None) -> Array:
    return cells.mask(Columns(block, data, earlier, target).text(target).is_valid())


def _without_totals(frame: pd.DataFrame, block: Block, target: str) -> tuple[pd.DataFrame, Block]:
    """`frame` holds the values of `block`, which gets the remark."""
    if not (rows := summing_rows(frame, target)):
        return frame, block
    said = remarks.left_out(
        "a total", block.unit, block.lines[rows[0]], "the sum of others", len(rows)
    )
    others = ~np.isin(np.arange(len(frame)), rows)
    return frame[others], replace(block.where(others), remarks=(*block.remarks, said))


def _stated_case(block: Block, data: Data) -> dict[str, bool]:
    kept = {require(name, block.names, "data.case_sensitive") for name in data.case_sensitive}
    ignored = {require(name, block.names, "data.ignore_case") for name in data.ignore_case}
    if both := kept & ignored:
        message = f'"{min(both)}" is also listed as case-sensitive. Remove it from one list.'
        raise BadSetting("data.ignore_case", message)
    return {name: name in kept for name in sorted(kept | ignored)}


def _complete(
    frame: pd.DataFrame, target: str, spelling: Spelling, leading: int | None = None
) -> pd.DataFrame:
    """Drop the rows without a target, and spell each label as most of the `leading` rows do."""
    frame = frame.dropna(subset=[target], ignore_index=True)
    for name in frame.select_dtypes("category"):
        counts = frame[name][:leading].value_counts()
        labels = counts.index[counts.index.isin(frame[name].unique())].tolist()
        # Only the target's numerals are still as they were written.
        is_plain = name == target and name not in spelling.codes
        plain = map(plain_numeral, labels) if is_plain else labels
        keys = (label_key(label, spelling.keeps_case.get(name)) for label in plain)
        usual: dict[str, str] = {}
        meant = dict(zip(labels, map(usual.setdefault, keys, labels, strict=True), strict=True))
        if len(usual) < len(counts):
            frame[name] = frame[name].map(meant).astype("category")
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


def _label_type(block: Block, target: pd.Series[Any]) -> str:
    """As the classes were stored or, in a text file, as pandas would read them."""
    labels, stored = target.cat.categories, cells.decoded(block.cells[target.name]).type
    if block.is_typed and cells.is_text(stored):
        return "text"
    if pa.types.is_floating(stored):
        return "float"
    if set(labels.str.lower()) <= {"true", "false"} and len(labels) <= 2:
        return "boolean"
    if labels.str.fullmatch(r"0|-?[1-9]\d{0,17}").all():
        return "integer"
    are_numbers = labels.str.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?").all()
    return "float" if are_numbers and labels.astype(float).is_unique else "text"


def truth_of(
    target: pd.Series[Any], classes: Sequence[str], keep_case: bool | None = None
) -> Array:
    """The target as numbers: itself, or its place in `classes` (-1 for an unknown class)."""
    if not classes:
        return target.to_numpy(float)
    codes, labels = pd.factorize(target)
    return np.array(positions(labels, classes, keep_case), float)[codes]
