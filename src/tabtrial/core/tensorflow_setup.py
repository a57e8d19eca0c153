"""TensorFlow reads these once, so they are set before it, or anything that may import it, loads."""

import os
import threading
from functools import cache

from tabtrial.core.machine import cores

# Every core has a job of its own, so handing a part of a step to another only costs time. The
# last bits of a sum that Eigen splits would also depend on the number of threads.
_ONE_THREAD_A_FIT = (
    "--xla_cpu_multi_thread_eigen=false",
    "--xla_disable_hlo_passes=cpu-parallel-task-assigner",
)
# A small fit's time is mostly compiling. These take a third off that, and slow no loop.
_QUICK_TO_COMPILE = (
    "--xla_backend_optimization_level=1",
    "--xla_llvm_disable_expensive_passes=true",
    "--xla_llvm_enable_alias_scope_metadata=false",
    "--xla_cpu_parallel_codegen_split_count=2",
    "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters=true,"
    "xla_cpu_disable_loop_unrolling=true,xla_cpu_disable_slp_vectorizer=true",
)

building = threading.RLock()  # Keras names and seeds things from global state.


@cache
def set_up_tensorflow() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
    os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = str(cores())
    given = os.environ.get("XLA_FLAGS", "")
    os.environ["XLA_FLAGS"] = " ".join([given, *_ONE_THREAD_A_FIT, *_QUICK_TO_COMPILE])
