"""Effect curves: the mean prediction as one column is set to each of some values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.core.store import Array
from tabtrial.core.threads import each
from tabtrial.evaluation.held_out import OwnFits
from tabtrial.evaluation.ranking import PartialDependence
from tabtrial.features.encoders import FEWEST_ROWS
from tabtrial.serving.model import Model
from tabtrial.split.split import DevSet

_COLUMNS = 6
_ROWS = 80
_POINTS = 12
_LABELS = 8


def partial_dependence(
    model: Model, dev: DevSet, importance: Mapping[str, tuple[float, float]]
) -> list[PartialDependence]:
    """For the columns that matter most. Half a position means little, and texts have no order."""
    chosen = [
        name
        for name, (loss, error) in importance.items()
        if loss > 2 * error and name not in model.roles.position and model.kinds[name] != "text"
    ]
    grids = {name: _grid(dev.rows.frame[name]) for name in chosen[:_COLUMNS]}
    grids = {name: grid for name, grid in grids.items() if len(grid) > 1}
    if not grids:
        return []
    random, folds = np.random.default_rng(0), dev.folds.folds
    samples = [random.permutation(fold.validation)[: -(-_ROWS // len(folds))] for fold in folds]

    def predict(fold: int) -> Array:
        frame = dev.rows.frame[model.columns].iloc[samples[fold]]
        return _at_each_point(OwnFits(model, fold), frame, grids)

    predicted = np.concatenate(each(predict, range(len(folds))), axis=1)
    means = map(dev.rows.truth.take(np.concatenate(samples)).mean, predicted)

    found = []
    for name, grid in grids.items():
        curves = np.array([next(means) for _ in grid])
        # With many classes, the one that this column moves most.
        output = model.task.positive if model.task.outputs == 2 else np.ptp(curves, axis=0).argmax()
        values = grid.to_numpy(str if grid.dtype == "category" else None)
        found.append(
            PartialDependence(
                column=name, values=values, means=curves[:, output], output=int(output)
            )
        )
    return found


def _at_each_point(
    fits: OwnFits, frame: pd.DataFrame, grids: Mapping[str, pd.Series[Any]]
) -> Array:
    """(points of all grids, rows, outputs)"""
    points = sum(map(len, grids.values()))
    versions, start = frame.take(np.tile(np.arange(len(frame)), points)), 0
    for name, grid in grids.items():
        cells, size = versions[name].array.copy(), len(grid) * len(frame)
        cells[start : start + size] = grid.array.repeat(len(frame))
        versions[name], start = cells, start + size
    return fits.predict(versions.reset_index(drop=True)).reshape(points, len(frame), -1)


def _grid(column: pd.Series[Any]) -> pd.Series[Any]:
    present = column.dropna()
    if column.dtype == "category":
        counts = present.value_counts()
        return pd.Series(counts.index[counts >= FEWEST_ROWS][:_LABELS], dtype=column.dtype)
    places = np.linspace(0.02, 0.98, _POINTS) * len(present)
    return present.sort_values().iloc[places.astype(int) if len(present) else []].drop_duplicates()
