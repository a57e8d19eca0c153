"""Warm processes for the stages of one DVC command.

DVC starts a new Python for each stage, so most of a small run would go to importing the same
libraries again. A standby imports them once, while earlier stages work. A stage that finds one
hands itself over: the standby forks, and the copy runs the stage's script. Each stage therefore
still has a process of its own. A standby ends when it is dismissed, or when DVC does.

This needs Linux, and TABTRIAL_STANDBY=0 turns it off. Without one, a stage runs where it started.
"""

import gc
import hashlib
import json
import os
import runpy
import select
import signal
import socket
import struct
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

from tabtrial.core.errors import exit_now
from tabtrial.project.dvc.process import DVC, dvc_above, end_with_dvc

_SET_FOR_EACH_STAGE = ("DVC_STAGE", "_", "SHLVL")
_INHERITED_STATUS = ("Umask", "Uid", "Gid", "Groups", "Cap", "NoNewPrivs", "Seccomp", "Mems_")


def _circumstances() -> str:
    """All that a fork inherits. A stage that was started otherwise finds no standby."""
    own = Path("/proc/self")
    variables = sorted(pair for pair in os.environ.items() if pair[0] not in _SET_FOR_EACH_STAGE)
    places = [*(own / name for name in ("fd/0", "fd/1", "fd/2", "cwd", "root")), *own.glob("ns/*")]
    files = {str(place): place.stat()[1:3] for place in sorted(places) if place.exists()}
    status = (own / "status").read_text().splitlines()
    rights = [line for line in status if line.startswith(_INHERITED_STATUS)]
    limits = [(own / name).read_text() for name in ("limits", "cgroup", "oom_score_adj")]
    priority = os.nice(0), os.sched_getscheduler(0), psutil.Process().ionice()
    cores = os.sched_getaffinity(0)
    python = sys.executable, sys.orig_argv[1 : -len(sys.argv)]  # With its own options.
    return repr((DVC and DVC.pid, python, variables, files, rights, limits, priority, cores))


_CIRCUMSTANCES = ""  # Empty where there are no standbys.
if DVC and sys.platform == "linux" and os.environ.get("TABTRIAL_STANDBY") != "0":
    with suppress(OSError):  # A sandbox may hide these.
        _CIRCUMSTANCES = _circumstances()


def hand_over() -> None:
    """If a standby waits for this script, let it run the script, and exit as that does."""
    if (standby := _connect(Path(sys.argv[0]))) is None:
        return

    def interrupt(*_: object) -> None:
        with suppress(ConnectionError):
            standby.sendall(b"!")

    with standby, standby.makefile() as answers:
        has_begun = False
        with suppress(ConnectionError):
            standby.sendall(f"{json.dumps(sys.argv[1:])}\n".encode())
            has_begun = bool(answers.readline())
        if has_begun:  # Or else it was dismissed first.
            signal.signal(signal.SIGINT, interrupt)
            status = int(answers.readline() or -signal.SIGKILL)
            os._exit(status if status >= 0 else 128 - status)


def start(scripts: Sequence[Path]) -> None:
    """Start a standby for `scripts`, unless there is one. Call this before any thread starts."""
    if not _CIRCUMSTANCES:
        return
    with suppress(OSError):  # The address is taken, or the system forbids something here.
        listeners = [socket.create_server(_address(s), family=socket.AF_UNIX) for s in scripts]
        if os.fork() == 0:
            try:
                _stand_by(dict(zip(listeners, scripts, strict=True)))
            finally:
                os._exit(0)
        for listener in listeners:
            listener.close()


def dismiss(scripts: Sequence[Path]) -> None:
    """It first finishes the stage that it is running."""
    if standby := _connect(scripts[0]):
        standby.close()


def _address(script: Path) -> str:
    """In Linux's abstract namespace, so it leaves no file."""
    key = hashlib.sha256(f"{_CIRCUMSTANCES} {script.absolute()}".encode(errors="replace"))
    return f"\0tabtrial-{key.hexdigest()}"


def _connect(script: Path) -> socket.socket | None:
    if _CIRCUMSTANCES:
        standby = socket.socket(socket.AF_UNIX)
        if standby.connect_ex(_address(script)) == 0 and _peer(standby)[1]:
            return standby
        standby.close()
    return None


def _peer(connection: socket.socket) -> tuple[int, bool]:
    """Its process id, and whether it is this user's. An abstract address has no permissions."""
    peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    pid, user, _ = struct.unpack("iII", peer)
    return pid, user == os.geteuid()


def _stand_by(scripts: dict[socket.socket, Path]) -> None:
    """Each script has a listener of its own, so a request names only its arguments."""
    # Ctrl-C reaches every process of the group. Only the one that DVC started heeds it, and
    # passes it on, so that a stage is interrupted exactly once.
    signal.signal(signal.SIGINT, lambda *_: None)
    end_with_dvc()
    for script in scripts.values():
        with suppress(Exception):  # The stage will meet the same fault, and report it.
            runpy.run_path(str(script)).get("warm_up", lambda: None)()
    gc.freeze()  # The copies then share these pages.

    while True:
        [listener, *_], _, _ = select.select(scripts, [], [])
        with listener.accept()[0] as stage, stage.makefile() as requests:
            pid, is_same_user = _peer(stage)
            if not is_same_user or dvc_above(pid) != DVC:
                continue
            if not (request := requests.readline()):
                return
            if (worker := os.fork()) == 0:
                for other in scripts:
                    other.close()
                _work([str(scripts[listener]), *json.loads(request)], stage)
            stage.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))


def _work(arguments: list[str], stage: socket.socket) -> NoReturn:
    def follow_stage(main_thread: int) -> None:
        """Be interrupted when it is, and end if it is killed."""
        with suppress(OSError):
            while stage.recv(1):
                signal.pthread_kill(main_thread, signal.SIGRTMIN)
        exit_now(1)

    try:
        signal.signal(signal.SIGRTMIN, signal.default_int_handler)
        stage.sendall(b"begun\n")
        threading.Thread(target=follow_stage, args=[threading.get_ident()], daemon=True).start()
        sys.argv = arguments
        runpy.run_path(arguments[0], run_name="__main__")  # `program` ends the process.
    except BrokenPipeError:
        pass  # The stage was interrupted while it waited.
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
    finally:
        exit_now(1)
