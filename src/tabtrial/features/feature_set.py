"""A fitted feature set is a list of transformers. Training, testing and serving apply it here."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import groupby
from operator import or_
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from tabtrial.core.store import Array, Record
from tabtrial.features.transformer import FeatureName, TrainingRows, Transformer
from tabtrial.features.transformers import all_transformers
from tabtrial.features.transformers.numeric import NumericFeature
from tabtrial.features.view import View

if TYPE_CHECKING:
    AnyTransformer = Transformer
else:
    AnyTransformer = Annotated[reduce(or_, all_transformers()), Field(discriminator="kind")]

CrossFitted = dict[str, Array]  # By kind of transformer: the training rows' inputs.


class Features(Record):
    """A feature set as fitted on one fold."""

    columns: list[str]
    transformers: Annotated[list[AnyTransformer], Field(alias="encoders")]

    @classmethod
    def fit_transform(cls, training: TrainingRows) -> tuple[Features, CrossFitted]:
        transformers, cross_fitted = [], {}
        for kind in all_transformers():
            fitted, inputs = training.fitted(kind)
            transformers += fitted
            if inputs is not None:
                cross_fitted[fitted[0].kind] = inputs
        return cls(columns=list(training.plan.kinds), transformers=transformers), cross_fitted

    @property
    def feature_names(self) -> list[FeatureName]:
        return [name for one in self.transformers for name in one.feature_names]

    @property
    def numbers(self) -> list[NumericFeature]:
        return [one for one in self.transformers if isinstance(one, NumericFeature)]


class FeatureUnion:
    """Some fitted feature sets, made ready to be applied. Each kind of transformer runs once."""

    def __init__(self, sets: Sequence[Features]) -> None:
        runs = defaultdict[str, list[list[Transformer]]](list)
        self._pieces: list[list[tuple[str, int]]] = []  # For each set: which run of which kind.
        for features in sets:
            self._pieces.append([])
            for kind, run in groupby(features.transformers, lambda one: one.kind):
                self._pieces[-1].append((kind, len(runs[kind])))
                runs[kind].append(list(run))
        self._kinds = {kind: type(own[0][0]).together(own) for kind, own in runs.items()}

    def transform(self, frame: pd.DataFrame, cross_fitted: Mapping[str, Array] = {}) -> list[Array]:
        """(inputs, rows) float32, for each set. `cross_fitted` is for one set's training rows."""
        view, nothing = View(frame), np.empty((0, len(frame)))
        inputs = {
            kind: [cross_fitted[kind]] if kind in cross_fitted else transform(view)
            for kind, transform in self._kinds.items()
        }
        return [
            np.concatenate([nothing, *(inputs[kind][run] for kind, run in own)], dtype=np.float32)
            for own in self._pieces
        ]


def estimated_inputs(frame: pd.DataFrame, kinds: Mapping[str, str], located: bool) -> int:
    """About how many the columns in `kinds` will give, to size a job before it starts."""
    return sum(kind.estimated_inputs(frame, kinds, located) for kind in all_transformers())
