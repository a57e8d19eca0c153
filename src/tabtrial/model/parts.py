"""The average of a model's fits."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tabtrial.features.feature_set import Features
from tabtrial.machine import cores
from tabtrial.model.members import Member
from tabtrial.scoring.task import Task
from tabtrial.store import Array, Record

_BLOCK_ROWS = 32_768
_FEWEST_SHARED = 2048  # Rows, for a thread to be worth starting.


class Part(Record):
    """The fits that share one fitted feature set, each with its share of the prediction."""

    features: Features
    members: list[tuple[float, Member]]


def average(parts: list[Part], frame: pd.DataFrame, task: Task) -> tuple[Array, Array]:
    """(rows, outputs), and for which rows some fit had to be held at its bound."""
    total, bounded = np.zeros((len(frame), task.outputs)), np.zeros(len(frame), bool)

    def add(rows: slice) -> None:
        block, read = frame.iloc[rows], dict[int, Array]()
        for part in parts:
            x = part.features.transform(block, read)
            for share, member in part.members:
                predicted = member.unbounded(x, task)
                bounded[rows] |= member.is_wild(predicted)
                total[rows] += share * member.bound(predicted)

    # A caller on another thread is sharing out the cores already.
    threads = min(cores(), 8) if threading.current_thread() is threading.main_thread() else 1
    size = min(max(-(-len(frame) // threads), _FEWEST_SHARED), _BLOCK_ROWS)
    blocks = [slice(start, start + size) for start in range(0, len(frame), size)]
    if min(threads, len(blocks)) < 2:
        list(map(add, blocks))
    else:
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
            list(pool.map(add, blocks))
    return total, bounded
