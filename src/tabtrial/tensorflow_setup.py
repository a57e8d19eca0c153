"""TensorFlow reads these once, so they are set before it, or anything that may import it, loads."""

import os
from collections.abc import Iterable
from functools import cache


@cache
def set_up_tensorflow() -> None:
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


def spare_keras(needs: Iterable[str]) -> None:
    """For a program that needs no Keras: TensorFlow looks for the old one, which is absent, and
    starts two seconds sooner."""
    if not any("." in path or path == "keras" for path in needs):
        os.environ["TF_USE_LEGACY_KERAS"] = "1"
