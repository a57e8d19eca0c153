"""The prediction that knows no column: the mean, the median, or the classes' shares."""

import numpy as np

from tabtrial.models.families.network.predictor import Network, affine
from tabtrial.models.family import Family, FamilySettings, Learned, Report
from tabtrial.models.fold_data import FitSpec, FoldData
from tabtrial.models.outputs import log_odds


class Constant(Family):
    name = "constant"
    Predictor = Network
    baseline = "a constant"
    learns = False

    def fit_one(
        self, settings: FamilySettings, data: FoldData, fit: FitSpec, report: Report
    ) -> Learned:
        guess = data.task.best_constant(data.truth.take(data.train[fit.fold]))
        nothing = np.zeros((data.task.outputs, data.x.shape[1]))
        if data.task.classes:
            return affine(nothing, log_odds(guess))
        return affine(nothing, np.zeros(1), guess[0])


FAMILY = Constant()
