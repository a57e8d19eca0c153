"""Permutation importance: how much worse a model scores when one column is shuffled."""

import numpy as np
import pandas as pd

from tabtrial.features.derive import with_derived
from tabtrial.model.model import Model
from tabtrial.model.parts import Average
from tabtrial.scoring.calibration import temper
from tabtrial.scoring.compare import rows_noise
from tabtrial.splitting.split import Known
from tabtrial.store import Array

_PREDICTIONS = 40_000  # About how many are made in all...
_FEWEST_ROWS = 300  # ...unless that leaves a column with fewer rows than this.
_MOST_REPEATS = 5
_BATCH_CELLS = 4_000_000


def permutation_importance(model: Model, known: Known) -> dict[str, tuple[float, float]]:
    """Each column's loss in validation score, with its standard error; the largest first."""
    random, task = np.random.default_rng(0), model.task
    rows, folds = known.rows, known.folds
    wanted = max(_PREDICTIONS // max(len(model.columns), 1), _FEWEST_ROWS)
    repeats = min(max(wanted // len(folds.validation), 1), _MOST_REPEATS)
    sampled, predictions = [], []
    for number, fold in enumerate(folds.folds):
        chosen = np.tile(
            random.permutation(fold.validation)[: -(-wanted // len(folds.folds))], repeats
        )
        sampled.append(chosen)
        predictions.append(_shuffled(model, number, rows.frame[model.columns].iloc[chosen], random))
    truth = rows.truth.take(np.concatenate(sampled))
    blocks = folds.splitter.blocks(truth)
    plain, *shuffled = np.concatenate(predictions, axis=1)

    found = {}
    for column, predicted in zip(model.columns, shuffled, strict=True):
        loss = task.sign * (task.score(truth, predicted) - task.score(truth, plain))
        pull = task.pulls(truth, predicted) - task.pulls(truth, plain)
        found[column] = (loss, rows_noise(pull, blocks).variance ** 0.5)
    return dict(sorted(found.items(), key=lambda item: -item[1][0]))


def _shuffled(model: Model, fold: int, frame: pd.DataFrame, random: np.random.Generator) -> Array:
    """(1 + columns, rows, outputs), from the fits that never trained on this fold's rows."""
    parts = [part for part in model.parts if part.members[0][1].fold == fold]
    share = sum(share for part in parts for share, _ in part.members)
    average = Average(parts, model.task)
    columns, order = [None, *model.columns], random.permutation(len(frame))
    step, predicted = max(_BATCH_CELLS // max(frame.size, 1), 1), []
    for start in range(0, len(columns), step):
        group = columns[start : start + step]
        same = np.arange(len(frame))
        versions = {
            name: values.array.take(np.concatenate([order if name == c else same for c in group]))
            for name, values in frame.items()
        }
        stacked = pd.DataFrame(versions, index=pd.RangeIndex(len(frame) * len(group)))
        predicted.append(average(with_derived(stacked, model.derive))[0] / share)
    return temper(np.concatenate(predicted), model.temperature).reshape(
        len(columns), len(frame), -1
    )
