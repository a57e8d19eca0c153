"""The encoders of numbers, applied many at a time."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from tabtrial.core.store import Array
from tabtrial.core.threads import slices
from tabtrial.features.encoders import MissingIndicator, NumericFeature, ratio
from tabtrial.features.scalers import Scalers, kind_of
from tabtrial.features.view import View

_LARGEST = 1e30  # Well inside float32.
_CACHED_VALUES = 32_768


class Numbers:
    def __init__(self, encoders: Sequence[NumericFeature | MissingIndicator]) -> None:
        numbers = [one.number if isinstance(one, MissingIndicator) else one for one in encoders]
        named = (name for one in numbers for name in (one.column, one.per) if name is not None)
        self._columns, self._count = tuple(dict.fromkeys(named)), len(encoders)
        alike = defaultdict[Hashable, list[int]](list)
        for i, (encoder, number) in enumerate(zip(encoders, numbers, strict=True)):
            alike[encoder.kind, number.per is None, kind_of(number.scaler)].append(i)
        self._groups = [
            (np.array(own), _Alike([numbers[i] for i in own], self._columns, encoders[own[0]].kind))
            for own in alike.values()
        ]

    def encode(self, view: View) -> Array:
        """(encoders, rows), float32."""
        values, inputs = view.numbers(self._columns), np.empty((self._count, len(view)), np.float32)
        for places, group in self._groups:
            for rows in slices(len(view), max(_CACHED_VALUES // len(places), 16)):
                inputs[places, rows] = group.encode(values[:, rows])
        return inputs


class _Alike:
    def __init__(self, numbers: list[NumericFeature], columns: tuple[str, ...], kind: str) -> None:
        places = {name: place for place, name in enumerate(columns)}
        self._own = np.array([places[number.column] for number in numbers])
        self._per = np.array([places[number.per] for number in numbers if number.per is not None])
        self._scalers, self._kind = Scalers([number.scaler for number in numbers]), kind
        self._fills = np.array([[number.fill] for number in numbers])

    def encode(self, columns: Array) -> Array:
        values = columns[self._own]
        values = self._scalers.apply(
            ratio(values, columns[self._per]) if len(self._per) else values
        )
        if self._kind == "gap":
            return np.isnan(values)
        return np.clip(np.where(np.isnan(values), self._fills, values), -_LARGEST, _LARGEST)
