"""What the readers of every kind of column share: its text, the spelling, and refusals."""

import re
import shlex
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from tabtrial.config.data import Reading
from tabtrial.core.errors import Problem
from tabtrial.core.store import Array
from tabtrial.data import cells, diagnosis, format_1, labels
from tabtrial.data.block import Block
from tabtrial.data.conventions import Conventions, Spelling
from tabtrial.data.workbooks import UNSAVED


class ColumnText:
    """A block's cells, what the training table has shown of their spelling, and remarks on them."""

    def __init__(
        self,
        block: Block,
        reading: Reading,
        earlier: Spelling | None,
        target: str | None,
        conventions: Conventions | None,
    ) -> None:
        self.block, self.reading, self.target = block, reading, target
        self.remarks: dict[str, None] = {}  # In order, and each once.
        self.is_learning = earlier is None
        self.known = earlier or Spelling(format=2)  # It is changed only while learning.
        self.own_markers = sorted({*self.known.missing, *map(str.strip, reading.missing)})
        self.conventions = conventions or Conventions()
        self._latest: tuple[str | None, pa.Array] = (None, None)

    @property
    def spelling(self) -> Spelling:
        """What the training table's columns have shown so far."""
        marks, orders, stated = self.conventions.decimal, self.conventions.day_first, self.reading
        shown = {
            "separator": self.block.separator,
            "decimal": stated.decimal or marks.of_table,
            "decimals": marks.by_column,
            "day_first": orders.of_table if stated.day_first is None else stated.day_first,
            "orders": orders.by_column,
            "missing": self.own_markers,
        }
        return self.known.model_copy(update=shown)

    def text(self, name: str) -> pa.Array:
        """Trimmed text, null where the cell says that it is missing."""
        if self._latest[0] != name:
            text = cells.trimmed(self.block.cells[name])
            if self.known.format == 1:
                text = format_1.as_learned(text, self.block.cells[name].type)
            if self.is_learning and (kept := self._not_missing(name, text)):
                self.known.not_missing[name] = kept
            kept = [*self.known.not_missing.get(name, ()), *self.reading.not_missing]
            markers = cells.MISSING.difference(kept).union(self.own_markers, [""])
            self._latest = name, cells.without(text, markers)
            if self.block.is_page and self.block.unit == "row":
                fault = "has no stored value. Open the file in a spreadsheet, and save it."
                self.refuse(name, cells.mask(pc.equal(text, UNSAVED)), fault)
        return self._latest[1]

    def _not_missing(self, name: str, text: pa.Array) -> list[str]:
        # In a feature, the missing label is as good a label as any other.
        is_class = name == self.target and labels.na_is_a_label(text, cells.MISSING)
        stated = [label for label in self.reading.not_missing if pc.index(text, label).as_py() >= 0]
        if is_class and "NA" not in (*stated, *self.own_markers):
            self.say('The target "NA" is a class. If it is a gap, use --missing NA.')
            return [*stated, "NA"]
        return stated

    def in_text_columns[T](self, prove: Callable[[str], T]) -> list[tuple[str, T]]:
        fields = self.block.cells.schema
        names = (f.name for f in fields if cells.is_text(f.type) or f.type == cells.MIXED)
        return [(name, prove(name)) for name in names]

    def refuse_strays(self, name: str, kind: str, strays: Array) -> None:
        if not strays.any():
            return
        diagnosis.require_rows_in_place(self.block, name, strays)
        text = self.text(name)
        others = len(text) - text.null_count - int(strays.sum())
        unit = f" in {self.known.units[name]}" if name in self.known.units else ""
        remedy = diagnosis.remedy(self.block, name, text, strays)
        if kind == "date" and re.search(
            r":\d\d.* (?![AP]M)[A-Z]{2,5}\b", str(text.filter(strays)[0])
        ):
            remedy = "Write its zone as an offset, such as +05:30"
        if self.is_learning and name != self.target:
            remedy += f"; for labels, --kind {shlex.quote(f'{name}=category')} (data.kinds)"
        count = f", and {others:,} other values are" if others else ""
        self.refuse(name, strays, f"is not a {kind}{unit}{count}. {remedy}.")

    def say(self, remark: str) -> None:
        self.remarks[remark] = None

    def refuse(self, name: str, wrong: Array, fault: str) -> None:
        if wrong.any():
            raise self.problem(name, int(wrong.argmax()), fault)

    def problem(self, name: str, row: int, fault: str) -> Problem:
        said = f'{self.block.place(row, name)}: "{str(self.text(name)[row])[:60]}" {fault}'
        return Problem(said.replace("\n", " "))
