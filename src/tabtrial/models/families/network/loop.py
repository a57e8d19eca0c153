"""Training as one XLA program: batches, gradients, the optimizer, evaluation and early stopping.

A stack of fits trains side by side on a leading axis. Only a new `Shape`, or new array shapes,
compile again: rates, seeds, folds, lengths and the optimizer's settings are all tensors.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from tabtrial.models.families.network.backend import tf, xp
from tabtrial.models.families.network.forward import WeightLayout
from tabtrial.models.families.network.optimizer import Now, Optimizer, State, Tensor
from tabtrial.models.families.network.programs import run_compiled
from tabtrial.models.metrics import METRICS
from tabtrial.models.objective import Objective
from tabtrial.models.task import Task

Drop = Callable[[Tensor, int], Tensor]  # Dropout, for a layer's units and its number.


class Body(Protocol):
    """The model in the loop. Equal bodies share a program."""

    @property
    def layout(self) -> WeightLayout: ...

    def run(
        self, tensors: list[Tensor], memory: State, x: Tensor, drop: Drop | None
    ) -> tuple[Tensor, State, Tensor]:
        """x: (fits, inputs, rows) -> (fits, outputs, rows), its new memory, and a term to add to
        the loss. `drop` is given while it trains. Memory is what changes without a gradient."""

    def constrained(self, weights: Tensor) -> Tensor:
        """The (fits, weights) after a step, within any limits that the model sets."""


@dataclass(frozen=True)
class Shape:
    """The settings that change the program itself."""

    body: Body
    task: Task
    optimizer: Optimizer
    objective: Objective
    stop_metric: str
    dropout: bool
    clip: bool
    average: bool
    weighted: bool
    edition: int  # Of users' code, if it has any.


class Stack(NamedTuple):
    """What stays the same while a stack trains."""

    x: Tensor  # (rows, inputs): every fold's rows.
    y: Tensor  # (rows,): the scaled target, or the class's position.
    row_weights: Tensor  # (rows,)
    rates: Tensor  # (fits, 1)
    keys: Tensor  # (fits,), uint32: for dropout.
    settings: dict[str, Tensor]  # Scalars.
    optimizer_settings: dict[str, Tensor]
    scored: Tensor  # (fits, n): the rows to evaluate on.
    truth: Tensor  # (fits, n): their targets, in their own units.
    weight: Tensor  # (fits, 2, n): their weights as training rows, and as validation rows.
    undo: Tensor  # (fits, knots): the target's own units at evenly spaced network outputs...
    undo_span: Tensor  # (fits, 2): ...from this first output, at this spacing.


class Chunk(NamedTuple):
    """The next stretch of steps, in segments that may each end with an evaluation."""

    batches: Tensor  # (fits, steps, batch): rows of `x`.
    schedule: Tensor  # (steps,): factors on the learning rate.
    ends: Tensor  # (segments,): the step at which each ends.
    counts: Tensor  # (segments,), bool: whether its evaluation counts.
    segments: Tensor


class Learner(NamedTuple):
    step: Tensor
    weights: Tensor  # (fits, weights)
    state: State
    averaged: Tensor
    memory: State


class Kept(NamedTuple):
    """Each fit's result so far: the latest evaluation or, with early stopping, the best."""

    weights: Tensor
    memory: State
    score: Tensor  # (fits,): on validation rows, by the ranking metric.
    signed_loss: Tensor  # By the stopping metric.
    step: Tensor
    running: Tensor


def run_chunk(
    shape: Shape, stack: Stack, chunk: Chunk, learner: Learner, kept: Kept
) -> tuple[Learner, Kept, Tensor]:
    """`_run`, compiled. It takes and gives NumPy's arrays."""
    results = run_compiled(shape, partial(_run, shape), (stack, chunk, learner, kept))
    return tf.nest.pack_sequence_as((learner, kept, None), results)


def _run(
    shape: Shape, stack: Stack, chunk: Chunk, learner: Learner, kept: Kept
) -> tuple[Learner, Kept, Tensor]:
    """Train through a chunk. The curve is (segments, fits, 3), as `_evaluate` gives them."""
    first = learner.step

    def learn(learner: Learner) -> tuple[Learner]:
        i = learner.step - first
        # With a slice, XLA would take `first` for a constant, and compile again for every chunk.
        rows, factor = tf.gather(chunk.batches, i, axis=1), tf.gather(chunk.schedule, i)
        return (_step(shape, stack, learner, rows, factor),)

    def segment(i: Tensor, learner: Learner, kept: Kept, curve: Tensor) -> tuple[Any, ...]:
        end = chunk.ends[i]
        [learner] = tf.while_loop(lambda learner: learner.step < end, learn, (learner,))
        weights = scored_weights(shape, stack, learner)
        scores = _evaluate(shape, stack, weights, learner.memory)
        live = kept.running & chunk.counts[i]
        point = tf.where(live[:, None], scores, np.nan)
        curve = tf.where(tf.range(curve.shape[0])[:, None, None] == i, point, curve)
        candidate = Kept(weights, learner.memory, scores[:, 1], scores[:, 2], end, live)
        return i + 1, learner, _keep(shape, stack, kept, candidate), curve

    def unfinished(i: Tensor, learner: Learner, kept: Kept, curve: Tensor) -> Tensor:
        return (i < chunk.segments) & tf.reduce_any(kept.running)

    curve = tf.fill((chunk.ends.shape[0], stack.rates.shape[0], 3), np.nan)
    _, learner, kept, curve = tf.while_loop(unfinished, segment, (0, learner, kept, curve))
    return learner, kept, curve


def _step(shape: Shape, stack: Stack, learner: Learner, rows: Tensor, factor: Tensor) -> Learner:
    settings, step = stack.settings, tf.cast(learner.step + 1, tf.float32)
    x = tf.linalg.matrix_transpose(tf.gather(stack.x, rows))
    y = tf.gather(stack.y, rows)[:, None]

    def drop(units: Tensor, layer: int) -> Tensor:
        if not shape.dropout:
            return units
        noise = _uniform(stack.keys, learner.step, layer, units.shape[1:])
        return tf.where(noise < settings["dropout"], 0.0, units * (1 / (1 - settings["dropout"])))

    layout = shape.body.layout
    tensors = layout.unflatten(xp, learner.weights)
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        output, memory, penalty = shape.body.run(tensors, learner.memory, x, drop)
        losses = shape.objective.loss(xp, output, y)
        if shape.weighted:
            losses *= tf.gather(stack.row_weights, rows)[:, None]
        loss = tf.reduce_sum(losses) * settings["per_row"] + penalty
    gradients = tape.gradient(loss, tensors, unconnected_gradients="zero")
    gradients = list(map(tf.convert_to_tensor, gradients))
    if shape.clip:
        limit = settings["clip_norm"]
        gradients = [tf.clip_by_norm(g, limit, list(range(1, len(g.shape)))) for g in gradients]

    now = Now(stack.rates * factor, step, stack.optimizer_settings, layout)
    gradient = layout.flatten(xp, gradients)
    weights, state = shape.optimizer.step(learner.weights, gradient, learner.state, now)
    leaves = [] if state is None else tf.nest.flatten(state)  # It may give a list for a tuple.
    state = tf.nest.pack_sequence_as(learner.state, leaves)
    weights = shape.body.constrained(weights)
    learner = Learner(learner.step + 1, weights, state, learner.averaged, memory)
    if not shape.average:
        return learner
    # The average starts short, so that the first weights fade quickly.
    share = 1 - tf.minimum(settings["average"], step / (step + 9))
    change = share * (_result(shape, stack, learner) - learner.averaged)
    return learner._replace(averaged=learner.averaged + change)


def scored_weights(shape: Shape, stack: Stack, learner: Learner) -> Tensor:
    return learner.averaged if shape.average else _result(shape, stack, learner)


def _result(shape: Shape, stack: Stack, learner: Learner) -> Tensor:
    step = tf.cast(learner.step, tf.float32)
    now = Now(stack.rates, step, stack.optimizer_settings, shape.body.layout)
    return shape.optimizer.result(learner.weights, learner.state, now)


def _evaluate(shape: Shape, stack: Stack, weights: Tensor, memory: State) -> Tensor:
    """(fits, 3): the ranking metric on training and validation rows, then the stopping metric."""
    x = tf.linalg.matrix_transpose(tf.gather(stack.x, stack.scored))
    outputs, _, _ = shape.body.run(shape.body.layout.unflatten(xp, weights), memory, x, None)
    outputs, task = tf.linalg.matrix_transpose(outputs), shape.task
    predicted = shape.objective.predict(xp, outputs)
    predicted = predicted if task.classes else _in_own_units(stack, predicted)

    def scores(fit: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        truth, predicted, weight = fit
        wanted = [(task.metric, 0), (task.metric, 1), (shape.stop_metric, 1)]
        return tf.stack(
            [METRICS[m].score(xp, truth, predicted, weight[i], task) for m, i in wanted]
        )

    found = tf.map_fn(
        scores, (stack.truth, predicted, stack.weight), fn_output_signature=tf.float32
    )
    finite = tf.reduce_all(tf.math.is_finite(outputs), [1, 2])
    return tf.where(finite[:, None], found, np.nan)


def _in_own_units(stack: Stack, outputs: Tensor) -> Tensor:
    """Undo the target's normalization from a table, so that one program serves every chain."""
    position = (outputs - stack.undo_span[:, :1, None]) / stack.undo_span[:, 1:, None]
    knot = tf.clip_by_value(
        tf.cast(tf.clip_by_value(position, 0, 1e6), tf.int32), 0, stack.undo.shape[1] - 2
    )
    below, above = (tf.gather(stack.undo, k, batch_dims=1) for k in (knot, knot + 1))
    return below + (position - tf.cast(knot, tf.float32)) * (above - below)


def _keep(shape: Shape, stack: Stack, kept: Kept, new: Kept) -> Kept:
    """`new` is the latest evaluation; it is `running` for the fits that it counts for."""
    patience = stack.settings["patience"]  # In steps; infinite without early stopping.
    signed_loss = METRICS[shape.stop_metric].sign * new.signed_loss
    take = new.running & ((signed_loss < kept.signed_loss) | tf.math.is_inf(patience))
    best_step = tf.where(take, new.step, kept.step)
    spent = tf.math.is_nan(signed_loss) | (tf.cast(new.step - best_step, tf.float32) >= patience)
    return Kept(
        weights=tf.where(take[:, None], new.weights, kept.weights),
        # A body with a memory trains one fit at a time.
        memory=tf.nest.map_structure(lambda a, b: tf.where(take[0], a, b), new.memory, kept.memory),
        score=tf.where(take, new.score, kept.score),
        signed_loss=tf.where(take, signed_loss, kept.signed_loss),
        step=best_step,
        running=kept.running & ~(new.running & spent),
    )


def _uniform(keys: Tensor, step: Tensor, layer: int, shape: tuple[int, int]) -> Tensor:
    """(fits, *shape) in [0, 1): a hash of key, step, layer and place, so it keeps no state."""
    stream = _scramble(_scramble(keys + layer) + tf.cast(step, tf.uint32))
    place = tf.cast(tf.reshape(tf.range(shape[0] * shape[1]), shape), tf.uint32)
    bits = tf.bitwise.right_shift(_scramble(stream[:, None, None] + place), 8)
    return tf.cast(tf.cast(bits, tf.int32), tf.float32) * 2.0**-24


def _scramble(bits: Tensor) -> Tensor:
    """MurmurHash3's finalizer."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ tf.bitwise.right_shift(bits, shift)) * tf.constant(factor, tf.uint32)
    return bits ^ tf.bitwise.right_shift(bits, 16)
