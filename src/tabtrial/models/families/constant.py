"""The prediction that knows no column: the mean, the median, or the classes' shares."""

import numpy as np

from tabtrial.models.families.network.predictor import Network, affine
from tabtrial.models.family import Family, FamilySettings, Learned, Report
from tabtrial.models.fold_data import Fit, Pool
from tabtrial.models.outputs import log_odds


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
