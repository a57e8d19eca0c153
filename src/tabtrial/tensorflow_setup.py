"""TensorFlow reads these once, so they are set before it, or anything that may import it, loads."""

import os
from functools import cache

from tabtrial.machine import cores

# A small fit's time is mostly compiling. These take a third off that, and slow no loop.
_QUICK_TO_COMPILE = (
    "--xla_backend_optimization_level=1",
    "--xla_llvm_disable_expensive_passes=true",
    "--xla_llvm_enable_alias_scope_metadata=false",
    "--xla_cpu_parallel_codegen_split_count=2",
    "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters=true,"
    "xla_cpu_disable_loop_unrolling=true,xla_cpu_disable_slp_vectorizer=true",
)


@cache
def set_up_tensorflow() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
    os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = str(cores())
    # Eigen would split a sum among its threads, and the last bits would depend on their number.
    flags = os.environ.get("XLA_FLAGS", ""), "--xla_cpu_multi_thread_eigen=false"
    os.environ["XLA_FLAGS"] = " ".join([*flags, *_QUICK_TO_COMPILE])
