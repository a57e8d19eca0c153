"""Sentinel values: a number such as -999 that stands for a gap."""

import numpy as np

from tabtrial.core.store import Array

SENTINELS = {-99, -99.9, -99.99, -999, -999.9, -999.99, -999.25, -9999, -9999.9, -99999, -999999}


def find_sentinel(values: Array) -> float | None:
    """The least value, if it is such a number, repeats, and lies far below all the others."""
    if (least := float(np.nanmin(values, initial=0))) not in SENTINELS:
        return None
    others = values[values > least]
    if np.count_nonzero(values == least) < 2 or len(np.unique(others)) < 2:
        return None
    low, high = np.quantile(others, [0, 0.95])  # A long tail at the other end is beside the point.
    return least if low - least > (high - low) / 2 else None
