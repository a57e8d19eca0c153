"""Train a job's networks: lay out the stack, feed the compiled loop, and collect the results."""

import math
import threading
from collections.abc import Callable, Iterator

import numpy as np

from tabtrial.model.members import Member, Network
from tabtrial.params.recipe import LOSSES, Loss, Recipe
from tabtrial.store import Array
from tabtrial.training.backend import tf
from tabtrial.training.draws import Batches, first_weights, rate_factors
from tabtrial.training.jobs import Fit, Job, Outcome, Pool
from tabtrial.training.loop import Chunk, Kept, Learner, Shape, Stack, run_chunk
from tabtrial.training.optimizers import OPTIMIZERS

EVALUATIONS = 20
_SEGMENTS = 32
_CHUNK_STEPS = 2048
_CHUNK_ROWS = 2**18
_UNDO_KNOTS = 2049
WEIGHTS, BATCHES, DROPOUT = range(3)  # A fit's separate streams of random numbers.

_converting = threading.Lock()


def train_networks(job: Job, pool: Pool, report: Callable[[float], None]) -> list[Outcome]:
    """`report` hears what share of the job is done."""
    recipe, network = job.recipe, pool.architecture(job.recipe)
    fits = job.fits + job.fits[-1:] * (pool.stack_width(recipe) - len(job.fits))
    loss = recipe.loss or Loss(kind=LOSSES[pool.task.kind][0])
    stopping = recipe.early_stopping
    shape = Shape(
        network=network,
        task=pool.task,
        optimizer=recipe.optimizer,
        loss=loss.kind,
        stop_metric=(stopping and stopping.metric) or pool.task.metric,
        dropout=recipe.dropout > 0,
        clip=recipe.clip_norm is not None,
        average=recipe.average > 0,
    )
    # Lengths are in the recipe's own unit. An epoch has the same steps in every fold.
    unit = math.ceil(pool.training_rows / pool.batch_size(recipe)) if recipe.epochs else 1
    total = (recipe.epochs or recipe.steps) * unit
    every = recipe.evaluate_every or math.ceil(total / unit / EVALUATIONS)
    every = total if fits[0].search and not stopping else every * unit

    settings = recipe.optimizer_settings | {
        "dropout": recipe.dropout,
        "clip_norm": recipe.clip_norm or 0,
        "average": recipe.average,
        "delta": loss.delta,
        "per_row": 1 / pool.batch_size(recipe) if recipe.reduction == "mean" else 1,
        "patience": stopping.patience * unit if stopping else np.inf,
    }
    stack = _stack(pool, fits, settings)
    weights = np.stack(
        [first_weights(network, recipe.initializer, f.random(WEIGHTS)) for f in fits]
    )
    learner, kept = _start(weights, OPTIMIZERS[recipe.optimizer].init(settings))

    steps, points = [], []
    for chunk, ends in _chunks(recipe, pool, fits, total, every, unit):
        learner, kept, curve = run_chunk(shape, stack, chunk, learner, kept)
        steps.append(ends)
        points.append(curve.numpy()[: len(ends)])
        report(ends[-1] / total)
        if not kept.running.numpy().any():
            break

    outcomes = []
    weights, scores, curves = kept.weights.numpy(), kept.score.numpy(), np.concatenate(points)
    for i, fit in enumerate(job.fits):
        predictor = Network(architecture=network, weights=weights[i].copy())
        member = Member(predictor=predictor, target=pool.targets[fit.fold], fold=fit.fold)
        curve = np.column_stack([np.concatenate(steps), curves[:, i]])
        outcomes.append(Outcome(member, float(scores[i]), curve[np.isfinite(curve).all(axis=1)]))
    return outcomes


def _start(weights: Array, slots: tuple[float, ...]) -> tuple[Learner, Kept]:
    fits = len(weights)
    learner = Learner(np.int32(0), weights, tuple(np.full_like(weights, s) for s in slots), weights)
    unscored, worst = np.full(fits, np.nan, "f"), np.full(fits, np.inf, "f")
    kept = Kept(weights, unscored, worst, np.zeros(fits, np.int32), np.ones(fits, bool))
    return learner, kept


def _stack(pool: Pool, fits: tuple[Fit, ...], settings: dict[str, float]) -> Stack:
    with _converting:
        if "tensors" not in pool.cache:
            folds = [_scoring(pool, fold) for fold in range(len(pool.train))]
            pool.cache["tensors"] = tf.constant(pool.x), tf.constant(pool.y), folds
    x, y, folds = pool.cache["tensors"]
    rates = np.array([[fit.rate] for fit in fits], "f")
    keys = np.array([fit.random(DROPOUT).integers(2**32) for fit in fits], np.uint32)
    scalars = {name: np.float32(value) for name, value in settings.items()}
    scoring = map(np.stack, zip(*(folds[fit.fold] for fit in fits), strict=True))
    return Stack(x, y, rates, keys, scalars, *scoring)


def _scoring(pool: Pool, fold: int) -> tuple[Array, ...]:
    """A fold's last five fields of `Stack`, padded so that all folds have one shape."""
    width = max(sum(map(len, pool.scored(other))) for other in range(len(pool.train)))
    train, validation = pool.scored(fold)
    rows = np.pad(
        np.concatenate([train, validation]), (0, width - len(train) - len(validation)), "edge"
    )
    weight = np.zeros((2, width), "f")
    weight[0, : len(train)] = weight[1, len(train) : len(train) + len(validation)] = 1

    y = pool.y[pool.train[fold]].astype(float)
    margin = np.ptp(y) / 2 or 1
    outputs, spacing = np.linspace(y.min() - margin, y.max() + margin, _UNDO_KNOTS, retstep=True)
    undo = pool.targets[fold].undo(outputs).clip(-1e30, 1e30).astype("f")
    span = np.array([outputs[0], spacing], "f")
    return rows.astype(np.int32), pool.truth[rows].astype("f"), weight, undo, span


def _chunks(
    recipe: Recipe, pool: Pool, fits: tuple[Fit, ...], total: int, every: int, unit: int
) -> Iterator[tuple[Chunk, Array]]:
    """Stretches of training that all have one shape, each with the steps that end its segments."""
    size = pool.batch_size(recipe)
    room = min(_CHUNK_STEPS, max(_CHUNK_ROWS // size, 1))
    streams = [Batches(pool.train[fit.fold], size, fit.random(BATCHES)) for fit in fits]
    start = 0
    while start < total:
        stop = min(start + room, total)
        ends = np.append(np.arange((start // every + 1) * every, stop, every), stop)[:_SEGMENTS]
        batches = np.zeros((len(fits), room, size), np.int32)
        for i, stream in enumerate(streams):
            batches[i, : ends[-1] - start] = stream.take(ends[-1] - start)
        factors = rate_factors(recipe.schedule, np.arange(start, start + room), total, unit)
        padded = np.resize(ends, _SEGMENTS).astype(np.int32)
        counts = (padded % every == 0) | (padded == total)
        yield (
            Chunk(batches, factors.astype("f"), padded, counts, np.int32(len(ends))),
            ends,
        )
        start = int(ends[-1])
