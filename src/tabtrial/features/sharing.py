"""One table of means for all the folds of a model.

Each fold's own would give single rows away: a label's sum over four rows in one fold, less its sum
over three of them in another, is the fourth row's target.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from tabtrial.core.store import Array
from tabtrial.features.encoders import TargetEncoder, TrainingRows, fit_label_means
from tabtrial.features.encoding import Encoder, Features
from tabtrial.features.fit_geography import Sources
from tabtrial.features.geography import NeighbourFeatures
from tabtrial.features.words import TextFeatures


class Shared:
    """`everything` holds the rows of all folds, of which a fit trained on about `count`.

    `words` gives a text column's encoders on all those rows, by their cutters.
    """

    def __init__(
        self,
        everything: TrainingRows,
        count: int,
        coordinates: list[str],
        words: Callable[[str], Mapping[str, TextFeatures]],
    ) -> None:
        self._words = words
        self._everything, self._count, self._coordinates = everything, count, coordinates
        self._means: dict[str, TargetEncoder] = {}
        self._done: dict[int, Features] = {}

    def __call__(self, features: Features) -> Features:
        """For new rows only: these inputs have seen the fold's validation rows."""
        if id(features) not in self._done:
            encoders = list(map(self._encoder, features.encoders))
            self._done[id(features)] = Features(columns=features.columns, encoders=encoders)
        return self._done[id(features)]

    def _encoder(self, own: Encoder) -> Encoder:
        if isinstance(own, TextFeatures):
            return self._words(own.column)[own.cutter]
        if isinstance(own, TargetEncoder):
            if own.column not in self._means:
                self._means[own.column] = fit_label_means(own.column, self._everything, self._count)
            return self._means[own.column]
        if isinstance(own, NeighbourFeatures) and own.pooled is not None:
            values = self._pooled(self._sources.values(own.pooled))
            fields: dict[str, Any] = dict(own) | {"points": self._points, "values": values}
            return NeighbourFeatures(**fields)
        return own

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self._coordinates, self._everything)

    @cached_property
    def _points(self) -> Array:
        return self._pooled(self._sources.points)

    def _pooled(self, values: Array) -> Array:
        return self._sources.pooled(np.arange(len(values)), values)[0]
