"""A sparse Gaussian process: a smooth function of how near a row lies to some prototypes."""

from typing import Annotated

import numpy as np
from pydantic import Field

from tabtrial.config.settings import BadSetting
from tabtrial.models.families.kernel.fit import fit_kernel
from tabtrial.models.families.kernel.predictor import Prototypes
from tabtrial.models.family import Family, Fit, Report, Seeded, Size
from tabtrial.models.fold_data import FitSpec, FoldData, evenly_spaced

_MOST_INPUTS = 1000
_MOST_ROWS = 30_000


class KernelSettings(Seeded):
    prototypes: Annotated[int, Field(ge=1, le=3000)] = 500

    def reads(self, task: str | None) -> set[str]:
        return super().reads(task) - {"learning_rate"}


class Kernel(Family):
    name = "kernel"
    Settings = KernelSettings
    Predictor = Prototypes

    def fit_one(
        self, settings: KernelSettings, data: FoldData, spec: FitSpec, report: Report
    ) -> Fit:
        rows, classes = evenly_spaced(data.train[spec.fold], _MOST_ROWS), len(data.task.classes)
        y = data.y[rows, None].astype(float)
        if classes:  # Two classes need one output.
            y = (y == np.arange(classes == 2, classes)).astype(float)
        truth = data.truth.take(rows)
        with np.errstate(all="ignore"):
            try:
                predictor = fit_kernel(
                    data.x[rows], y, truth, bool(classes), settings.prototypes, spec.random(0)
                )
            except np.linalg.LinAlgError:  # The inputs are too wild.
                return Fit(None, np.nan)
        if level := data.task.quantile:  # Squared error finds the middle, so move it from there.
            errors = y[:, 0] - predictor.outputs(data.x[rows].T)[:, 0]
            predictor.weights[-1] += np.quantile(errors, level)
        _, scored = data.scored(spec.fold)
        score = data.score(predictor.outputs(data.x[scored].T), scored, spec.fold)
        return Fit(data.member(predictor, spec.fold), score)

    def check(self, settings: KernelSettings, size: Size) -> int:
        if size.inputs > _MOST_INPUTS:
            message = f"kernel takes {_MOST_INPUTS:,} inputs, and there are {size.inputs:,}."
            raise BadSetting("model", f"{message} Give it fewer columns.")
        return size.inputs * (size.inputs + settings.prototypes)


FAMILY = Kernel()
