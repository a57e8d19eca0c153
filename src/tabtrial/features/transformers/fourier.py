"""Random Fourier features of a position (Rahimi and Recht 2007)."""

import itertools
from collections.abc import Mapping
from typing import Literal, Self

import numpy as np
import pandas as pd

from tabtrial.core.store import Array
from tabtrial.features.located import LocatedRows
from tabtrial.features.transformer import FeatureName, TrainingRows, Transformer
from tabtrial.features.view import View

_WAVES = 8


class FourierFeatures(Transformer):
    """Plane waves in random directions, from region-sized to street-sized."""

    kind: Literal["waves"] = "waves"
    order = 70
    coordinates: list[str]
    frequencies: Array  # (waves, 3), in radians per km.

    @classmethod
    def fit(cls, training: TrainingRows) -> list[Self]:
        if not (coordinates := training.plan.coordinates):
            return []
        if not (sources := LocatedRows(coordinates, training)).suffice(sources.everything):
            return []
        extent = np.linalg.norm(sources.points[sources.single(sources.everything)].std(axis=0)) or 1
        directions = np.random.default_rng(0).normal(size=(_WAVES, 3))
        scales = np.geomspace(1, 64, _WAVES)[:, None] / extent
        return [cls(coordinates=coordinates, frequencies=directions * scales)]

    def transform(self, view: View) -> Array:
        phases = np.einsum("wa,ra->wr", self.frequencies, view.positions(self.coordinates))
        phases = (phases % (2 * np.pi)).astype(np.float32)
        return np.where(np.isnan(phases[:1]), 0, np.concatenate([np.sin(phases), np.cos(phases)]))

    @property
    def feature_names(self) -> list[FeatureName]:
        waves = itertools.product(["sin", "cos"], range(1, len(self.frequencies) + 1))
        return [FeatureName(f"position {wave} {i}", tuple(self.coordinates)) for wave, i in waves]

    @classmethod
    def estimated_inputs(cls, frame: pd.DataFrame, kinds: Mapping[str, str], located: bool) -> int:
        return 2 * _WAVES * located


TRANSFORMERS = [FourierFeatures]
