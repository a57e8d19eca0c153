"""Containers' limits, and results that do not depend on the number of cores."""

import sys
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from helpers import ROOT
from projects import command
from tabtrial.core import machine
from tabtrial.core.threads import one_blas_thread

VERSION_2 = "0::/slice/job", {
    "slice/cpu.max": "250000 100000",
    "slice/job/cpu.max": "max 100000",
    "slice/memory.max": "max",
    "slice/job/memory.max": "123456789",
}  # fmt: skip
VERSION_1 = "3:cpu,cpuacct:/docker/a1\n4:memory:/docker/a1", {
    "cpu,cpuacct/cpu.cfs_quota_us": "300000",
    "cpu,cpuacct/cpu.cfs_period_us": "100000",
    "cpu,cpuacct/docker/cpu.cfs_quota_us": "-1",
    "cpu,cpuacct/docker/cpu.cfs_period_us": "100000",
    "memory/docker/a1/memory.limit_in_bytes": "123456789",
}  # fmt: skip

LARGE_FIT = """
import os, sys, zlib
os.sched_getaffinity = lambda _: range(int(sys.argv[1]))
from tabtrial.core.tensorflow_setup import set_up_tensorflow
set_up_tensorflow()
from helpers import houses, fit_once, data_of
data = data_of(houses(30_000))
given = {"hidden": [256, 256], "batch_size": 2048, "steps": 12, "embedding": 32, "gates": True}
for optimizer in ("adam", "muon"):
    done = fit_once(data, optimizer=optimizer, clip_norm=1, **given)
    print(zlib.crc32(done.predicted.tobytes() + done.curve.tobytes()))
"""


@pytest.mark.parametrize(("membership", "files"), [VERSION_1, VERSION_2])
def test_the_tightest_control_group_counts(membership, files, tmp_path, monkeypatch):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "GROUPS", tmp_path)
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: range(64))
    assert (machine.cores.__wrapped__(), machine.memory.__wrapped__()) == (3, 123456789)


@pytest.mark.slow
def test_a_fit_that_is_large_enough_to_be_shared_out_is_the_same_on_any_number_of_cores():
    def on(cores):
        return command(sys.executable, "-c", LARGE_FIT, cores, cwd=ROOT / "tests").split()

    assert len(alone := on(1)) == 2
    assert on(12) == alone


def test_blas_has_one_thread_until_the_last_caller_leaves():
    def threads():
        return next(one for one in threadpool_info() if "numpy" in one["filepath"])["num_threads"]

    entered, leave = threading.Event(), threading.Event()

    def other():
        with one_blas_thread():
            entered.set()
            leave.wait()

    with threadpool_limits(2, "blas"):
        with one_blas_thread():
            (thread := threading.Thread(target=other)).start()
            entered.wait()
        during = threads()
        leave.set()
        thread.join()
        assert (during, threads()) == (1, 2)
