"""The fitted pipeline: typed columns through feature sets and members, to their weighted mean."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from tabtrial.core.errors import Problem
from tabtrial.core.store import Array, Record
from tabtrial.core.threads import each, slices
from tabtrial.features.feature_set import Features, FeatureUnion
from tabtrial.models.member import Member, Stacked
from tabtrial.models.task import Task

_BLOCK_VALUES = 4_000_000  # Of all parts' inputs, and all fits' outputs.
_BLOCK_ROWS = 256, 4096


class Part(Record):
    """The members that share one fitted feature set, each with its share of the prediction."""

    features: Features
    members: list[tuple[float, Member]]


class Ensemble:
    """Parts, made ready to predict. Members of one shape are run together, whatever their fold."""

    def __init__(self, parts: Sequence[Part], task: Task) -> None:
        self._outputs, self._features = task.outputs, FeatureUnion([p.features for p in parts])
        self._exposure = task.exposure
        alike, values = defaultdict[Hashable, list[tuple[int, float, Member]]](list), 0
        for number, part in enumerate(parts):
            values += part.members[0][1].predictor.width + len(part.members) * task.outputs
            for share, member in part.members:
                alike[member.shape].append((number, share, member))
        self._stacks = [
            (of_parts, np.array(shares), Stacked(members, task))
            for of_parts, shares, members in (zip(*own, strict=True) for own in alike.values())
        ]
        self._block_rows = int(np.clip(_BLOCK_VALUES // values, *_BLOCK_ROWS))

    def predict(self, frame: pd.DataFrame) -> tuple[Array, Array]:
        """(rows, outputs), and for which rows some member had to be held at its bound."""
        total, bounded = np.zeros((len(frame), self._outputs)), np.zeros(len(frame), bool)

        def add(rows: slice) -> None:
            inputs = self._features.transform(frame.iloc[rows] if len(blocks) > 1 else frame)
            for parts, shares, stacked in self._stacks:
                predicted = stacked.predict_unclipped([inputs[part] for part in parts])
                bounded[rows] |= stacked.are_wild(predicted).any(axis=0)
                total[rows] += np.einsum("m,mro->ro", shares, stacked.clip(predicted))

        each(add, blocks := slices(len(frame), self._block_rows))
        if self._exposure:
            total *= _exposures(frame[self._exposure])[:, None]
        return total, bounded


def _exposures(column: pd.Series[float]) -> Array:
    if wrong := np.count_nonzero(~(column.to_numpy() >= 0)):
        raise Problem(
            f'"{column.name}" is the exposure, and is empty or negative in {wrong:,} rows. Give '
            "each row its own, or 1 for the rate."
        )
    return column.to_numpy()
