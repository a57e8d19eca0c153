"""Warm processes for the stages of one DVC command.

DVC starts a new Python for each stage, so most of a small run would go to importing the same
libraries again. A standby imports them once, while earlier stages work. A stage that finds one
hands itself over: the standby forks, and the copy runs the stage's script. Each stage therefore
still has a process of its own. A standby ends when it is dismissed, or when DVC does.

This needs Linux. Without a standby, a stage simply runs where it started.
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

_SET_FOR_EACH_STAGE = ("DVC_STAGE", "_")


def _find_dvc() -> int | None:
    """The process id of the DVC command that started this process, directly or through a shell."""
    process = os.getppid()
    with suppress(OSError):
        for _ in range(2):
            words = Path(f"/proc/{process}/cmdline").read_bytes().split(b"\0")
            if b"dvc" in (word.rpartition(b"/")[2] for word in words[:3]):
                return process
            process = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])
    return None


def _circumstances() -> str:
    """All that a fork inherits. A stage that was started otherwise finds no standby."""
    variables = sorted(pair for pair in os.environ.items() if pair[0] not in _SET_FOR_EACH_STAGE)
    places = [Path("/proc/self", name) for name in ("fd/0", "fd/1", "fd/2", "cwd", "ns/pid")]
    files = [place.stat()[1:3] if place.exists() else None for place in places]
    return repr((_DVC, sys.executable, sys.flags, os.sched_getaffinity(0), variables, files))


_DVC = _find_dvc() if hasattr(os, "pidfd_open") else None
_CIRCUMSTANCES = _circumstances() if _DVC else ""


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
            standby.sendall(f"{json.dumps(sys.argv)}\n".encode())
            has_begun = bool(answers.readline())
        if has_begun:  # Or else it was dismissed first.
            signal.signal(signal.SIGINT, interrupt)
            status = int(answers.readline() or -signal.SIGKILL)
            os._exit(status if status >= 0 else 128 - status)


def start(scripts: Sequence[Path]) -> None:
    """Start a standby for `scripts`, unless there is one. Call this before any thread starts."""
    if not _DVC:
        return
    with suppress(OSError):  # The address is taken, or the system forbids something here.
        listeners = [socket.create_server(_address(s), family=socket.AF_UNIX) for s in scripts]
        dvc = os.pidfd_open(_DVC)
        if os.fork() == 0:
            try:
                _stand_by(scripts, listeners, dvc)
            finally:
                os._exit(0)
        os.close(dvc)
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
    if _DVC:
        standby = socket.socket(socket.AF_UNIX)
        if standby.connect_ex(_address(script)) == 0 and _is_same_user(standby):
            return standby
        standby.close()
    return None


def _is_same_user(connection: socket.socket) -> bool:
    """An abstract address has no permissions, so each side checks the other."""
    peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return bool(struct.unpack("iII", peer)[1] == os.geteuid())


def _stand_by(scripts: Sequence[Path], listeners: list[socket.socket], dvc: int) -> None:
    def end_with_dvc() -> None:
        select.select([dvc], [], [])
        os._exit(0)

    # Ctrl-C reaches every process of the group. Only the one that DVC started heeds it, and
    # passes it on, so that a stage is interrupted exactly once.
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=end_with_dvc, daemon=True).start()
    for script in scripts:
        with suppress(Exception):  # The stage will meet the same fault, and report it.
            runpy.run_path(str(script)).get("warm_up", lambda: None)()
    gc.freeze()  # The copies then share these pages.

    while True:
        [listener, *_], _, _ = select.select(listeners, [], [])
        with listener.accept()[0] as stage, stage.makefile() as requests:
            if not _is_same_user(stage):
                continue
            if not (request := requests.readline()):
                return
            if (worker := os.fork()) == 0:
                for listener in listeners:
                    listener.close()
                _work(json.loads(request), stage)
            stage.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))


def _work(arguments: list[str], stage: socket.socket) -> NoReturn:
    def follow_stage(main_thread: int) -> None:
        """Be interrupted when it is, and end if it is killed."""
        with suppress(OSError):
            while stage.recv(1):
                signal.pthread_kill(main_thread, signal.SIGRTMIN)
        os._exit(1)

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
        os._exit(1)
