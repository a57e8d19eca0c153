"""TensorFlow, quiet and set up for small compiled loops, under NumPy's names."""

import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
# A fit runs on one thread, so that its numbers do not depend on the cores. It is also faster.
os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} --xla_cpu_multi_thread_eigen=false"

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

__all__ = ["tf", "xp"]


@tf.custom_gradient  # type: ignore[untyped-decorator]
def _matmul(matrix: Any, x: Any) -> tuple[Any, Callable[[Any], tuple[Any, Any]]]:
    def gradient(upstream: Any) -> tuple[Any, Any]:
        # XLA's fast kernels do not take a transposed left side. The barrier makes it a real copy.
        [flipped] = xla.optimization_barrier(tf.linalg.matrix_transpose(matrix))
        to_x = flipped * upstream if matrix.shape[-2] == 1 else flipped @ upstream
        return tf.matmul(upstream, x, transpose_b=True), to_x

    return matrix @ x, gradient


def _searchsorted(ladder: Any, values: Any, side: str) -> Any:
    """By bisection: XLA's own compares every value with every rung."""
    rungs, below = ladder.shape[0], tf.zeros(values.shape, tf.int32)
    for bit in reversed(range(rungs.bit_length())):
        further = tf.minimum(below + 2**bit, rungs)
        rung = tf.gather(ladder, further - 1)
        below = tf.where(rung < values if side == "left" else rung <= values, further, below)
    return below


_SAME_NAME = "abs argmax exp maximum minimum reshape round sort sqrt square tanh where"

xp = SimpleNamespace(
    **{name: getattr(tf, name) for name in _SAME_NAME.split()},
    arange=tf.range,
    astype=tf.cast,
    concatenate=tf.concat,
    log=tf.math.log,
    log1p=tf.math.log1p,
    matmul=_matmul,
    max=tf.reduce_max,
    searchsorted=_searchsorted,
    sum=tf.reduce_sum,
)
