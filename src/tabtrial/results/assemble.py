"""Put trained variants together as a model that takes raw rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tabtrial.data.table import Schema
from tabtrial.features.derive import sources_of
from tabtrial.features.feature_set import Features
from tabtrial.model.model import Model, Part
from tabtrial.scoring.calibration import fit_residuals
from tabtrial.scoring.metrics import Task
from tabtrial.store import Array
from tabtrial.training.trained import Fitted, Trained


@dataclass(frozen=True)
class Candidate:
    variant: Trained
    fitted: Fitted
    features: list[Features]  # For each fold.


Mix = Sequence[tuple[float, Candidate]]  # Shares that sum to 1.


def mixed_predictions(mix: Mix) -> Array:
    return np.asarray(sum(share * c.fitted.predicted.astype(float) for share, c in mix))


def assemble(
    name: str, mix: Mix, task: Task, table: Schema, derive: Mapping[str, str], truth: Array
) -> Model:
    parts: dict[tuple[str, str | None, int], Part] = {}
    for share, candidate in mix:
        members, variant = candidate.fitted.members, candidate.variant
        for member in members:
            key = (variant.features, variant.settings.get("without"), member.fold)
            part = parts.setdefault(key, Part(features=candidate.features[member.fold], members=[]))
            part.members.append((share / len(members), member))

    sources = sources_of(derive, table.kinds, table.target)
    used = {column for part in parts.values() for column in part.features.columns}
    needed = {source for column in used for source in sources.get(column, [column])}
    predicted = mixed_predictions(mix)
    return Model(
        name=name,
        task=task,
        table=table,
        columns=[column for column in table.kinds if column in needed],
        derive={name: text for name, text in derive.items() if needed.issuperset(sources[name])},
        parts=list(parts.values()),
        residuals=None if task.classes else fit_residuals(truth, predicted[:, 0]),
    )
