"""The prediction that knows no column: the mean, the median, or the classes' shares."""

import numpy as np

from tabtrial.families.family import Family, FamilySettings, Learned, Report
from tabtrial.families.network.predictor import Network, affine
from tabtrial.families.outputs import log_odds
from tabtrial.families.pool import Fit, Pool


class Constant(Family):
    name = "constant"
    Predictor = Network
    yardstick = "a constant"
    learns = False

    def fit_one(self, settings: FamilySettings, pool: Pool, fit: Fit, report: Report) -> Learned:
        guess = pool.task.best_constant(pool.truth.take(pool.train[fit.fold]))
        nothing = np.zeros((pool.task.outputs, pool.x.shape[1]))
        if pool.task.classes:
            return affine(nothing, log_odds(guess))
        return affine(nothing, np.zeros(1), guess[0])


FAMILY = Constant()
