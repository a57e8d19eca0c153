"""Permutation importance: how much worse a model scores when one column is shuffled."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from tabtrial.core.store import Array
from tabtrial.core.threads import each, slices
from tabtrial.evaluation.comparisons import clustered_variance
from tabtrial.evaluation.held_out import OwnFits
from tabtrial.serving.model import Model
from tabtrial.split.split import DevSet

_PREDICTIONS = 40_000  # About how many are made in all...
_FEWEST_ROWS = 300  # ...unless that leaves a column with fewer rows than this.
_MOST_REPEATS = 5
_BATCH_CELLS = 2_000_000
_MOST_SHUFFLES = 64  # In one round. Each is a prediction from all the columns.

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
    fits = [OwnFits(model, fold) for fold in range(len(sampled))]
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


def _shuffled(fits: OwnFits, frame: pd.DataFrame, order: Array, groups: Groups) -> Array:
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
