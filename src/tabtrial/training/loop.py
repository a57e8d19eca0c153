"""Training as one XLA program: batches, gradients, the optimizer, evaluation and early stopping.

A stack of fits trains side by side on a leading axis. Only a new `Shape`, or new array shapes,
compile again: rates, seeds, folds, lengths and the optimizer's settings are all tensors.
"""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tabtrial.model.forward import Architecture, forward, probabilities, softplus
from tabtrial.scoring.metrics import METRICS, Task
from tabtrial.training.backend import dense, own_device, tf, xp
from tabtrial.training.optimizers import OPTIMIZERS, Now, Slots, Tensor, flatten


@dataclass(frozen=True)
class Shape:
    """The settings that change the program itself."""

    network: Architecture
    task: Task
    optimizer: str
    loss: str
    stop_metric: str
    dropout: bool
    clip: bool
    average: bool


class Stack(NamedTuple):
    """What stays the same while a stack trains."""

    x: Tensor  # (rows, inputs): every fold's rows.
    y: Tensor  # (rows,): the scaled target, or the class's position.
    rates: Tensor  # (fits, 1)
    keys: Tensor  # (fits,), uint32: for dropout.
    settings: dict[str, Tensor]  # Scalars.
    scored: Tensor  # (fits, n): the rows to evaluate on.
    truth: Tensor  # (fits, n): their targets, in their own units.
    weight: Tensor  # (fits, 2, n): which of them are training rows, and which validation rows.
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
    slots: Slots
    averaged: Tensor


class Kept(NamedTuple):
    """Each fit's result so far: the latest evaluation or, with early stopping, the best."""

    weights: Tensor
    score: Tensor  # (fits,): on validation rows, by the ranking metric.
    badness: Tensor  # By the stopping metric.
    step: Tensor
    running: Tensor


def _cross_entropy(logits: Tensor, y: Tensor, _: Tensor) -> Tensor:
    if logits.shape[1] == 1:
        return softplus(xp, logits) - y * logits
    chosen = tf.cast(y == tf.range(logits.shape[1], dtype=tf.float32)[:, None], tf.float32)
    return tf.reduce_logsumexp(logits, 1) - tf.reduce_sum(chosen * logits, 1)


def _huber(output: Tensor, y: Tensor, delta: Tensor) -> Tensor:
    error = tf.abs(output - y)
    return tf.where(error <= delta, error * error / 2, delta * (error - delta / 2))


# (fits, outputs, batch), (fits, 1, batch), delta -> a loss for each row
LOSSES: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "squared": lambda output, y, _: tf.square(output - y),
    "absolute": lambda output, y, _: tf.abs(output - y),
    "huber": _huber,
    "cross_entropy": _cross_entropy,
}


PROGRAMS: dict[Hashable, Any] = {}
_tracing = threading.Lock()


def run_chunk(
    shape: Shape, stack: Stack, chunk: Chunk, learner: Learner, kept: Kept
) -> tuple[Learner, Kept, Tensor]:
    """`_run`, compiled. The arguments hold arrays or tensors."""
    arguments = stack, chunk, learner, kept
    flat = tf.nest.flatten(arguments)
    # `tf.function`'s own look-up and checks take milliseconds, and it traces again on each device.
    key = shape, *(tuple(value.shape) for value in flat)
    if key not in PROGRAMS:
        with _tracing:
            if key not in PROGRAMS:
                PROGRAMS[key] = _trace(shape, arguments)
    with own_device():
        results = PROGRAMS[key].call_flat(*map(tf.constant, flat))
    return tf.nest.pack_sequence_as((learner, kept, None), results)


def _trace(shape: Shape, example: Any) -> Any:
    specs = [tf.TensorSpec(value.shape, value.dtype) for value in tf.nest.flatten(example)]
    skeleton = tf.nest.map_structure(lambda _: None, example)

    def program(*flat: Tensor) -> Any:
        return tf.nest.flatten(_run(shape, *tf.nest.pack_sequence_as(skeleton, flat)))

    compiled = tf.function(program, jit_compile=True, autograph=False)
    return compiled.get_concrete_function(*specs).inference_fn


def _run(
    shape: Shape, stack: Stack, chunk: Chunk, learner: Learner, kept: Kept
) -> tuple[Learner, Kept, Tensor]:
    """Train through a chunk. The curve is (segments, fits, 2): training and validation scores."""
    first = learner.step

    def learn(learner: Learner) -> tuple[Learner]:
        i = learner.step - first
        return (_step(shape, stack, learner, chunk.batches[:, i], chunk.schedule[i]),)

    def segment(i: Tensor, learner: Learner, kept: Kept, curve: Tensor) -> tuple[Any, ...]:
        end = chunk.ends[i]
        [learner] = tf.while_loop(lambda learner: learner.step < end, learn, (learner,))
        weights = learner.averaged if shape.average else learner.weights
        scores = _evaluate(shape, stack, weights)
        live = kept.running & chunk.counts[i]
        point = tf.where(live[:, None], scores[:, :2], np.nan)
        curve = tf.where(tf.range(curve.shape[0])[:, None, None] == i, point, curve)
        return i + 1, learner, _keep(shape, stack, kept, weights, scores, live, end), curve

    def unfinished(i: Tensor, learner: Learner, kept: Kept, curve: Tensor) -> Tensor:
        return (i < chunk.segments) & tf.reduce_any(kept.running)

    curve = tf.fill((chunk.ends.shape[0], stack.rates.shape[0], 2), np.nan)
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

    tensors = shape.network.unflatten(xp, learner.weights)
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        output = forward(xp, shape.network, tensors, x, dense, drop)
        loss = tf.reduce_sum(LOSSES[shape.loss](output, y, settings["delta"])) * settings["per_row"]
    gradients = tape.gradient(loss, tensors)
    if shape.clip:
        gradients = [tf.clip_by_norm(g, settings["clip_norm"], [1, 2]) for g in gradients]

    now = Now(stack.rates * factor, step, settings, shape.network)
    optimizer = OPTIMIZERS[shape.optimizer]
    weights, slots = optimizer.step(learner.weights, flatten(gradients), learner.slots, now)
    averaged = learner.averaged
    if shape.average:  # The memory starts short, so that the first weights fade quickly.
        averaged += (1 - tf.minimum(settings["average"], step / (step + 9))) * (weights - averaged)
    return Learner(learner.step + 1, weights, slots, averaged)


def _evaluate(shape: Shape, stack: Stack, weights: Tensor) -> Tensor:
    """(fits, 3): the ranking metric on training and validation rows, then the stopping metric."""
    x = tf.linalg.matrix_transpose(tf.gather(stack.x, stack.scored))
    outputs = forward(xp, shape.network, shape.network.unflatten(xp, weights), x)
    outputs, task = tf.linalg.matrix_transpose(outputs), shape.task
    predicted = probabilities(xp, outputs) if task.classes else _in_own_units(stack, outputs)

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


def _keep(
    shape: Shape,
    stack: Stack,
    kept: Kept,
    weights: Tensor,
    scores: Tensor,
    live: Tensor,
    step: Tensor,
) -> Kept:
    patience = stack.settings["patience"]  # In steps; infinite without early stopping.
    badness = METRICS[shape.stop_metric].sign * scores[:, 2]
    take = live & ((badness < kept.badness) | tf.math.is_inf(patience))
    best_step = tf.where(take, step, kept.step)
    spent = tf.math.is_nan(badness) | (tf.cast(step - best_step, tf.float32) >= patience)
    return Kept(
        weights=tf.where(take[:, None], weights, kept.weights),
        score=tf.where(take, scores[:, 1], kept.score),
        badness=tf.where(take, badness, kept.badness),
        step=best_step,
        running=kept.running & ~(live & spent),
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
