"""Many boosters' trees as flat arrays, for a few rows.

At every call XGBoost visits each node of each tree, to find its depth. For one row, that is nine
tenths of its time.
"""

import re
from collections.abc import Sequence

import numpy as np

from tabtrial.core.store import Array


class Forest:
    """`boosters` are in XGBoost's binary JSON. They are alike in inputs and outputs."""

    def __init__(self, boosters: Sequence[bytes], inputs: int, outputs: int) -> None:
        lefts = [_arrays(booster, b"left_children", ">i4") for booster in boosters]
        sizes = np.array([len(tree) for trees in lefts for tree in trees])
        booster = np.repeat(np.arange(len(boosters)), list(map(len, lefts)))
        turn = np.concatenate([np.arange(len(trees)) % outputs for trees in lefts])
        self._roots, self._sums = np.cumsum(sizes) - sizes, booster * outputs + turn
        self._shape = len(boosters), outputs

        def of_nodes(key: bytes, type_: str) -> Array:
            return np.concatenate([tree for one in boosters for tree in _arrays(one, key, type_)])

        left = np.concatenate([tree for trees in lefts for tree in trees])
        is_leaf, firsts = left < 0, np.repeat(self._roots, sizes)
        # A right child follows its left one. A leaf leads to itself.
        self._left = np.where(is_leaf, np.arange(len(left)), firsts + left)
        self._input = of_nodes(b"split_indices", ">i4") + np.repeat(booster * inputs, sizes)
        self._value = of_nodes(b"split_conditions", ">f4").astype(np.float32)
        self._cut = np.where(is_leaf, np.float32(np.inf), self._value)

    def sum_of_leaves(self, x: Array) -> Array:
        """One row, as each booster's inputs: (boosters, inputs) -> (boosters, outputs)."""
        x, nodes, going = x.ravel(), self._roots.copy(), np.arange(len(self._roots))
        while len(going):
            here = nodes.take(going)
            onward = self._left.take(here) + (
                x.take(self._input.take(here)) >= self._cut.take(here)
            )
            nodes[going] = onward
            going = going[onward != here]
        return np.bincount(self._sums, self._value.take(nodes)).reshape(self._shape)


def _arrays(booster: bytes, key: bytes, type_: str) -> list[Array]:
    """Each tree's array of that name. After the key come a type and a count (see ubjson.org)."""
    found = re.finditer(re.escape(key) + rb"\[\$.#L(.{8})", booster, re.DOTALL)
    return [np.frombuffer(booster, type_, int.from_bytes(m[1]), m.end()) for m in found]
