"""Fit a study's feature sets, and find what can be wrong only given the table."""

import itertools
from pathlib import Path
from typing import Self

import numpy as np

from tabtrial.config.features import NormalizerStep
from tabtrial.config.params import Params
from tabtrial.config.settings import BadSetting, setting
from tabtrial.core import limits
from tabtrial.core.cache import Cache
from tabtrial.core.store import Array, Record
from tabtrial.features.derive import with_derived
from tabtrial.features.feature_set import Features, estimated_inputs
from tabtrial.features.folds import FittedSet, fit_set
from tabtrial.features.monotone import Monotone
from tabtrial.features.plan import FeaturePlan, plan_sets
from tabtrial.models.family import Size
from tabtrial.models.fold_data import FoldData
from tabtrial.models.objective import Objective
from tabtrial.models.task import Task
from tabtrial.split.sets import DevSet
from tabtrial.training.check import scores_decisions
from tabtrial.training.grid import recipes, require_all_used, require_few_variants
from tabtrial.training.recipe import Recipe

type Wanted = tuple[str, str | None]  # A feature set, and a column that it goes without.


class Normalized(Record):
    """All that a study's training needs beside the rows."""

    task: Task
    normalize_target: list[NormalizerStep]
    sets: list[FittedSet]
    monotone: Monotone

    def fold_data(
        self,
        dev: DevSet,
        fitted: list[Features],
        x: Array,
        objective: Objective,
        chain: list[NormalizerStep],
    ) -> FoldData:
        """`x` are the inputs that `fitted` gave, and `chain` normalizes the target."""
        task, monotone = self.task.built_in, self.monotone
        truth = dev.rows.truth.take(dev.folds.stacked).as_rates(task.degree)
        sizes = [len(part) for fold in dev.folds.folds for part in (fold.train, fold.validation)]
        parts = [slice(*ends) for ends in itertools.pairwise(np.cumsum([0, *sizes]).tolist())]
        train, validation = parts[::2], parts[1::2]
        targets = [
            objective.fit_scaler([] if task.classes else chain, truth.take(t)) for t in train
        ]
        y = [targets[i // 2].transform(truth.target[rows]) for i, rows in enumerate(parts)]
        factor = objective.sample_weight(truth.target)
        return FoldData(
            task=task,
            objective=objective,
            x=x,
            y=np.concatenate(y, dtype=np.float32),
            weight=truth.weight * factor / np.mean(factor),
            truth=truth,
            numbers=min(len(features.numbers) for features in fitted),
            train=train,
            validation=validation,
            targets=targets,
            names=[features.feature_names for features in fitted],
            monotone=[monotone.on_inputs(one, x.shape[1]) for one in fitted if monotone.directions],
        )

    def save(self, folder: Path) -> None:
        """Each set in a folder of its own, so that DVC keeps one that studies share only once."""
        Record.save(self.model_copy(update={"sets": []}), folder)
        for number, fitted in enumerate(self.sets):
            fitted.save(folder / str(number))

    @classmethod
    def load(cls, folder: Path) -> Self:
        places = sorted(folder.glob("*/"), key=lambda place: int(place.name))
        return super().load(folder).model_copy(update={"sets": list(map(FittedSet.load, places))})


def normalize(params: Params, study: str, dev: DevSet, cache: Cache) -> Normalized:
    """Every study and feature set is checked, so that the last one's fault waits for no work."""
    task, plans = plain_task(params, dev), plan_sets(params.data, params.features, dev)
    deciding = task.deciding(params.champion)
    frame = with_derived(dev.rows.frame, params.data.derive)
    inputs = {
        name: estimated_inputs(frame, plan.kinds, bool(plan.coordinates))
        for name, plan in plans.items()
    }

    expanded = {name: recipes(name, one) for name, one in params.studies.items()}
    wanted = {name: _wanted(params, name, own, plans) for name, own in expanded.items()}
    for name, own in expanded.items():
        require_all_used(name, params.studies[name], own, task.kind)
        _check_memory(name, own, dev, task, sum(inputs[features] for features, _ in wanted[name]))
        _check_families(name, own, dev, task, inputs)
        if not task.classes:
            _check_target(params, own, dev, task)
    if params.data.monotone and not any(
        recipe.is_monotone and recipe.family.learns for own in expanded.values() for recipe in own
    ):
        raise BadSetting("data.monotone", "no variant can keep to it. Add one with model: xgboost.")
    # Unless a score rests on the decision, a new rule for it leaves the trained fits as they are.
    task = deciding if scores_decisions(params, expanded[study]) else task
    return fit_sets(params, wanted[study], dev, task, cache)


def fit_sets(
    params: Params, wanted: list[Wanted], dev: DevSet, task: Task, cache: Cache
) -> Normalized:
    data, plans = params.data, plan_sets(params.data, params.features, dev)
    sets = [fit_set(plans[name], without, data.derive, dev, cache) for name, without in wanted]
    monotone = Monotone.of(data, plans.values(), dev.folds)
    return Normalized(
        task=task, normalize_target=data.normalize_target, sets=sets, monotone=monotone
    )


def plain_task(params: Params, dev: DevSet) -> Task:
    return Task.of(params.data, dev.folds, dev.rows.truth)


def _wanted(
    params: Params, name: str, own: list[Recipe], plans: dict[str, FeaturePlan]
) -> list[Wanted]:
    used = dict.fromkeys(recipe.features for recipe in own)
    wanted: list[Wanted] = [(features, None) for features in used]
    wanted += dict.fromkeys((r.features, r.without) for r in own if r.without)
    if params.studies[name].leave_out:
        wanted += [(features, column) for features in used for column in plans[features].kinds]
        require_few_variants(len(wanted) * len(own) // len(used), name)
    return wanted


def _check_memory(study: str, own: list[Recipe], dev: DevSet, task: Task, inputs: int) -> None:
    """`inputs` counts those of all the study's feature sets."""
    rows = sum(len(fold.train) + len(fold.validation) for fold in dev.folds.folds)
    limits.require_memory(
        rows * inputs * limits.BYTES_PER_FEATURE_VALUE,
        f"params.yaml: studies.{study}: {rows:,} rows (over all folds) of {inputs:,} inputs",
        "Lower split.folds, set split.rows, or give the study fewer feature sets or columns.",
    )
    # Besides each seed's, a variant keeps their mean and each row's influence on its score.
    values = sum(len(r.seeds) + 2 for r in own) * len(dev.folds.validation) * task.outputs
    limits.require_memory(
        values * limits.BYTES_PER_PREDICTION,
        f"params.yaml: studies.{study}: its variants' {values:,} validation predictions",
        "Vary fewer values, or lower seeds or split.validation.",
    )


def _check_families(
    study: str, own: list[Recipe], dev: DevSet, task: Task, inputs: dict[str, int]
) -> None:
    folds, weights, is_weighted = dev.folds.folds, 0, dev.rows.as_rates(task.degree).is_weighted
    validated = min(len(folds[0].validation), limits.SCORED_VALIDATION_ROWS)
    scored = limits.SCORED_TRAINING_ROWS + validated
    for recipe in own:
        size = Size(task, inputs[recipe.features], len(folds[0].train), scored, is_weighted)
        with recipe.checking(study):
            weights += recipe.family.check(recipe.settings, size) * len(recipe.seeds) * len(folds)
    limits.require_memory(
        weights * limits.BYTES_PER_WEIGHT,
        f"params.yaml: studies.{study}: the {weights:,} weights of all its fits",
        "Lower hidden, seeds or split.folds, or vary fewer values.",
    )


def _check_target(params: Params, own: list[Recipe], dev: DevSet, task: Task) -> None:
    default, truth = params.data.normalize_target, dev.rows.truth.as_rates(task.degree)
    distinct = {(one.objective(task), str(one.target_chain(default))): one for one in own}
    for (objective, _), recipe in distinct.items():
        with setting(recipe.stated["loss"].key if "loss" in recipe.used() else "data.metric"):
            objective.check(truth.target)
        chain = recipe.target_chain(default)
        stated = (
            "data.normalize_target" if chain is default else recipe.stated["normalize_target"].key
        )
        with setting(stated):
            objective.fit_scaler(chain, truth)
