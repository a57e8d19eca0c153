"""Fit a study's feature sets, and lay them out for training."""

import itertools
from pathlib import Path
from typing import Self

import numpy as np

from tabtrial.config.features import NormalizerStep
from tabtrial.config.params import Params
from tabtrial.core.cache import Cache
from tabtrial.core.store import Array, Record
from tabtrial.features.feature_set import Features
from tabtrial.features.folds import FittedSet, fit_set
from tabtrial.features.monotone import Monotone
from tabtrial.features.plan import FeaturePlan, plan_sets
from tabtrial.models.fold_data import FoldData
from tabtrial.models.objective import Objective
from tabtrial.models.task import Task
from tabtrial.models.task_settings import task_of, with_decision_rule
from tabtrial.split.sets import DevSet
from tabtrial.training.check import scores_decisions
from tabtrial.training.check_table import check_against_table
from tabtrial.training.grid import recipes, require_few_variants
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
    deciding = with_decision_rule(task, params.champion)
    expanded = {name: recipes(name, one) for name, one in params.studies.items()}
    wanted = {name: _wanted(params, name, own, plans) for name, own in expanded.items()}
    check_against_table(params, expanded, wanted, plans, dev, task)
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
    return task_of(params.data, dev.folds, dev.rows.truth)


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
