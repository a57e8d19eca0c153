"""Effect curves: the mean prediction as one column is set to each of some values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.features.encoders import FEWEST_ROWS
from tabtrial.model.model import Model
from tabtrial.results.ranking import Effect
from tabtrial.splitting.split import Known

_COLUMNS = 6
_ROWS = 80
_POINTS = 12
_LABELS = 8


def effects(
    model: Model, known: Known, importance: Mapping[str, tuple[float, float]]
) -> list[Effect]:
    """For the columns that matter most. Half a position means little, and texts have no order."""
    chosen = [
        name
        for name, (loss, error) in importance.items()
        if loss > 2 * error and name not in model.roles.position and model.kinds[name] != "text"
    ]
    sample = np.random.default_rng(0).permutation(known.folds.validation)[:_ROWS]
    rows = known.rows.take(sample)
    grids = {name: _grid(known.rows.frame[name]) for name in chosen[:_COLUMNS]}
    grids = {name: grid for name, grid in grids.items() if len(grid) > 1}
    if not grids:
        return []
    frame = rows.frame[model.columns].reset_index(drop=True)
    versions = [
        frame.assign(**{name: grid.array.take(np.full(len(frame), point))})
        for name, grid in grids.items()
        for point in range(len(grid))
    ]
    predicted = model.predict_typed(pd.concat(versions, ignore_index=True))
    means = iter([rows.mean(version) for version in np.split(predicted, len(versions))])

    found = []
    for name, grid in grids.items():
        curves = np.array([next(means) for _ in grid])
        # With many classes, the one that this column moves most.
        output = model.task.positive if model.task.outputs == 2 else np.ptp(curves, axis=0).argmax()
        values = grid.to_numpy(str if grid.dtype == "category" else None)
        found.append(
            Effect(column=name, values=values, means=curves[:, output], output=int(output))
        )
    return found


def _grid(column: "pd.Series[Any]") -> "pd.Series[Any]":
    present = column.dropna()
    if column.dtype == "category":
        counts = present.value_counts()
        return pd.Series(counts.index[counts >= FEWEST_ROWS][:_LABELS], dtype=column.dtype)
    places = np.linspace(0.02, 0.98, _POINTS) * len(present)
    return present.sort_values().iloc[places.astype(int) if len(present) else []].drop_duplicates()
