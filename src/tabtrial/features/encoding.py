"""A fitted feature set, and applying it to any rows."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from tabtrial.core.store import Array, Record
from tabtrial.features.encoders import (
    CyclicalFeatures,
    MissingIndicator,
    NumericFeature,
    OneHotEncoder,
    TargetEncoder,
)
from tabtrial.features.geography import FourierFeatures, NeighbourFeatures
from tabtrial.features.numbers import Numbers
from tabtrial.features.view import View
from tabtrial.features.words import TextFeatures

_Other = (
    CyclicalFeatures
    | OneHotEncoder
    | TargetEncoder
    | NeighbourFeatures
    | FourierFeatures
    | TextFeatures
)
Encoder = NumericFeature | MissingIndicator | _Other


class Features(Record):
    """A feature set as fitted on one fold."""

    columns: list[str]
    encoders: list[Annotated[Encoder, Field(discriminator="kind")]]  # The numbers come first.

    @property
    def numbers(self) -> list[NumericFeature]:
        return [encoder for encoder in self.encoders if isinstance(encoder, NumericFeature)]

    def transform(self, frame: pd.DataFrame) -> Array:
        """(inputs, rows), float32."""
        return Encoding([self]).apply(View(frame))[0]


class Encoding:
    """Fitted feature sets, made ready to be applied together."""

    def __init__(self, sets: Sequence[Features]) -> None:
        numbers: list[NumericFeature | MissingIndicator] = []
        # For each set: runs of `numbers`, and between them the other encoders with their places.
        self._pieces: list[list[slice | tuple[int, _Other]]] = []
        for features in sets:
            pieces: list[slice | tuple[int, _Other]] = []
            self._pieces.append(pieces)
            for place, encoder in enumerate(features.encoders):
                if not isinstance(encoder, NumericFeature | MissingIndicator):
                    pieces.append((place, encoder))
                    continue
                run = pieces.pop() if pieces and isinstance(pieces[-1], slice) else None
                first = run.start if isinstance(run, slice) else len(numbers)
                numbers.append(encoder)
                pieces.append(slice(first, len(numbers)))
        self._numbers = Numbers(numbers)

    def apply(self, view: View, own: Mapping[int, Array] | None = None) -> list[Array]:
        """(inputs, rows) for each set. `own` stands in for the encoders at those places."""
        numbers, nothing = self._numbers.encode(view), np.empty((0, len(view)))

        def inputs(piece: slice | tuple[int, _Other]) -> Array:
            if isinstance(piece, slice):
                return numbers[piece]
            place, encoder = piece
            return own[place] if own and place in own else encoder.encode(view)

        return [
            np.concatenate([nothing, *map(inputs, pieces)], dtype=np.float32)
            for pieces in self._pieces
        ]
