"""Functions compiled by XLA, kept for as long as they are in use."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from tabtrial.core.imports import edition
from tabtrial.core.store import Array
from tabtrial.models.families.network.backend import CallableOptions, tf

_CONFIG = tf.compat.v1.ConfigProto(
    device_count={"GPU": 0},
    inter_op_parallelism_threads=-1,  # In the thread that calls.
    graph_options={"rewrite_options": {"disable_meta_optimizer": True}},
    experimental={"disable_thread_spinning": True},
)


class _Program:
    """Each has a session of its own, because eager TensorFlow never frees what XLA compiled."""

    def __init__(self, function: Callable[..., Any], example: Any) -> None:
        specs = [tf.TensorSpec(value.shape, value.dtype) for value in tf.nest.flatten(example)]
        skeleton = tf.nest.map_structure(lambda _: None, example)

        def program(*flat: Any) -> Any:
            return tf.nest.flatten(function(*tf.nest.pack_sequence_as(skeleton, flat)))

        compiled = tf.function(program, jit_compile=True, autograph=False)
        traced = compiled.get_concrete_function(*specs)
        with tf.Graph().as_default() as graph:
            inputs = [tf.compat.v1.placeholder(spec.dtype, spec.shape) for spec in specs]
            outputs = traced(*inputs)
        call = CallableOptions(feed=[t.name for t in inputs], fetch=[t.name for t in outputs])
        # The session's own `run` checks its arguments, which takes milliseconds.
        self.run = tf.compat.v1.Session(graph=graph, config=_CONFIG)._make_callable_from_options(
            call
        )
        self.last_used = edition()


PROGRAMS: dict[Hashable, _Program] = {}
_tracing = threading.Lock()


def run_compiled(name: Hashable, function: Callable[..., Any], arguments: Any) -> list[Array]:
    """`function(*arguments)`, flattened. Functions of one `name` share a program for each shape."""
    flat = tf.nest.flatten(arguments)
    key = name, *(value.shape for value in flat)
    if (program := PROGRAMS.get(key)) is None:
        with _tracing:
            if key not in PROGRAMS:
                for stale in [k for k, one in PROGRAMS.items() if one.last_used < edition()]:
                    del PROGRAMS[stale]  # It served an earlier `tabtrial.fit`, and not this one.
                PROGRAMS[key] = _Program(function, arguments)
            program = PROGRAMS[key]
    program.last_used = edition()
    return list(program.run(*map(np.asarray, flat)))


def aligned(values: Array) -> Array:
    """A copy that a program reads in place. Any other array is copied on each call."""
    return np.asarray(memoryview(tf.constant(values)))
