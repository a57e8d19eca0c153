"""Numerical embeddings (Gorishniy et al. 2022). Each adds an axis of bins before the rows."""

from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np


def piecewise_linear(xp: Any, x: Any, bins: int) -> Any:
    """A ramp across each range between a normal's quantiles."""
    centres, slopes = _centres_and_slopes(bins)
    return xp.clip((x[..., None, :] - centres) * slopes, -0.5, 0.5)


def periodic(xp: Any, x: Any, frequencies: Any, phases: Any) -> Any:
    """Both are (..., numbers, bins, 1), in turns.

    Each wave is two parabolas, which are near half a sine. XLA has no vectorized sine.
    """
    turns = x[..., None, :] * frequencies + phases
    turns = turns - xp.round(turns)
    return 4 * turns * (1 - 2 * xp.abs(turns))


@cache
def _centres_and_slopes(bins: int) -> tuple[Any, Any]:
    edges = np.array([NormalDist().inv_cdf(p) for p in np.linspace(0.004, 0.996, bins + 1)], "f")
    return (edges[1:] + edges[:-1])[:, None] / 2, 1 / np.diff(edges)[:, None]
