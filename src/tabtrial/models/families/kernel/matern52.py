"""How alike two points are, by their distance: Matérn's kernel of order 5/2."""

import numpy as np

from tabtrial.core.store import Array


def squared_distances(a: Array, b: Array) -> Array:
    """(m, inputs), (n, inputs) -> (m, n)"""
    return np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0)


def matern52(squared: Array) -> Array:
    reach = np.sqrt(5 * squared)
    return np.asarray((1 + reach * (1 + reach / 3)) * np.exp(-reach))


def matern52_slope(squared: Array) -> Array:
    reach = np.sqrt(5 * squared)
    return np.asarray(-5 / 6 * (1 + reach) * np.exp(-reach))
