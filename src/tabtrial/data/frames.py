"""A caller's frame, typed as the training table was. Plain numbers go the short way."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.config.data import Reading
from tabtrial.core.store import Array
from tabtrial.data.block import block_of_frame
from tabtrial.data.columns import Columns
from tabtrial.data.table import Schema, conform

_READING = Reading()


class FrameReader:
    """The reader takes a tenth of a millisecond for each column, whatever it holds."""

    def __init__(self, schema: Schema, kinds: dict[str, str]) -> None:
        self._schema, self._kinds, spelling = schema, kinds, schema.spelling
        checked = {name for name, largest in spelling.shares.items() if largest < np.inf}
        has_no_rule = spelling.format > 1 and not spelling.missing
        numbers = {name for name, kind in kinds.items() if kind == "number" and has_no_rule}
        # Their stored numbers mean just what they say.
        self._plain = numbers - checked - set(spelling.sentinels)

    def __call__(self, given: Any) -> pd.DataFrame:
        """Its columns come in any order."""
        names, values, rest = self._plain_numbers(given)
        kinds = {name: self._kinds[name] for name in self._kinds if name not in names}
        # Beside `amount`, the rest's `amount ` is a second column of that name.
        if not names or any(" ".join(str(name).split()) in names for name in rest):
            return self._typed(given, self._kinds)
        values = np.where(np.isinf(values), np.nan, values)
        frame = pd.DataFrame(values, columns=pd.Index(list(names), object), copy=False)
        return pd.concat([frame, self._typed(rest, kinds)], axis=1) if kinds else frame

    def _typed(self, given: Any, kinds: dict[str, str]) -> pd.DataFrame:
        block = conform(block_of_frame(given), self._schema, list(kinds))
        return Columns(block, _READING, self._schema.spelling).frame(kinds)

    def _plain_numbers(self, given: Any) -> tuple[dict[str, Any], Array, Any]:
        """Their names, their values as (rows, columns), and the rest of the table."""
        if isinstance(given, pd.DataFrame) and given.columns.is_unique:
            columns = zip(given.columns.tolist(), given.dtypes.tolist(), strict=True)
            places = {
                name: place
                for place, (name, dtype) in enumerate(columns)
                if name in self._plain and isinstance(dtype, np.dtype) and dtype.kind in "fiu"
            }
            others = sorted({*range(given.shape[1])} - {*places.values()})
            values = given.take([*places.values()], axis=1).to_numpy(float)
            return places, values, given.take(others, axis=1)
        if isinstance(given, Mapping):
            cells = {n: v for n, v in given.items() if n in self._plain and _is_plain(v)}
            rest = {name: value for name, value in given.items() if name not in cells}
            if all(map(pd.api.types.is_scalar, rest.values())):  # One row.
                return cells, np.array([[*cells.values()]], float), rest
        return {}, np.empty(0), given


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, float) or (type(value) is int and abs(value) < 1e308)
