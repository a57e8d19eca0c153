"""Some rows, as transformers read them. What several of them need is worked out once."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.core.store import Array
from tabtrial.data.names import label_key
from tabtrial.features.derive import numbers

_MANY_COLUMNS = 8
_EARTH_KM = 6371.0


class View:
    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame, self._known = frame, dict[Hashable, Any]()

    def __len__(self) -> int:
        return len(self.frame)

    def once[T](self, key: Hashable, work: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = work()
        return self._known[key]

    def numbers(self, columns: tuple[str, ...]) -> Array:
        """(columns, rows), as float64. A date counts in days."""
        return self.once(columns, lambda: self._numbers(columns))

    def labels(self, column: str, keep_case: bool | None) -> tuple[Array, Array]:
        return self.once(column, lambda: label_keys(self.frame[column], keep_case))

    def positions(self, coordinates: list[str]) -> Array:
        return self.once((positions, *coordinates), lambda: positions(self.frame, coordinates))

    def _numbers(self, columns: tuple[str, ...]) -> Array:
        if len(columns) < _MANY_COLUMNS:
            found = [numbers(self.frame[name]) for name in columns]
            return np.array(found, float).reshape(len(columns), len(self))
        # Taking a column costs pandas more than a few rows' arithmetic costs us.
        places = np.array([self._places[name] for name in columns])
        are_floats = self._are_floats[places]
        values = np.empty((len(columns), len(self)))
        values[are_floats] = self.frame.take(places[are_floats], axis=1).to_numpy().T
        for i in np.flatnonzero(~are_floats).tolist():
            values[i] = numbers(self.frame[columns[i]])
        return values

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.frame.columns.tolist())}

    @cached_property
    def _are_floats(self) -> Array:
        return np.array([dtype.kind == "f" for dtype in self.frame.dtypes.tolist()])


def label_keys(column: pd.Series[Any], keep_case: bool | None = None) -> tuple[Array, Array]:
    """Each row's code, and the key of each code."""
    labels = column.array
    codes, used = pd.factorize(labels.codes)
    names = labels.categories[used[used >= 0]]
    keys = np.full(len(used), "", object)
    keys[used >= 0] = [label_key(name, keep_case) for name in names.tolist()]
    return codes, keys


def are_degrees(frame: pd.DataFrame, coordinates: list[str]) -> Array:
    """Which rows have a position. Anything else, such as -999, stands for a missing one."""
    latitude, longitude = (np.abs(frame[name].to_numpy()) for name in coordinates)
    return np.asarray((latitude <= 90) & (longitude <= 360))


def positions(frame: pd.DataFrame, coordinates: list[str]) -> Array:
    """(rows, 3) points in km, which know no date line and no poles. NaN where missing."""
    latitude, longitude = (np.radians(frame[name].to_numpy()) for name in coordinates)
    latitude = np.where(are_degrees(frame, coordinates), latitude, np.nan)
    ring = np.cos(latitude)
    axes = [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    return _EARTH_KM * np.stack(axes, axis=1)
