"""Share work among the cores."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy  # noqa: F401  Its BLAS must be loaded before it can be found.
from threadpoolctl import OpenBLASController, ThreadpoolController

from tabtrial.core.machine import cores

MOST_THREADS = 16  # Work that is mostly NumPy gains nothing from more, and each holds its memory.


_libraries = cache(ThreadpoolController)  # Finding them takes milliseconds.
_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """On a busy machine BLAS's threads wait for each other, which can be twenty times as slow.

    The limit is the whole process's, so the last thread to leave lifts it.
    """
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                # Or else only the thread that set the limit could lift it.
                OpenBLASController.clear_controlling_thread(force=True)
                _limit.close()


def each[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map`, on threads. Off the main thread, someone is sharing out the cores already."""
    items, is_main = list(items), threading.current_thread() is threading.main_thread()
    with one_blas_thread():
        if not is_main or (count := min(len(items), cores(), MOST_THREADS)) < 2:
            return list(map(work, items))
        threads = ThreadPoolExecutor(count)
        try:
            return list(threads.map(work, items))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C waits for none of them.


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
