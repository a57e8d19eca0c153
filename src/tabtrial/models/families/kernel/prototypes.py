"""Points that stand for the training rows, and are none of them."""

import zlib

import numpy as np

from tabtrial.core.store import Array
from tabtrial.models.families.kernel.matern52 import squared_distances

_POOLED_ROWS = 3
_BLUR = 0.5  # In deviations among a pool's rows.


def draw_prototypes(x: Array, place: Array, most: int, random: np.random.Generator) -> Array:
    """(prototypes, inputs): blurred means of three near rows. No row has a part in two.

    `place` is where each row lies, for finding the near ones.
    """
    pools: list[Array] = []
    anchors, place = random.permutation(len(x))[: 2 * most], place.astype(np.float32)
    taken = np.zeros(len(x), bool)
    for anchor, distance in zip(anchors, squared_distances(place[anchors], place), strict=True):
        if not taken[anchor] and len(pools) < min(most, len(x) // _POOLED_ROWS):
            pool = np.argpartition(np.where(taken, np.inf, distance), _POOLED_ROWS - 1)
            pools.append(pool[:_POOLED_ROWS].copy())
            taken[pools[-1]] = True
    members = x[np.array(pools, int).reshape(-1, _POOLED_ROWS)]
    # Exact means from several folds could be solved for the rows. Only the rows know this seed.
    noise = np.random.default_rng(zlib.crc32(members.tobytes())).normal(size=members[:, 0].shape)
    return np.asarray(members.mean(axis=1) + _BLUR * members.std(axis=1) * noise)
