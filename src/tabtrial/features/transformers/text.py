"""Free text: out-of-fold predictions of ridge regressions on its TF-IDF, and its length."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field

from tabtrial.config.settings import one_of
from tabtrial.core.store import Array
from tabtrial.data.tokenize import tokenize
from tabtrial.features.transformer import (
    FEWEST_ROWS,
    FeatureName,
    TrainingRows,
    Transformer,
    storable,
)
from tabtrial.features.view import View

_LONGEST = 20_000  # Characters that are read of one cell.
_MOST_TERMS = 100_000
_PIECES_UP_TO = 1_500_000  # Characters. More text repeats its whole words often enough.
_CLASSES = 32  # So many of the commonest get scores.
_PRIOR_ROWS = 5  # A term's mean target is pulled to the overall one as if by so many rows.
_PENALTY = 2.0
_STEPS = 20


def _word_ngrams(text: str) -> list[str]:
    words = text.split()
    return words + list(map(" ".join, itertools.pairwise(words)))


def _character_ngrams(text: str) -> list[str]:
    """Runs of three to five letters, which outlast a slip of the pen or another ending."""
    return [
        word[start : start + size]
        for word in map(" {} ".format, dict.fromkeys(text.split()))
        for size in (3, 4, 5)
        for start in range(len(word) - size + 1)
    ]


ANALYZERS: dict[str, Callable[[str], list[str]]] = {
    "words": _word_ngrams,
    "pieces": _character_ngrams,
}


class TextFeatures(Transformer):
    """One column under one analyzer. A text without any known term is all zeros."""

    kind: Literal["words"] = "words"
    order = 10
    column: str
    analyzer: Annotated[str, Field(alias="cutter"), one_of("analyzer", *ANALYZERS)]
    terms: Array  # The bytes of one term to a line. As an array, folds that share it save it once.
    idf: Annotated[Array, Field(alias="rarity")]  # (terms,)
    weights: Array  # (terms, scores)
    usual_length: float  # The mean logarithm of how many known terms a text has.

    @classmethod
    def fit_transform(cls, training: TrainingRows) -> tuple[list[Self], Array | None]:
        columns = training.plan.columns("text")
        found = [pair for column in columns for pair in cls._fit(training, column).values()]
        inputs = np.concatenate([own for _, own in found]) if found else None
        return [one for one, _ in found], inputs

    @classmethod
    def _fit(cls, training: TrainingRows, column: str) -> dict[str, tuple[Self, Array]]:
        """By analyzer, each with its cross-fitted inputs. A column is tokenized only once."""

        def fit() -> Iterator[tuple[str, tuple[Self, Array]]]:
            dev = training.dev
            corpus = dev.once((cls, column), lambda: _count_terms(dev.rows.frame[column]))
            for analyzer, (terms, in_all_folds) in corpus.items():
                present = in_all_folds[training.among]
                if len(kept := _common(present, training.rows.source)):
                    own = cls._fit_terms(training, column, analyzer, terms[kept], present[:, kept])
                    yield analyzer, own

        return training.once((cls, column), lambda: dict(fit()))

    @classmethod
    def _fit_terms(
        cls, training: TrainingRows, column: str, analyzer: str, terms: Array, present: Any
    ) -> tuple[Self, Array]:
        holders = np.bincount(present.indices, minlength=present.shape[1])
        idf = np.log(present.shape[0] / holders, dtype=np.float32) + 1
        weights, own = _scores(present, _tf_idf(present, idf), training)
        counts = np.diff(present.indptr)
        fitted = cls(
            column=column,
            analyzer=analyzer,
            terms=np.frombuffer("\n".join(terms).encode(), np.uint8),
            idf=idf,
            weights=weights,
            usual_length=np.log(counts[counts > 0]).mean(),
        )
        return fitted, np.vstack([own, fitted._lengths(present)], dtype=np.float32)

    def for_all_folds(self, everything: TrainingRows) -> Self:
        return self._fit(everything, self.column)[self.analyzer][0]

    def transform(self, view: View) -> Array:
        def read() -> Array:
            codes, texts = _distinct_texts(view.frame[self.column])
            present = self._present(texts)
            scores = _tf_idf(present, self.idf) @ self.weights
            return np.vstack([scores.T, self._lengths(present)])[:, codes]

        return view.once((self.column, id(self.terms), id(self.weights)), read)

    @property
    def feature_names(self) -> list[FeatureName]:
        names = [*(f"score {i + 1}" for i in range(self.weights.shape[1])), "length"]
        return [FeatureName(f"{self.column} {self.analyzer} {n}", (self.column,)) for n in names]

    @classmethod
    def estimated_inputs(cls, frame: pd.DataFrame, kinds: Mapping[str, str], located: bool) -> int:
        """For a number or two classes: two scores and a length from each analyzer."""
        return 3 * len(ANALYZERS) * list(kinds.values()).count("text")

    @cached_property
    def _index(self) -> dict[str, int]:
        return {term: i for i, term in enumerate(self.terms.tobytes().decode().split("\n"))}

    def _lengths(self, present: Any) -> Array:
        counts = np.diff(present.indptr)
        return np.where(counts > 0, np.log(np.maximum(counts, 1)) - self.usual_length, 0)

    def _present(self, texts: Iterable[str]) -> Any:
        """(texts, terms), sparse: 1 where a text holds a term."""
        from scipy.sparse import csr_array

        analyze, index = ANALYZERS[self.analyzer], self._index
        held = [sorted({index[term] for term in analyze(text) if term in index}) for text in texts]
        ends = np.cumsum([0, *map(len, held)])
        terms = np.fromiter(itertools.chain.from_iterable(held), np.int64, ends[-1])
        return csr_array((np.ones(len(terms), np.float32), terms, ends), (len(held), len(index)))


def _distinct_texts(column: pd.Series[Any]) -> tuple[Array, list[str]]:
    """Each row's code, and the words of each code."""
    codes, used = pd.factorize(column.array.codes)
    texts = np.full(len(used), "", object)
    texts[used >= 0] = column.array.categories[used[used >= 0]].tolist()
    return codes, tokenize(text[:_LONGEST] for text in texts)


def _tf_idf(present: Any, idf: Array) -> Any:
    """Rare terms count for more, and each text has a length of 1."""
    weighted, counts = present.copy(), np.diff(present.indptr)
    weighted.data = idf[present.indices] / np.repeat(np.sqrt(present @ idf**2), counts)
    return weighted


def _count_terms(column: pd.Series[Any]) -> dict[str, tuple[Array, Any]]:
    """By analyzer: the terms, and which rows hold each. A fold picks its own terms among them."""
    from sklearn.feature_extraction.text import CountVectorizer

    codes, texts = _distinct_texts(column)
    counted = {}
    for analyzer in ANALYZERS if sum(map(len, texts)) <= _PIECES_UP_TO else ["words"]:
        vectorizer = CountVectorizer(
            analyzer=ANALYZERS[analyzer], binary=True, min_df=FEWEST_ROWS, dtype=np.float32
        )
        with suppress(ValueError):  # No term is common enough.
            present = vectorizer.fit_transform(texts[code] for code in codes)
            counted[analyzer] = vectorizer.get_feature_names_out(), present
    return counted


def _common(present: Any, unit: Array) -> Array:
    """The terms that may be stored, by the rule for labels."""
    units = np.repeat(unit, np.diff(present.indptr))
    return np.sort(storable(present.indices, units, present.shape[1])[:_MOST_TERMS])


def _scores(present: Any, x: Any, training: TrainingRows) -> tuple[Array, Array]:
    """(terms, scores) for new rows, and (scores, rows) for these, each from other rows' targets.

    A signal gets two ridge regressions. One treats all terms alike; the other penalizes a term
    less, the further its rows' mean lies from the overall one (after Wang and Manning 2012).
    """
    rows, inner = training.rows, training.inner
    # One problem for each inner fold, and a last one on all rows. They differ in these weights.
    weight = np.zeros((len(rows), len(inner) + 1), np.float32)
    for problem, among in enumerate([*(fold.train for fold in inner), np.arange(len(rows))]):
        weight[among, problem] = rows.weight[among]
    total, mass = np.maximum(weight.sum(axis=0), 1e-9), present.T @ weight

    weights, own = [], []
    for signal in training.signal(_CLASSES).T.astype(np.float32):
        y = signal[:, None] - signal @ weight / total
        y /= np.sqrt((weight * y * y).sum(axis=0) / total) + 1e-9
        strength = np.square(present.T @ (weight * y) / (mass + _PRIOR_ROWS))
        strength /= (mass * strength).sum(axis=0) / np.maximum(mass.sum(axis=0), 1e-9) + 1e-9
        for prior in (np.ones(1, np.float32), strength):
            solved = _ridge(x, y, weight, prior)
            predicted, held_out = x @ solved, np.zeros(len(rows), np.float32)
            for problem, fold in enumerate(inner):
                held_out[fold.validation] = predicted[fold.validation, problem]
            weights.append(solved[:, -1])
            own.append(held_out)
    return np.column_stack(weights), np.array(own)


def _ridge(x: Any, y: Array, weight: Array, prior: Array) -> Array:
    """Conjugate gradients on the dual, for all problems in one pass over the sparse `x`.

    y, weight: (rows, problems); prior: (terms, problems), each weight's variance.
    """

    def slopes(dual: Array) -> Array:
        return np.asarray(prior * (x.T @ (root * dual)))

    root, dual = np.sqrt(weight), np.zeros_like(y)
    residual = direction = root * y
    size = (residual * residual).sum(axis=0)
    for _ in range(_STEPS):
        moved = root * (x @ slopes(direction)) + _PENALTY * direction
        step = size / ((direction * moved).sum(axis=0) + 1e-30)
        dual, residual = dual + step * direction, residual - step * moved
        size, before = (residual * residual).sum(axis=0), size
        direction = residual + size / (before + 1e-30) * direction
    return slopes(dual)


TRANSFORMERS = [TextFeatures]
