"""The DVC command that started this stage."""

import re
import threading
import time
from contextlib import suppress
from pathlib import PurePath

import psutil

from tabtrial.core.errors import exit_now

_POLL_SECONDS = 0.2


def dvc_above(pid: int | None = None) -> psutil.Process | None:
    """The one that started this process or `pid`, directly or through a shell and a wrapper."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for _ in range(3):
            if (process := process.parent()) is None:
                break
            if "dvc" in (PurePath(word).stem for word in process.cmdline()[:3]):
                return process
    return None


DVC = dvc_above()


def is_forced() -> bool:
    """Whether the user told DVC to use no earlier result. It does not tell its stages."""
    words = DVC.cmdline() if DVC else []
    return any(re.fullmatch(r"--force.*|--no-run-cache|-[a-zPR]*f[a-zPR]*", word) for word in words)


def end_with_dvc() -> None:
    """If DVC is killed, this process would work on for nothing, and write into the next run."""

    def watch(dvc: psutil.Process) -> None:
        with suppress(psutil.NoSuchProcess):
            while dvc.is_running() and dvc.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_POLL_SECONDS)
        exit_now(1)

    if DVC:
        threading.Thread(target=watch, args=[DVC], daemon=True).start()
