"""The average of a model's fits."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from tabtrial.core.store import Array, Record
from tabtrial.core.threads import each, slices
from tabtrial.features.encoding import Encoding, Features
from tabtrial.features.scalers import Scalers, kind_of
from tabtrial.features.view import View
from tabtrial.models.members import Bounds, Member, widened
from tabtrial.models.outputs import probabilities
from tabtrial.models.task import Task

_BLOCK_VALUES = 4_000_000  # Of all parts' inputs, and all fits' outputs.
_BLOCK_ROWS = 256, 4096


class Part(Record):
    """The fits that share one fitted feature set, each with its share of the prediction."""

    features: Features
    members: list[tuple[float, Member]]


class Average:
    """Parts, made ready to predict. Fits of one shape are run together, whatever their fold."""

    def __init__(self, parts: Sequence[Part], task: Task) -> None:
        self._task, self._encoding = task, Encoding([part.features for part in parts])
        alike, values = defaultdict[Hashable, list[tuple[int, float, Member]]](list), 0
        for number, part in enumerate(parts):
            values += part.members[0][1].predictor.width + len(part.members) * task.outputs
            for share, member in part.members:
                shape = member.predictor.kind, member.predictor.shape, member.span is None
                alike[shape, kind_of(member.target)].append((number, share, member))
        self._groups = [_Alike(members, task) for members in alike.values()]
        self._block_rows = int(np.clip(_BLOCK_VALUES // values, *_BLOCK_ROWS))

    def __call__(self, frame: pd.DataFrame) -> tuple[Array, Array]:
        """(rows, outputs), and for which rows some fit had to be held at its bound."""
        total, bounded = np.zeros((len(frame), self._task.outputs)), np.zeros(len(frame), bool)

        def add(rows: slice) -> None:
            inputs = self._encoding.apply(View(frame.iloc[rows] if len(blocks) > 1 else frame))
            for group in self._groups:
                predicted = group.unbounded(inputs)
                bounded[rows] |= group.bounds.are_wild(predicted).any(axis=0)
                total[rows] += np.einsum("m,mro->ro", group.shares, group.bounds.hold(predicted))

        each(add, blocks := slices(len(frame), self._block_rows))
        return total, bounded


class _Alike:
    def __init__(self, given: list[tuple[int, float, Member]], task: Task) -> None:
        self._parts, shares, members = zip(*given, strict=True)
        predictors = [member.predictor for member in members]
        self._outputs, self._width = predictors[0].together(predictors), predictors[0].width
        self._targets = None if task.classes else Scalers([member.target for member in members])
        self.shares, self.bounds = np.array(shares), Bounds(members)

    def unbounded(self, inputs: list[Array]) -> Array:
        """(fits, rows, outputs)"""
        with np.errstate(all="ignore"):  # Wild inputs or weights overflow, and the result shows it.
            found = self._outputs([widened(inputs[part], self._width) for part in self._parts])
            if self._targets is None:
                return probabilities(np, found.astype(float))
            return self._targets.undo(found[..., 0].astype(float))[..., None]
