"""Fit a study's feature sets, fold by fold."""

from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import Protocol

import numpy as np

from tabtrial.config.data import Data
from tabtrial.config.features import FeatureSet
from tabtrial.config.settings import BadSetting
from tabtrial.core.rows import Rows
from tabtrial.core.store import Array
from tabtrial.core.threads import each
from tabtrial.data.names import require
from tabtrial.features.derive import sources_of, with_derived
from tabtrial.features.encoders import TrainingRows
from tabtrial.features.encoding import Features
from tabtrial.features.feature_set import FeaturePlan, fit_features, plan_features
from tabtrial.features.fit_words import Corpus
from tabtrial.features.geography import are_degrees
from tabtrial.features.inputs import FittedSet, Normalized
from tabtrial.features.sharing import Shared
from tabtrial.features.words import TextFeatures
from tabtrial.models.task import Task
from tabtrial.split.split import DevSet, Folds
from tabtrial.split.splitter import Fold

# How many of the commonest classes get a label's or a neighbourhood's mean, and a text's score.
_SIGNAL_CLASSES, _TEXT_CLASSES = 8, 32

Wanted = tuple[str, str | None]  # A feature set, and a column that it goes without.
Text = list[
    list[tuple[TextFeatures, Array]]
]  # For each fold: its encoders, with the training inputs.


class Earlier(Protocol):
    def get(self, key: str, /) -> FittedSet | None: ...

    def __setitem__(self, key: str, fitted: FittedSet, /) -> None: ...


def plan_sets(data: Data, sets: Mapping[str, FeatureSet], dev: DevSet) -> dict[str, FeaturePlan]:
    schema, frame = dev.folds.table, dev.rows.frame
    derived = sources_of(data.derive, schema.kinds, schema.target)
    kinds = schema.kinds | dict.fromkeys(derived, "number")
    if position := coordinates_of(data, dev.folds):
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


def fit_sets(
    data: Data,
    plans: Mapping[str, FeaturePlan],
    wanted: Iterable[Wanted],
    dev: DevSet,
    task: Task,
    earlier: Earlier,
) -> Normalized:
    """`earlier` holds what other studies have fitted on these rows, and gains what is new."""
    frame, sets = with_derived(dev.rows.frame, data.derive), []
    fit_text = cache(partial(_fit_text, dev, task))
    for name, without in wanted:
        plan = plans[name]
        if without:
            plan = plan.without(require(without, plan.kinds, "studies"))
        derive = data.derive if set(data.derive) & set(plan.kinds) else {}
        if (found := earlier.get(key := repr((plan, without, derive)))) is None:
            rows = dev.rows.with_frame(frame[list(plan.kinds)])
            fitted, own = _fit_folds(plan, rows, task, dev.folds, list(map(fit_text, plan.texts)))
            found = FittedSet(name=name, without=without, derive=derive, fitted=fitted, own=own)
        earlier[key] = found
        sets.append(found)
    return Normalized(task=task, normalize_target=data.normalize_target, sets=sets)


def _training(
    rows: Rows, among: Array, task: Task, folds: Folds, classes: int = _SIGNAL_CLASSES
) -> TrainingRows:
    own = rows.take(among)
    signal = _signal(own.target, rows.target, task, classes)
    return TrainingRows(own, signal, folds.splitter, folds.table.spelling.keeps_case)


def _fit_text(dev: DevSet, task: Task, column: str) -> Text:
    def fit(fold: Fold) -> list[tuple[TextFeatures, Array]]:
        training = _training(dev.rows, fold.train, task, dev.folds, _TEXT_CLASSES)
        return corpus.fit(fold.train, training)

    corpus = Corpus(dev.rows.frame[column])
    return each(fit, dev.folds.folds)


def _fit_folds(
    plan: FeaturePlan, rows: Rows, task: Task, folds: Folds, texts: list[Text]
) -> tuple[list[Features], list[dict[int, Array]]]:
    def fit(number: int) -> tuple[Features, dict[int, Array]]:
        fold, words = folds.folds[number], (one for text in texts for one in text[number])
        training = _training(rows, fold.train, task, folds)
        return fit_features(plan, training, rows.frame.iloc[fold.validation], words)

    found = each(fit, range(len(folds.folds)))
    return [features for features, _ in found], [own for _, own in found]


def shared_tables(data: Data, dev: DevSet, task: Task) -> Shared:
    def fit_text(column: str) -> dict[str, TextFeatures]:
        training = _training(rows, everything, task, folds, _TEXT_CLASSES)
        fitted = Corpus(rows.frame[column]).fit(everything, training)
        return {words.cutter: words for words, _ in fitted}

    rows, folds = dev.rows.with_frame(with_derived(dev.rows.frame, data.derive)), dev.folds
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
