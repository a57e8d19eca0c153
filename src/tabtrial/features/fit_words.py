"""Fit the encoders of a text, so that no training row's inputs hold its own target."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.core.store import Array
from tabtrial.features.encoders import FEWEST_ROWS, TrainingRows, storable
from tabtrial.features.words import ANALYZERS, TextFeatures, distinct_texts, tf_idf

_MOST_TERMS = 100_000
_PIECES_UP_TO = 1_500_000  # Characters. More text repeats its whole words often enough.
_PRIOR_ROWS = 5  # A term's mean target is pulled to the overall one as if by so many rows.
_PENALTY = 2.0
_STEPS = 20


class Corpus:
    """A column's texts, cut into terms once. Each fold picks its own terms among them."""

    def __init__(self, column: pd.Series[Any]) -> None:
        from sklearn.feature_extraction.text import CountVectorizer

        self._column = str(column.name)
        codes, texts = distinct_texts(column)
        is_short = sum(map(len, texts)) <= _PIECES_UP_TO
        self._counted: dict[str, tuple[Array, Any]] = {}
        for cutter in ANALYZERS if is_short else ["words"]:
            vectorizer = CountVectorizer(
                analyzer=ANALYZERS[cutter], binary=True, min_df=FEWEST_ROWS, dtype=np.float32
            )
            with suppress(ValueError):  # No term is common enough.
                present = vectorizer.fit_transform(texts[code] for code in codes)
                self._counted[cutter] = vectorizer.get_feature_names_out(), present

    def fit(self, rows: Array, training: TrainingRows) -> list[tuple[TextFeatures, Array]]:
        """The encoders of `training`, which are the column's `rows`, and its own inputs."""
        fitted = []
        for cutter, (terms, present) in self._counted.items():
            own = present[rows]
            if len(kept := _common(own, training.rows.unit)):
                fitted.append(self._fit(cutter, terms[kept], own[:, kept], training))
        return fitted

    def _fit(
        self, cutter: str, terms: Array, present: Any, training: TrainingRows
    ) -> tuple[TextFeatures, Array]:
        rarity = np.log(present.shape[0] / _holders(present), dtype=np.float32) + 1
        weights, own = _scores(present, tf_idf(present, rarity), training)
        counts = np.diff(present.indptr)
        words = TextFeatures(
            column=self._column,
            cutter=cutter,
            terms=np.frombuffer("\n".join(terms).encode(), np.uint8),
            rarity=rarity,
            weights=weights,
            usual_length=np.log(counts[counts > 0]).mean(),
        )
        return words, np.vstack([own, words.lengths(present)], dtype=np.float32)


def _holders(present: Any) -> Array:
    return np.bincount(present.indices, minlength=present.shape[1])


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
    for signal in training.signal.T.astype(np.float32):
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
