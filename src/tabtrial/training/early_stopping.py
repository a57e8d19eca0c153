"""Cross-validated early stopping: the other folds' curves choose where a fit stops.

A fit that stops at its own best step has seen the rows that score it. That flatters it against
variants that do not stop early, and on a small table it makes noise look like skill.
"""

from dataclasses import replace

import numpy as np

from tabtrial.models.family import Fit
from tabtrial.models.fold_data import FoldData
from tabtrial.training.jobs import validated


def stopped_by_other_folds(fits: list[Fit], data: FoldData) -> list[Fit]:
    """Of one variant. Without checkpoints from several folds, they stay as they are."""
    curves = [(fit.member.fold, fit.checkpoints) for fit in fits if fit.member and fit.checkpoints]
    if len(curves) < len(fits) or len({fold for fold, _ in curves}) < 2:
        return fits
    lengths = sorted({length for _, own in curves for length in own.losses})
    # Past its patience, a fit counts with its last loss.
    losses = np.array(
        [np.interp(lengths, list(own.losses), list(own.losses.values())) for _, own in curves]
    )
    folds = np.array([fold for fold, _ in curves])

    stopped = []
    for fit, (fold, own) in zip(fits, curves, strict=True):
        best = lengths[losses[folds != fold].mean(axis=0).argmin()]
        member = data.member(own.predictor_at(min(best, max(own.losses))), fold)
        stopped.append(validated(replace(fit, member=member, length=best), data))
    return stopped
