"""A sparse Gaussian process: a smooth function of how near a row lies to some prototypes."""

from typing import Annotated

import numpy as np
from pydantic import Field

from tabtrial.families.family import Family, Learned, Predictor, Report, Seeded, Size
from tabtrial.families.kernel.distance import learn_process
from tabtrial.families.kernel.likeness import likeness, squared_distances
from tabtrial.families.kernel.prototypes import draw_prototypes
from tabtrial.families.kernel.solve import Design
from tabtrial.families.outputs import finish, log_odds
from tabtrial.families.pool import Fit, Pool, spaced
from tabtrial.rows import Truth
from tabtrial.settings import BadSetting
from tabtrial.store import Array

MOST_INPUTS = 1000
_MOST_ROWS = 30_000
_BLOCK_ROWS = 256
_STEPS = 50
# Small batches see only broad shapes. All rows together may bear a finer scale, and less penalty.
_ZOOMS = (1.0, 1.7)
_PENALTIES = np.geomspace(1 / 64, 8, 10)
_CAUTION = 2  # The distance was learned on the same rows, and log loss punishes false confidence.


class KernelSettings(Seeded):
    prototypes: Annotated[int, Field(ge=1, le=3000)] = 500

    def reads(self, task: str | None) -> set[str]:
        return super().reads(task) - {"learning_rate"}


class Prototypes(Predictor):
    kind: str = "prototypes"
    centre: Array  # (inputs,)
    projection: Array  # (inputs, inputs): to the space in which distances are measured.
    places: Array  # (prototypes, inputs), in that space.
    weights: Array  # (prototypes + inputs + 1, outputs): on likenesses, on inputs, and a bias.

    @property
    def width(self) -> int:
        return len(self.centre)

    def outputs(self, x: Array) -> Array:
        blocks = np.array_split(x.T, x.shape[1] // _BLOCK_ROWS + 1)
        designs = (_design(rows - self.centre, self.projection, self.places) for rows in blocks)
        return np.concatenate([design @ self.weights for design in designs])


class Kernel(Family):
    name = "kernel"
    Settings = KernelSettings
    Predictor = Prototypes

    def fit_one(self, settings: KernelSettings, pool: Pool, fit: Fit, report: Report) -> Learned:
        rows, classes = spaced(pool.train[fit.fold], _MOST_ROWS), len(pool.task.classes)
        y = pool.y[rows, None].astype(float)
        if classes:  # Two classes need one output.
            y = (y == np.arange(classes == 2, classes)).astype(float)
        truth = pool.truth.take(rows)
        with np.errstate(all="ignore"):
            try:
                predictor = _fit(pool.x[rows], y, truth, bool(classes), settings, fit)
            except np.linalg.LinAlgError:  # The inputs are too wild.
                return Learned(None, np.nan)
        _, scored = pool.scored(fit.fold)
        predicted = finish(predictor.outputs(pool.x[scored].T), pool.targets[fit.fold], pool.task)
        return Learned(predictor, pool.task.score(pool.truth.take(scored), predicted))

    def check(self, settings: KernelSettings, size: Size) -> int:
        if size.inputs > MOST_INPUTS:
            message = f"kernel takes {MOST_INPUTS:,} inputs, and there are {size.inputs:,}."
            raise BadSetting("model", f"{message} Give it fewer columns.")
        return size.inputs * (size.inputs + settings.prototypes)


def _design(x: Array, projection: Array, places: Array) -> Array:
    near = likeness(squared_distances(x @ projection, places))
    return np.hstack([near, x, np.ones((len(x), 1))])


def _fit(
    x: Array, y: Array, truth: Truth, has_classes: bool, settings: KernelSettings, fit: Fit
) -> Prototypes:
    random, centre, mean = fit.random(0), x.mean(axis=0, dtype=float), truth.mean(y)
    variance = truth.mean(np.square(y - mean)).mean() + 1e-12
    x, standard = x - centre, (y - mean) / variance**0.5
    process = learn_process(x, standard, truth.weight, _STEPS, random)
    (bends, trends, noise), projection = process.variances, process.scales[:, None] * process.mixing
    prototypes = draw_prototypes(x, x @ projection, settings.prototypes, random)
    count, penalties, tried = len(prototypes), noise / bends * _PENALTIES, []
    for zoom in _ZOOMS:
        # After `whitening`, the process's prior on every coefficient is the same.
        places = prototypes @ projection * zoom
        among = likeness(squared_distances(places, places)) + 1e-6 * np.eye(count)
        whitening = np.diag([*np.ones(count), *process.scales * (trends / bends) ** 0.5, 1])
        whitening[:count, :count] = np.linalg.inv(np.linalg.cholesky(among)).T
        design = Design.of(_design(x, projection * zoom, places) @ whitening, truth.weight)
        errors = design.left_out_errors(standard, penalties)
        tried.append((errors.min(), penalties[errors.argmin()], zoom, whitening, design))
    _, penalty, zoom, whitening, design = min(tried, key=lambda one: one[0])

    if has_classes:
        base = log_odds(mean) - (log_odds(1 - mean) if len(mean) == 1 else 0)
        found = design.logistic(y, _CAUTION * penalty * variance, base)
    else:
        base, found = mean, design.ridge(y - mean, penalty)
    weights = whitening @ (design.rotation @ found)
    weights[-1] += base
    projection = projection * zoom
    return Prototypes(
        centre=centre, projection=projection, places=prototypes @ projection, weights=weights
    )


FAMILY = Kernel()
