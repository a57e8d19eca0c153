"""Permutation importance: how much worse a model scores when one column is shuffled."""

import numpy as np
import pandas as pd

from tabtrial.model.model import Model
from tabtrial.results.held_out import OwnFits
from tabtrial.scoring.compare import rows_noise
from tabtrial.splitting.split import Known
from tabtrial.store import Array
from tabtrial.threads import each, slices

_PREDICTIONS = 40_000  # About how many are made in all...
_FEWEST_ROWS = 300  # ...unless that leaves a column with fewer rows than this.
_MOST_REPEATS = 5
_BATCH_CELLS = 2_000_000


def permutation_importance(model: Model, known: Known) -> dict[str, tuple[float, float]]:
    """Each column's loss in validation score, with its standard error; the largest first."""
    random, task = np.random.default_rng(0), model.task
    rows, folds = known.rows, known.folds
    wanted = max(_PREDICTIONS // max(len(model.columns), 1), _FEWEST_ROWS)
    repeats = min(max(wanted // len(folds.validation), 1), _MOST_REPEATS)
    each_fold = -(-wanted // len(folds.folds))
    sampled = [np.tile(random.permutation(f.validation)[:each_fold], repeats) for f in folds.folds]
    orders = [random.permutation(len(chosen)) for chosen in sampled]

    def shuffled_in(fold: int) -> Array:
        frame = rows.frame[model.columns].iloc[sampled[fold]]
        return _shuffled(OwnFits(model, fold), frame, orders[fold])

    predictions = each(shuffled_in, range(len(sampled)))
    truth = rows.truth.take(np.concatenate(sampled))
    blocks = folds.splitter.blocks(truth)
    plain, *shuffled = np.concatenate(predictions, axis=1)

    found = {}
    for column, predicted in zip(model.columns, shuffled, strict=True):
        loss = task.sign * (task.score(truth, predicted) - task.score(truth, plain))
        pull = task.pulls(truth, predicted) - task.pulls(truth, plain)
        found[column] = (loss, rows_noise(pull, blocks).variance ** 0.5)
    return dict(sorted(found.items(), key=lambda item: -item[1][0]))


def _shuffled(fits: OwnFits, frame: pd.DataFrame, order: Array) -> Array:
    """(1 + columns, rows, outputs): as the rows are, then with each column put in `order`."""
    columns, same, predicted = [None, *frame.columns], np.arange(len(frame)), []
    for batch in slices(len(columns), max(_BATCH_CELLS // max(frame.size, 1), 1)):
        group = columns[batch]
        versions = {
            name: values.array.take(np.concatenate([order if name == c else same for c in group]))
            for name, values in frame.items()
        }
        stacked = pd.DataFrame(versions, index=pd.RangeIndex(len(frame) * len(group)))
        predicted.append(fits.predict(stacked))
    return np.concatenate(predicted).reshape(len(columns), len(frame), -1)
