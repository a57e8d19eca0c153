"""Fit a sparse Gaussian process: its metric, its inducing points (prototypes), then its weights."""

import zlib
from dataclasses import dataclass

import numpy as np

from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.models.families.kernel.gaussian_process import (
    GaussianProcess,
    learn_process,
    matern52,
    squared_distances,
)
from tabtrial.models.families.kernel.predictor import Prototypes, columns_of
from tabtrial.models.families.kernel.solve import DesignMatrix
from tabtrial.models.objectives.cross_entropy import log_odds

_STEPS = 50
# Small batches see only broad shapes. All rows together may bear a finer scale, and less penalty.
_SHARPNESS = (1.0, 1.7)
_PENALTIES = np.geomspace(1 / 64, 8, 10)
_CAUTION = 2  # The distance was learned on the same rows, and log loss punishes false confidence.

_POOLED_ROWS = 3
_BLUR = 0.5  # In deviations among a pool's rows.


@dataclass(frozen=True)
class _Candidate:
    """One factor on the inverse length scales, at its best penalty."""

    projection: Array
    whitening: Array  # After it, the process's prior on every coefficient is the same.
    design: DesignMatrix
    penalty: float
    error: float


def fit_kernel(
    x: Array, y: Array, truth: Targets, has_classes: bool, most: int, random: np.random.Generator
) -> Prototypes:
    """y: (rows, outputs), the scaled target or a 0/1 column for each class. `most` prototypes."""
    centre, mean = x.mean(axis=0, dtype=float), truth.mean(y)
    variance = truth.mean(np.square(y - mean)).mean() + 1e-12
    x, standard = x - centre, (y - mean) / variance**0.5

    process = learn_process(x, standard, truth.weight, _STEPS, random)
    prototypes = draw_prototypes(x, x @ process.projection, most, random)
    candidates = (
        _candidate(sharpness, process, prototypes, x, standard, truth.weight)
        for sharpness in _SHARPNESS
    )
    best = min(candidates, key=lambda candidate: candidate.error)

    if has_classes:
        base = log_odds(mean) - (log_odds(1 - mean) if len(mean) == 1 else 0)
        found = best.design.logistic(y, _CAUTION * best.penalty * variance, base)
    else:
        base, found = mean, best.design.ridge(y - mean, best.penalty)
    weights = best.whitening @ (best.design.rotation @ found)
    weights[-1] += base
    places = prototypes @ best.projection
    return Prototypes(centre=centre, projection=best.projection, places=places, weights=weights)


def _candidate(
    sharpness: float, process: GaussianProcess, prototypes: Array, x: Array, y: Array, weight: Array
) -> _Candidate:
    (signal, linear, noise), count = process.variances, len(prototypes)
    projection, places = process.projection * sharpness, prototypes @ process.projection * sharpness
    among = matern52(squared_distances(places, places)) + 1e-6 * np.eye(count)
    whitening = np.diag([*np.ones(count), *process.scales * (linear / signal) ** 0.5, 1])
    whitening[:count, :count] = np.linalg.inv(np.linalg.cholesky(among)).T

    design = DesignMatrix.of(columns_of(x, projection, places) @ whitening, weight)
    penalties = noise / signal * _PENALTIES
    errors = design.left_out_errors(y, penalties)
    return _Candidate(projection, whitening, design, penalties[errors.argmin()], errors.min())


def draw_prototypes(x: Array, place: Array, most: int, random: np.random.Generator) -> Array:
    """(prototypes, inputs): blurred means of three near rows. No row has a part in two.

    `place` is where each row lies, for finding the near ones.
    """
    pools: list[Array] = []
    anchors, place = random.permutation(len(x))[: 2 * most], place.astype(np.float32)
    taken = np.zeros(len(x), bool)
    for anchor, distance in zip(anchors, squared_distances(place[anchors], place), strict=True):
        if not taken[anchor] and len(pools) < min(most, len(x) // _POOLED_ROWS):
            pool = np.argpartition(np.where(taken, np.inf, distance), _POOLED_ROWS - 1)
            pools.append(pool[:_POOLED_ROWS].copy())
            taken[pools[-1]] = True
    members = x[np.array(pools, int).reshape(-1, _POOLED_ROWS)]
    # Exact means from several folds could be solved for the rows. Only the rows know this seed.
    noise = np.random.default_rng(zlib.crc32(members.tobytes())).normal(size=members[:, 0].shape)
    return np.asarray(members.mean(axis=1) + _BLUR * members.std(axis=1) * noise)
