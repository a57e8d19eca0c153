"""The progress bar."""

import threading

from tqdm import tqdm


class ProgressBar(tqdm):  # type: ignore[misc]
    """For threads only. tqdm's own lock is a semaphore, which starts a process to watch it."""

    _lock = threading.RLock()
