"""TensorFlow, quiet and set up for small compiled loops, under NumPy's names."""

import itertools
import os
import threading
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from tabtrial.limits import cores

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
# Each core is a device of its own, with one thread. A fit's numbers then cannot depend on the
# number of cores, and no time goes to handing microseconds of work between threads.
os.environ["TF_OVERRIDE_GLOBAL_THREADPOOL"] = "true"
os.environ["TF_NUM_INTRAOP_THREADS"] = "1"
os.environ["XLA_FLAGS"] = (
    f"{os.environ.get('XLA_FLAGS', '')} --xla_cpu_multi_thread_eigen=false"
    # The older code generator compiles a fifth sooner, and its loops are no slower.
    " --xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters=true"
)

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

__all__ = ["dense", "own_device", "tf", "xp"]

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * cores()
)
_devices, _thread = itertools.cycle(tf.config.list_logical_devices("CPU")), threading.local()


def own_device() -> Any:
    """A scope in which TensorFlow works on the calling thread's device."""
    if not hasattr(_thread, "device"):
        _thread.device = next(_devices).name
    return tf.device(_thread.device)


@tf.custom_gradient  # type: ignore[untyped-decorator]
def dense(matrix: Any, bias: Any, x: Any) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    """`matrix @ x + bias`, with its gradient written as the products that XLA does fastest."""

    def gradient(upstream: Any) -> tuple[Any, ...]:
        # The fast kernels take no transposed left side. The barrier makes it a real copy.
        [flipped] = xla.optimization_barrier(tf.linalg.matrix_transpose(matrix))
        to_x = flipped * upstream if matrix.shape[-2] == 1 else flipped @ upstream
        to_bias = tf.reshape(upstream, (-1, x.shape[-1])) @ tf.ones((x.shape[-1], 1))
        return tf.matmul(upstream, x, transpose_b=True), tf.reshape(to_bias, bias.shape), to_x

    return matrix @ x + bias, gradient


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
    max=tf.reduce_max,
    searchsorted=_searchsorted,
    sum=tf.reduce_sum,
)
