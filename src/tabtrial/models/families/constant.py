"""The prediction that knows no column: the mean, the median, or the classes' shares."""

import numpy as np

from tabtrial.models.families.network.predictor import Network, affine
from tabtrial.models.family import Family, FamilySettings, Fit, Report
from tabtrial.models.fold_data import FitSpec, FoldData
from tabtrial.models.objectives.cross_entropy import log_odds


class Constant(Family):
    name = "constant"
    Predictor = Network
    baseline = "a constant"
    learns = False
    takes_any_objective = True

    def can_be_monotone(self, settings: FamilySettings) -> bool:
        return True

    def fit_one(
        self, settings: FamilySettings, data: FoldData, spec: FitSpec, report: Report
    ) -> Fit:
        guess = data.task.best_constant(data.truth.take(data.train[spec.fold]))
        nothing = np.zeros((data.task.outputs, data.x.shape[1]))
        if data.task.classes:
            return Fit(affine(nothing, log_odds(guess), spec.fold))
        return Fit(affine(nothing, np.zeros(1), spec.fold, guess[0]))


FAMILY = Constant()
