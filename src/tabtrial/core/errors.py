"""Errors that a user can fix, and how they reach the terminal."""

import atexit
import difflib
import gc
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

INTERRUPTED = "Interrupted. Run the command again to go on."


class Problem(ValueError):
    """Bad input. The message names the place, the value and the remedy, in one line."""


class UnlikeTraining(UserWarning):
    """New rows differ from those that the model learned from."""


def suggest(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """The remedy for an unknown name: the nearest known one, `otherwise`, or the first few."""
    known = {choice.casefold(): choice for choice in choices}
    if close := difflib.get_close_matches(word.casefold(), known, n=1):
        return f'Did you mean "{known[close[0]]}"?'
    shown = ", ".join(list(known.values())[:16])
    return otherwise or f"Choose from: {shown}{', ...' if len(known) > 16 else '.'}"


def redact(text: str) -> str:
    """Remove the user, password and query, where credentials travel, from each URL in `text`."""
    # A password may hold anything. After what could be a port, only a space ends the search for @.
    with_password = r"[^\s/:\[]*:(?:(?!\d+(?:[/:?\s]|$))(?:(?!://).)*|\S*|\d+ \S*)"
    text = re.sub(rf"(?<=://)(?:{with_password}|[^\s/]*)@", "", text)
    return re.sub(r"(://[^\s?#]*)[?#][^\s\"']*", r"\1", text)


@contextmanager
def program() -> Iterator[None]:
    """Wrap a program's whole work. A fault that is not a bug ends it with one line.

    It then exits at once. Python's own exit would wait for any fit that a thread is still running,
    and spends up to a second taking the libraries apart.
    """
    gc.set_threshold(100_000)  # The collector otherwise takes a fifth of the large imports' time.
    gc.enable()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    message, status = "", 0
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        status = 141
    except KeyboardInterrupt:
        message, status = INTERRUPTED, 130
    except Problem as problem:
        message, status = str(problem), 1
    except MemoryError:
        message, status = "Out of memory. Use fewer rows (split.rows) or columns (data.drop).", 1
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        message, status = f"{place}{error.strerror or error}. Fix that, then run again.", 1
    with suppress(OSError):
        sys.stdout.flush()
    print(redact(message), end="\n" * bool(message), file=sys.stderr, flush=True)
    exit_now(status)


def exit_now(status: int) -> NoReturn:
    """End this process, and any workers that users' code left, which would hold its output open."""
    try:
        if multiprocessing := sys.modules.get("multiprocessing"):
            for worker in multiprocessing.active_children():
                worker.terminate()
            atexit._run_exitfuncs()  # These free the workers' semaphores and temporary files.
    finally:
        os._exit(status)
