"""The cores and the memory that this process may use, which in a container are not the host's."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

MEMBERSHIP = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")


@cache
def cores() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    caps = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
    for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        caps += [math.ceil(quota / period) for quota, period in _limits("cpu", *files)]
    return min(caps)


@cache
def memory() -> int:
    """In bytes."""
    caps = [psutil.virtual_memory().total]
    for file in ("memory.max", "memory.limit_in_bytes"):
        caps += [cap for [cap] in _limits("memory", file)]
    if hasattr(psutil, "RLIMIT_AS"):
        caps.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return int(min(cap for cap in caps if cap > 0))


def confine_threads() -> None:
    """For a program, before it imports them: libraries would start a thread for each of the
    host's cores. BLAS gets one, since our own threads share out the work."""
    os.environ.setdefault("OMP_NUM_THREADS", str(cores()))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in `files`, for each control group around this process that sets a limit."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):  # Version 2 names none.
            continue
        for place in (inner := Path(group.lstrip("/")), *inner.parents):
            with suppress(OSError, ValueError):  # No limit is written as max, or as -1.
                texts = ((GROUPS / controllers / place / file).read_text() for file in files)
                if min(numbers := [int(word) for word in " ".join(texts).split()]) > 0:
                    yield numbers
