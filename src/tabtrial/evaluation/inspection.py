"""What a model's columns do: permutation importance (Breiman 2001) and partial dependence
(Friedman 2001). Each validation row is predicted by the fits that never trained on it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.core.store import Array
from tabtrial.core.threads import each, slices
from tabtrial.evaluation.comparisons import clustered_variance
from tabtrial.evaluation.ranking import PartialDependence
from tabtrial.features.derive import with_derived
from tabtrial.features.transformer import FEWEST_ROWS
from tabtrial.models.ensemble import Ensemble
from tabtrial.serving.model import Model
from tabtrial.split.sets import DevSet

_PREDICTIONS = 40_000  # About how many are made in all...
_FEWEST_ROWS = 300  # ...unless that leaves a column with fewer rows than this.
_MOST_REPEATS = 5
_BATCH_CELLS = 2_000_000
_MOST_SHUFFLES = 64  # In one round. Each is a prediction from all the columns.

_COLUMNS = 6
_ROWS = 80
_POINTS = 12
_LABELS = 8


class FoldModel:
    """One fold's share of a model."""

    def __init__(self, model: Model, fold: int) -> None:
        parts = [part for part in model.parts if part.members[0][1].fold == fold]
        self._model, self._ensemble = model, Ensemble(parts, model.task)
        self._share = sum(share for part in parts for share, _ in part.members)

    def predict(self, frame: pd.DataFrame) -> Array:
        total, _ = self._ensemble.predict(with_derived(frame, self._model.derive))
        return self._model.calibrated(total / self._share)


type Groups = Sequence[Sequence[str]]
type Loss = tuple[float, float]  # With its standard error.


def permutation_importance(model: Model, dev: DevSet) -> dict[str, Loss]:
    """Each column's loss in validation score, with its standard error; the largest first.

    Shuffling each of many columns would cost their square. They are then screened by successive
    halving: groups are shuffled whole, and the half that matters more is divided again.
    """
    measure, columns = _measurer(model, dev), model.columns
    while len(columns) > _MOST_SHUFFLES:
        groups = [columns[start::_MOST_SHUFFLES] for start in range(_MOST_SHUFFLES)]
        losses = np.array([loss for loss, _ in measure(groups)])
        ranked = [name for i in np.argsort(-losses, kind="stable") for name in groups[i]]
        columns = ranked[: max(len(ranked) // 2, _MOST_SHUFFLES)]
    found = zip(columns, measure([[name] for name in columns]), strict=True)
    return dict(sorted(found, key=lambda item: -item[1][0]))


def _measurer(model: Model, dev: DevSet) -> Callable[[Groups], list[Loss]]:
    """It shuffles each group of columns in turn, always on the same sample of validation rows."""
    random, task = np.random.default_rng(0), model.task
    rows, folds = dev.rows, dev.folds
    wanted = max(_PREDICTIONS // max(len(model.columns), 1), _FEWEST_ROWS)
    repeats = min(max(wanted // len(folds.validation), 1), _MOST_REPEATS)
    each_fold = -(-wanted // len(folds.folds))
    sampled = [np.tile(random.permutation(f.validation)[:each_fold], repeats) for f in folds.folds]
    orders = [random.permutation(len(chosen)) for chosen in sampled]
    frames = [rows.frame[model.columns].iloc[chosen] for chosen in sampled]
    fits = [FoldModel(model, fold) for fold in range(len(sampled))]
    truth = rows.truth.take(np.concatenate(sampled))
    blocks = folds.splitter.blocks(truth)

    def measure(groups: Groups) -> list[Loss]:
        def shuffled_in(fold: int) -> Array:
            return _shuffled(fits[fold], frames[fold], orders[fold], [[], *groups])

        plain, *shuffled = np.concatenate(each(shuffled_in, range(len(fits))), axis=1)
        score, influence = task.score(truth, plain), task.influence(truth, plain)
        return [
            (
                task.sign * (task.score(truth, predicted) - score),
                clustered_variance(task.influence(truth, predicted) - influence, blocks).variance
                ** 0.5,
            )
            for predicted in shuffled
        ]

    return measure


def _shuffled(fits: FoldModel, frame: pd.DataFrame, order: Array, groups: Groups) -> Array:
    """(groups, rows, outputs): with each group's columns put in `order`."""
    same, predicted = np.arange(len(frame)), []
    for batch in slices(len(groups), max(_BATCH_CELLS // max(frame.size, 1), 1)):
        members = list(map(set, groups[batch]))
        versions = {
            name: values.array.take(np.concatenate([order if name in m else same for m in members]))
            for name, values in frame.items()
        }
        stacked = pd.DataFrame(versions, index=pd.RangeIndex(len(frame) * len(members)))
        predicted.append(fits.predict(stacked))
    return np.concatenate(predicted).reshape(len(groups), len(frame), -1)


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
        return _at_each_point(FoldModel(model, fold), frame, grids)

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
    fits: FoldModel, frame: pd.DataFrame, grids: Mapping[str, pd.Series[Any]]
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
        counts = present.astype("str").value_counts()  # Test rows shape the categories' order.
        return pd.Series(counts.index[counts >= FEWEST_ROWS][:_LABELS], dtype=column.dtype)
    places = np.linspace(0.02, 0.98, _POINTS) * len(present)
    return present.sort_values().iloc[places.astype(int) if len(present) else []].drop_duplicates()
