"""From `data.monotone` to a constraint on each input."""

import itertools
from collections.abc import Iterable
from typing import Self

import numpy as np

from tabtrial.config.data import WRITTEN, Data
from tabtrial.config.settings import BadSetting
from tabtrial.core.store import Array, Record
from tabtrial.data.names import find, require
from tabtrial.features.derive import sources_of
from tabtrial.features.feature_set import Features
from tabtrial.features.plan import FeaturePlan
from tabtrial.split.sets import Folds


class Monotone(Record):
    """What a model must keep to, by the columns of its feature sets."""

    directions: dict[str, int] = {}  # 1 if the prediction never falls as the column rises; or -1.
    derived: list[str] = []  # Those that rest on such a column, in who knows which direction.

    @classmethod
    def of(cls, data: Data, plans: Iterable[FeaturePlan], folds: Folds) -> Self:
        table, directions = folds.table, {}
        if data.monotone and len(folds.classes) > 2:
            raise BadSetting("data.monotone", "it is for numbers or two classes. Remove it.")
        for given, direction in data.monotone.items():
            name = require(given, table.kinds, "data.monotone")
            is_exposure = data.exposure and find(data.exposure, [name])
            if table.kinds[name] in WRITTEN or name == table.target or is_exposure:
                message = f'"{name}" is not a feature of numbers or dates. Remove its entry.'
                raise BadSetting("data.monotone", message)
            directions[name] = 1 if direction == "increasing" else -1
        for plan, name in itertools.product(plans, directions):
            if any(step.name == "missing" for step in plan.chains.get(name, ())):
                message = f'"{name}" is monotone, so list its marker in data.missing instead.'
                raise BadSetting(f"features.{plan.name}", message)
        sources = sources_of(data.derive, table.kinds, table.target)
        derived = [name for name, own in sources.items() if set(own) & set(directions)]
        return cls(directions=directions, derived=derived)

    def on_inputs(self, features: Features, width: int) -> Array:
        """(width,): the sign of each input's effect, or 0 for any. NaN if it must have none."""
        signs: list[float] = []
        for one in features.transformers:
            for _, columns in one.feature_names:
                if not {*self.directions, *self.derived}.intersection(columns):
                    signs.append(0)
                elif one.direction is None or columns[0] in self.derived:
                    signs.append(np.nan)
                else:
                    signs.append(one.direction * self.directions[columns[0]])
        return np.pad(np.array(signs, float), (0, width - len(signs)))
