"""Train a stack of fits: lay it out, feed the compiled loop, and collect the results."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tabtrial.core.imports import edition, is_users_own
from tabtrial.core.store import Array
from tabtrial.models.families.network.backend import dense, tf, xp
from tabtrial.models.families.network.draws import BATCHES, DROPOUT, Batches, rate_factors
from tabtrial.models.families.network.forward import Architecture, WeightLayout, forward, gated
from tabtrial.models.families.network.loop import (
    Body,
    Chunk,
    Drop,
    Kept,
    Learner,
    Shape,
    Stack,
    run_chunk,
    scored_weights,
)
from tabtrial.models.families.network.optimizer import Now, State, Tensor
from tabtrial.models.families.network.programs import aligned
from tabtrial.models.families.network.settings import TrainingConfig
from tabtrial.models.family import Checkpoints, Fit, Report
from tabtrial.models.fold_data import FitSpec, FoldData
from tabtrial.models.metrics import METRICS
from tabtrial.models.predictor import Predictor

EVALUATIONS = 20
_SEGMENTS = 32
_CHUNK_STEPS = 2048
_CHUNK_ROWS = 2**18
_UNDO_KNOTS = 2049
_CHECKPOINTS = 3, 20  # Of one fit: at least, and at most...
_CHECKPOINT_WEIGHTS = 2_000_000  # ...or as many as hold these.

_converting = threading.Lock()


@dataclass(frozen=True)
class Dense:
    """Our own network, as the loop's body."""

    network: Architecture

    @property
    def layout(self) -> WeightLayout:
        return self.network.layout

    def run(
        self, tensors: list[Tensor], memory: State, x: Tensor, drop: Drop | None
    ) -> tuple[Tensor, State, Tensor]:
        in_training = (dense, drop) if drop else ()
        tensors = list(gated(xp, self.network, tensors))
        return forward(xp, self.network, tensors, x, *in_training), memory, 0.0

    def constrained(self, weights: Tensor) -> Tensor:
        return weights


@dataclass(frozen=True)
class Start:
    """A model before its first step."""

    body: Body
    weights: Array  # (fits, weights). Any beyond the job's fits only fill the stack.
    save: Callable[[Array, State], Predictor]  # From one fit's weights and memory.
    memory: State = ()
    dropout: float = 0


@dataclass(frozen=True)
class _Lengths:
    """In steps."""

    unit: int  # Of the recipe's own unit. An epoch has the same steps in every fold.
    planned: int  # What the schedule spans.
    total: int
    every: int  # Between evaluations.
    patience: float
    checkpoint: int  # Between those. 0 for none.


def train_stack(
    start: Start, settings: TrainingConfig, data: FoldData, specs: Sequence[FitSpec], report: Report
) -> list[Fit]:
    stacked = [*specs, *[specs[-1]] * (len(start.weights) - len(specs))]
    optimizer, optimizer_settings = settings.make_optimizer()
    shape = Shape(
        body=start.body,
        task=data.task,
        optimizer=optimizer,
        objective=data.objective,
        stop_metric=settings.stop_metric(data.task),
        dropout=start.dropout > 0,
        clip=settings.clip_norm is not None,
        average=settings.average > 0,
        weighted=data.is_weighted,
        edition=edition() if any(map(is_users_own, settings.needs)) else 0,
    )
    lengths = _lengths(settings, data, specs[0], start.weights.shape[1])
    scalars = {
        "dropout": start.dropout,
        "clip_norm": settings.clip_norm or 0,
        "average": settings.average,
        "per_row": 1 / settings.batch(data.training_rows) if settings.reduction == "mean" else 1,
        "patience": lengths.patience,
    }
    stack = _stack(data, stacked, scalars, optimizer_settings)
    learner, kept = _begin(start, shape, stack)

    steps, points, saved = [], [], {}
    for chunk, ends in _chunks(settings, data, stacked, lengths):
        learner, kept, curve = run_chunk(shape, stack, chunk, learner, kept)
        steps.append(ends)
        points.append(curve[: len(ends)])
        if lengths.checkpoint and (ends[-1] % lengths.checkpoint == 0 or ends[-1] == lengths.total):
            state = scored_weights(shape, stack, learner), learner.memory
            saved[int(ends[-1])] = tf.nest.map_structure(np.array, state)
        report(ends[-1] / lengths.total)
        if not kept.running.any():
            break

    curves, fits = np.concatenate(points), []
    for i, spec in enumerate(specs):
        curve = np.column_stack([np.concatenate(steps), curves[:, i]])
        curve = curve[np.isfinite(curve).all(axis=1)]
        sign = METRICS[shape.stop_metric].sign
        losses = {int(step): sign * loss for step, *_, loss in curve if step in saved}
        predictors = {step: start.save(saved[step][0][i].copy(), saved[step][1]) for step in losses}
        fit = Fit(
            member=data.member(start.save(kept.weights[i].copy(), kept.memory), spec.fold),
            score=float(kept.score[i]),
            curve=curve[:, :3],
            length=int(kept.step[i]) if np.isfinite(lengths.patience) else None,
            checkpoints=Checkpoints(losses, predictors.__getitem__) if losses else None,
        )
        fits.append(fit)
    return fits


def _lengths(settings: TrainingConfig, data: FoldData, spec: FitSpec, weights: int) -> _Lengths:
    rows, stopping = data.training_rows, None if spec.length else settings.early_stopping
    unit = math.ceil(rows / settings.batch(rows)) if settings.epochs else 1
    planned = (settings.epochs or settings.steps) * unit
    total = min(spec.length or planned, planned)
    every = (settings.evaluate_every or math.ceil(planned / unit / EVALUATIONS)) * unit
    if spec.search and not stopping:
        every = total
    count = int(np.clip(_CHECKPOINT_WEIGHTS // weights, *_CHECKPOINTS))
    checkpoint = every * math.ceil(total / every / count)
    if not stopping:
        return _Lengths(unit, planned, total, every, np.inf, 0)
    wanted = checkpoint if data.wants_checkpoints(spec) else 0
    return _Lengths(unit, planned, total, every, stopping.patience * unit, wanted)


def _begin(start: Start, shape: Shape, stack: Stack) -> tuple[Learner, Kept]:
    def as_array(value: Tensor) -> Array:
        array = np.asarray(value)
        return array.astype("f") if array.dtype == float or isinstance(value, int) else array

    weights, fits = start.weights, len(start.weights)
    now = Now(stack.rates, np.float32(0), stack.optimizer_settings, start.body.layout)
    state = shape.optimizer.start(weights, now)
    state = tf.nest.map_structure(as_array, () if state is None else state)
    unscored, worst = np.full(fits, np.nan, "f"), np.full(fits, np.inf, "f")
    kept = Kept(weights, start.memory, unscored, worst, np.zeros(fits, "i"), np.ones(fits, bool))
    return Learner(np.int32(0), weights, state, weights, start.memory), kept


def _stack(data: FoldData, specs: list[FitSpec], *settings: dict[str, float]) -> Stack:
    with _converting:
        if "tensors" not in data.cache:
            folds = [_scoring(data, fold) for fold in range(len(data.train))]
            columns = map(aligned, (data.x, data.y, data.weight.astype("f")))
            data.cache["tensors"] = *columns, folds
    x, y, row_weights, folds = data.cache["tensors"]
    rates = np.array([[spec.rate] for spec in specs], "f")
    keys = np.array([spec.random(DROPOUT).integers(2**32) for spec in specs], np.uint32)
    own, optimizer = ({name: np.float32(v) for name, v in group.items()} for group in settings)
    scoring = map(np.stack, zip(*(folds[spec.fold] for spec in specs), strict=True))
    return Stack(x, y, row_weights, rates, keys, own, optimizer, *scoring)


def _scoring(data: FoldData, fold: int) -> tuple[Array, ...]:
    """A fold's last five fields of `Stack`, padded so that all folds have one shape."""
    width = max(sum(map(len, data.scored(other))) for other in range(len(data.train)))
    train, validation = data.scored(fold)
    rows = np.pad(
        np.concatenate([train, validation]), (0, width - len(train) - len(validation)), "edge"
    )
    weight = np.zeros((2, width), "f")
    weight[0, : len(train)] = data.truth.weight[train]
    weight[1, len(train) : len(train) + len(validation)] = data.truth.weight[validation]

    y = data.y[data.train[fold]].astype(float)
    margin = np.ptp(y) / 2 or 1
    outputs, spacing = np.linspace(y.min() - margin, y.max() + margin, _UNDO_KNOTS, retstep=True)
    origin = _origin(data, fold)
    undo = (data.targets[fold].inverse_transform(outputs) - origin).clip(-1e30, 1e30).astype("f")
    span = np.array([outputs[0], spacing], "f")
    return rows.astype(np.int32), (data.truth.target[rows] - origin).astype("f"), weight, undo, span


def _origin(data: FoldData, fold: int) -> float:
    """The loop scores in float32, which would round away the errors of a target far from 0."""
    target = data.truth.target[data.train[fold]]
    is_far = not data.task.classes and np.abs(target).min() > 100 * np.ptp(target)
    is_relative = "%" in str(data.task.tolerance) or data.task.about().is_relative
    return float(np.round(target.mean())) if is_far and not is_relative else 0  # Whole: `rounded`.


def _chunks(
    settings: TrainingConfig, data: FoldData, specs: list[FitSpec], lengths: _Lengths
) -> Iterator[tuple[Chunk, Array]]:
    """Stretches of training that all have one shape, each with the steps that end its segments."""
    size, total, every = settings.batch(data.training_rows), lengths.total, lengths.every
    room = min(_CHUNK_STEPS, max(_CHUNK_ROWS // size, 1))
    streams = [Batches(data.train[spec.fold], size, spec.random(BATCHES)) for spec in specs]
    start = 0
    while start < total:
        stop = min(start + room, total)
        if lengths.checkpoint:
            stop = min(stop, (start // lengths.checkpoint + 1) * lengths.checkpoint)
        ends = np.append(np.arange((start // every + 1) * every, stop, every), stop)[:_SEGMENTS]
        batches = np.zeros((len(specs), room, size), np.int32)
        for i, stream in enumerate(streams):
            batches[i, : ends[-1] - start] = stream.take(ends[-1] - start)
        factors = rate_factors(
            settings.schedule, np.arange(start, start + room), lengths.planned, lengths.unit
        )
        padded = np.resize(ends, _SEGMENTS).astype(np.int32)
        counts = (padded % every == 0) | (padded == total)
        yield (
            Chunk(batches, factors.astype("f"), padded, counts, np.int32(len(ends))),
            ends,
        )
        start = int(ends[-1])
