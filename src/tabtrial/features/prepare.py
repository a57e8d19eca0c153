"""Everything that one study trains on: its feature sets, fitted and applied fold by fold."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from tabtrial.data.names import require
from tabtrial.data.settings import Data
from tabtrial.features.derive import sources_of, with_derived
from tabtrial.features.encoders import Training
from tabtrial.features.feature_set import Features, Plan, fit_features, plan_features
from tabtrial.features.fit_words import Corpus
from tabtrial.features.geography import are_degrees
from tabtrial.features.inputs import Inputs, Prepared
from tabtrial.features.settings import FeatureSet
from tabtrial.features.sharing import Shared
from tabtrial.features.words import Words
from tabtrial.machine import cores
from tabtrial.rows import Rows
from tabtrial.scoring.task import Task
from tabtrial.settings import BadSetting
from tabtrial.splitting.split import Folds, Known
from tabtrial.store import Array

# How many of the commonest classes get a label's or a neighbourhood's mean, and a text's score.
_SIGNAL_CLASSES, _TEXT_CLASSES = 8, 32

Wanted = tuple[str, str | None]  # A feature set, and a column that it goes without.
Text = list[list[tuple[Words, Array]]]  # For each fold: its encoders, with the training inputs.
T = TypeVar("T")


def plan_sets(data: Data, sets: Mapping[str, FeatureSet], known: Known) -> dict[str, Plan]:
    schema, frame = known.folds.table, known.rows.frame
    derived = sources_of(data.derive, schema.kinds, schema.target)
    kinds = schema.kinds | dict.fromkeys(derived, "number")
    if position := coordinates_of(data, known.folds):
        are_numbers = all(kinds[name] == "number" for name in position)
        given = frame[position].notna().all(axis=1).sum()
        if not are_numbers or are_degrees(frame, position).sum() < 0.8 * given:
            message = (
                f"{' with '.join(position)} does not hold degrees. Give [latitude, longitude]."
            )
            raise BadSetting("data.coordinates", message)
    return {
        name: plan_features(name, wanted, kinds, schema.target, position)
        for name, wanted in sets.items()
    }


def coordinates_of(data: Data, folds: Folds) -> list[str] | None:
    names = data.coordinates
    return names and [require(name, folds.table.kinds, "data.coordinates") for name in names]


def prepare(
    data: Data, plans: Mapping[str, Plan], wanted: Iterable[Wanted], known: Known, task: Task
) -> Prepared:
    frame, folds, sets = with_derived(known.rows.frame, data.derive), known.folds.folds, []
    fit_text = cache(partial(_fit_text, known, task))
    for name, without in wanted:
        plan = plans[name]
        if without:
            plan = plan.without(require(without, plan.kinds, "studies"))
        rows = known.rows.with_frame(frame[list(plan.kinds)])
        fitted, x = _fit_folds(plan, rows, task, known.folds, list(map(fit_text, plan.texts)))
        sets.append(Inputs(name=name, without=without, fitted=fitted, x=x))
    order = np.concatenate([part for fold in folds for part in (fold.train, fold.validation)])
    return Prepared(
        task=task,
        normalize_target=data.normalize_target,
        sizes=[(len(fold.train), len(fold.validation)) for fold in folds],
        truth=known.rows.truth.take(order),
        sets=sets,
    )


def _each(work: Callable[[int], T], folds: Folds) -> list[T]:
    threads = ThreadPoolExecutor(cores())  # Not in the `with`, which would keep Ctrl-C waiting.
    with threadpool_limits(1, "blas"):
        return list(threads.map(work, range(len(folds.folds))))


def _training(
    rows: Rows, among: Array, task: Task, folds: Folds, classes: int = _SIGNAL_CLASSES
) -> Training:
    own = rows.take(among)
    return Training(own, _signal(own.target, rows.target, task, classes), folds.splitter)


def _fit_text(known: Known, task: Task, column: str) -> Text:
    def fit(fold: int) -> list[tuple[Words, Array]]:
        train = known.folds.folds[fold].train
        return corpus.fit(train, _training(known.rows, train, task, known.folds, _TEXT_CLASSES))

    corpus = Corpus(known.rows.frame[column])
    return _each(fit, known.folds)


def _fit_folds(
    plan: Plan, rows: Rows, task: Task, folds: Folds, texts: list[Text]
) -> tuple[list[Features], Array]:
    def fit(number: int) -> Features:
        fold, words = folds.folds[number], (one for text in texts for one in text[number])
        training = _training(rows, fold.train, task, folds)
        validation = rows.frame.iloc[fold.validation]
        features, blocks[2 * number] = fit_features(plan, training, validation, words)
        blocks[2 * number + 1] = features.transform(validation)
        return features

    # Each fold's training, then validation inputs.
    blocks: list[Array] = [np.empty(0)] * 2 * len(folds.folds)
    fitted = _each(fit, folds)
    x = np.zeros((sum(block.shape[1] for block in blocks), max(1, *map(len, blocks))), np.float32)
    start = 0
    while blocks:  # Each block is freed as it is copied.
        block = blocks.pop(0)
        x[start : start + block.shape[1], : len(block)] = block.T
        start += block.shape[1]
    return fitted, x


def shared_tables(data: Data, known: Known, task: Task) -> Shared:
    def fit_text(column: str) -> dict[str, Words]:
        training = _training(rows, everything, task, folds, _TEXT_CLASSES)
        fitted = Corpus(rows.frame[column]).fit(everything, training)
        return {words.cutter: words for words, _ in fitted}

    rows, folds = known.rows.with_frame(with_derived(known.rows.frame, data.derive)), known.folds
    everything = np.arange(len(rows))
    return Shared(
        _training(rows, everything, task, folds),
        len(folds.folds[-1].train),
        coordinates_of(data, folds) or [],
        cache(fit_text),
    )


def _signal(target: Array, in_all_folds: Array, task: Task, classes: int) -> Array:
    """What the encoders that use the target may average. All folds follow the same classes."""
    if not task.classes:
        return np.asarray((target - target.mean()) / (target.std() or 1))[:, None]
    common = np.argsort(-np.bincount(in_all_folds.astype(int)), kind="stable")
    return np.asarray(target[:, None] == common[: min(task.outputs - 1, classes)], float)
