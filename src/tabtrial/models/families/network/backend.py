"""TensorFlow, quiet and set up for small compiled loops, under NumPy's names."""

from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from tabtrial.core.tensorflow_setup import set_up_tensorflow

set_up_tensorflow()

import tensorflow as tf  # noqa: E402
from tensorflow.compiler.tf2xla.python import xla  # noqa: E402
from tensorflow.core.protobuf.config_pb2 import CallableOptions  # noqa: E402
from tensorflow.python.eager import record  # noqa: E402
from tensorflow.python.eager.context import context  # noqa: E402

__all__ = ["CallableOptions", "dense", "on_cpu", "tf", "xp"]

with suppress(RuntimeError):  # A notebook, or a plugin, has started TensorFlow already.
    tf.config.set_visible_devices([], "GPU")
if context()._config is None:  # Idle threads would spin, on cores that XGBoost could use.
    context()._config = tf.compat.v1.ConfigProto(experimental={"disable_thread_spinning": True})


def on_cpu() -> Any:
    """A scope that keeps off any GPU that TensorFlow had found before we could hide it."""
    return tf.device("/CPU:0")


def dense(matrix: Any, bias: Any, x: Any) -> Any:
    """`matrix @ x + bias`, with its gradient written as the products that XLA does fastest."""

    def gradient(upstream: Any) -> tuple[Any, ...]:
        # The fast kernels take no transposed left side. The barrier makes it a real copy.
        [flipped] = xla.optimization_barrier(tf.linalg.matrix_transpose(matrix))
        to_x = flipped * upstream if matrix.shape[-2] == 1 else flipped @ upstream
        to_bias = tf.reshape(upstream, (-1, x.shape[-1])) @ tf.ones((x.shape[-1], 1))
        return tf.matmul(upstream, x, transpose_b=True), tf.reshape(to_bias, bias.shape), to_x

    # `tf.custom_gradient` would also enter it in a global table, which keeps each graph for ever.
    with record.stop_recording():
        units = matrix @ x + bias
    record.record_operation("dense", [units], [matrix, bias, x], gradient)
    return units


def _searchsorted(ladder: Any, values: Any, side: str) -> Any:
    """By bisection: XLA's own compares every value with every rung."""
    rungs, below = ladder.shape[0], tf.zeros(values.shape, tf.int32)
    for bit in reversed(range(rungs.bit_length())):
        further = tf.minimum(below + 2**bit, rungs)
        rung = tf.gather(ladder, further - 1)
        below = tf.where(rung < values if side == "left" else rung <= values, further, below)
    return below


_SAME_NAME = """abs argmax argsort cumsum exp matmul maximum minimum reshape round sign sqrt
    square tanh where"""

xp = SimpleNamespace(
    **{name: getattr(tf, name) for name in _SAME_NAME.split()},
    arange=tf.range,
    astype=tf.cast,
    clip=tf.clip_by_value,
    concatenate=tf.concat,
    log=tf.math.log,
    log1p=tf.math.log1p,
    logsumexp=tf.reduce_logsumexp,
    matrix_transpose=tf.linalg.matrix_transpose,
    max=tf.reduce_max,
    searchsorted=_searchsorted,
    sum=tf.reduce_sum,
    take=tf.gather,
)
