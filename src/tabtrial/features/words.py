"""Inputs from free text: what linear models of its terms predict, and how long it is."""

import itertools
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd

from tabtrial.config.settings import one_of
from tabtrial.core.store import Array, Record
from tabtrial.data.tokenize import tokenize
from tabtrial.features.view import View

TEXT_INPUTS = 6  # For a number or two classes.
_LONGEST = 20_000  # Characters that are read of one cell.


def _words_and_pairs(text: str) -> list[str]:
    words = text.split()
    return words + list(map(" ".join, itertools.pairwise(words)))


def _pieces(text: str) -> list[str]:
    """Runs of three to five letters, which outlast a slip of the pen or another ending."""
    return [
        word[start : start + size]
        for word in map(" {} ".format, set(text.split()))
        for size in (3, 4, 5)
        for start in range(len(word) - size + 1)
    ]


ANALYZERS: dict[str, Callable[[str], list[str]]] = {"words": _words_and_pairs, "pieces": _pieces}


class TextFeatures(Record):
    """A text without any known term is all zeros."""

    kind: Literal["words"] = "words"
    column: str
    cutter: Annotated[str, one_of("cutter", *ANALYZERS)]
    terms: Array  # The bytes of one term to a line. As an array, folds that share it save it once.
    rarity: Array  # (terms,): the inverse document frequency.
    weights: Array  # (terms, scores)
    usual_length: float  # The mean logarithm of how many known terms a text has.

    @cached_property
    def _index(self) -> dict[str, int]:
        return {term: i for i, term in enumerate(self.terms.tobytes().decode().split("\n"))}

    def encode(self, view: View) -> Array:
        return view.once(id(self.weights), lambda: self._read(view.frame[self.column]))

    def _read(self, column: pd.Series[Any]) -> Array:
        codes, texts = distinct_texts(column)
        present = self._present(texts)
        scores = tf_idf(present, self.rarity) @ self.weights
        return np.vstack([scores.T, self.lengths(present)])[:, codes]

    def lengths(self, present: Any) -> Array:
        counts = np.diff(present.indptr)
        return np.where(counts > 0, np.log(np.maximum(counts, 1)) - self.usual_length, 0)

    def _present(self, texts: Iterable[str]) -> Any:
        """(texts, terms), sparse: 1 where a text holds a term."""
        from scipy.sparse import csr_array

        cut, index = ANALYZERS[self.cutter], self._index
        held = [sorted({index[term] for term in cut(text) if term in index}) for text in texts]
        ends = np.cumsum([0, *map(len, held)])
        terms = np.fromiter(itertools.chain.from_iterable(held), np.int64, ends[-1])
        return csr_array((np.ones(len(terms), np.float32), terms, ends), (len(held), len(index)))


def distinct_texts(column: pd.Series[Any]) -> tuple[Array, list[str]]:
    """Each row's code, and the words of each code."""
    codes, used = pd.factorize(column.array.codes)
    texts = np.full(len(used), "", object)
    texts[used >= 0] = column.array.categories[used[used >= 0]].tolist()
    return codes, tokenize(text[:_LONGEST] for text in texts)


def tf_idf(present: Any, rarity: Array) -> Any:
    """Rare terms count for more, and each text has a length of 1."""
    weighted, counts = present.copy(), np.diff(present.indptr)
    weighted.data = rarity[present.indices] / np.repeat(np.sqrt(present @ rarity**2), counts)
    return weighted
