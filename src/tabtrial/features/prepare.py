"""Everything that one study trains on: its feature sets, fitted and applied fold by fold."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tabtrial.data.names import require
from tabtrial.data.table import truth_of
from tabtrial.features import checks
from tabtrial.features.derive import sources_of, with_derived
from tabtrial.features.encoders import Training
from tabtrial.features.feature_set import Features, Plan, fit_features, plan_features
from tabtrial.limits import cores
from tabtrial.normalizers import Step
from tabtrial.params.project import Params
from tabtrial.params.recipe import Recipe
from tabtrial.params.study import require_few_variants
from tabtrial.scoring.metrics import Task
from tabtrial.settings import BadSetting
from tabtrial.splitting.split import Fold, Folds
from tabtrial.store import Array, Record

_SIGNAL_CLASSES = 8


class Inputs(Record):
    """One feature set. Its rows go fold by fold: training rows, then validation rows."""

    name: str
    without: str | None
    fitted: list[Features]  # One for each fold.
    x: Array  # (rows, inputs), float32. A fold with fewer inputs is padded with zeros.


class Prepared(Record):
    task: Task
    normalize_target: list[Step]
    sizes: list[tuple[int, int]]  # Each fold's training and validation rows.
    truth: Array  # (rows,), in the order of `Inputs.x`: the target, or the class's position.
    sets: list[Inputs]


def prepare(params: Params, study: str, rows: pd.DataFrame, folds: Folds) -> Prepared:
    task = params.data.task_for(folds.classes)
    truth = truth_of(rows[folds.table.target], task.classes)
    plans = _plans(params, rows, folds)
    frame = with_derived(rows, params.data.derive)
    _check_studies(params, plans, frame, folds, task, truth)

    sets, own = [], params.studies[study]
    for name, without in _wanted(study, own.recipes(study), own.leave_out, plans):
        plan = plans[name]
        if without:
            plan = plan.without(require(without, plan.kinds, f"studies.{study}"))
        fitted, x = _fit_folds(plan, frame[list(plan.kinds)], truth, task, folds)
        sets.append(Inputs(name=name, without=without, fitted=fitted, x=x))
    order = np.concatenate([part for fold in folds.folds for part in (fold.train, fold.validation)])
    return Prepared(
        task=task,
        normalize_target=params.data.normalize_target,
        sizes=[(len(fold.train), len(fold.validation)) for fold in folds.folds],
        truth=truth[order],
        sets=sets,
    )


def coordinates_of(params: Params, folds: Folds) -> list[str] | None:
    names = params.data.coordinates
    return names and [require(name, folds.table.kinds, "data.coordinates") for name in names]


def _plans(params: Params, rows: pd.DataFrame, folds: Folds) -> dict[str, Plan]:
    """Every feature set is checked, whether or not this study uses it."""
    schema = folds.table
    derived = sources_of(params.data.derive, schema.kinds, schema.target)
    kinds = schema.kinds | dict.fromkeys(derived, "number")
    coordinates = coordinates_of(params, folds)
    for name, limit in zip(coordinates or (), (90, 360), strict=False):
        if kinds[name] != "number" or rows[name].abs().max() > limit:
            message = f'"{name}" does not hold degrees up to {limit}. Give [latitude, longitude].'
            raise BadSetting("data.coordinates", message)
    return {
        name: plan_features(name, wanted, kinds, schema.target, coordinates)
        for name, wanted in params.features.items()
    }


def _wanted(
    name: str, recipes: list[Recipe], leave_out: bool, plans: dict[str, Plan]
) -> list[tuple[str, str | None]]:
    """The feature sets that a study trains on, each with the column that it goes without."""
    used = dict.fromkeys(recipe.features for recipe in recipes)
    wanted: list[tuple[str, str | None]] = [(features, None) for features in used]
    wanted += dict.fromkeys((r.features, r.without) for r in recipes if r.without)
    if leave_out:
        wanted += [(features, column) for features in used for column in plans[features].kinds]
        require_few_variants(len(wanted) * len(recipes) // len(used), name)
    return wanted


def _check_studies(
    params: Params,
    plans: dict[str, Plan],
    frame: pd.DataFrame,
    folds: Folds,
    task: Task,
    truth: Array,
) -> None:
    """All of them, so that the last one's fault does not wait for the others' work."""
    inputs = {
        name: checks.most_inputs(frame[list(plan.kinds)], bool(plan.coordinates))
        for name, plan in plans.items()
    }
    for name, study in params.studies.items():
        recipes, key = study.recipes(name), f"studies.{name}"
        wanted = _wanted(name, recipes, study.leave_out, plans)
        checks.check_inputs(key, folds, sum(inputs[features] for features, _ in wanted))
        checks.check_predictions(recipes, key, folds, task)
        checks.check_networks(recipes, key, folds, task, inputs)
        for recipe in recipes:
            checks.check_recipe(recipe, key, task)
        if not task.classes:
            checks.check_target(recipes, key, params.data.normalize_target, truth)


def _fit_folds(
    plan: Plan, frame: pd.DataFrame, truth: Array, task: Task, folds: Folds
) -> tuple[list[Features], Array]:
    def fit(fold: Fold) -> tuple[Features, Array, Array]:
        rows = Training(
            frame.iloc[fold.train], _signal(truth[fold.train], task), folds.copies[fold.train]
        )
        validation = frame.iloc[fold.validation]
        features, inputs = fit_features(plan, rows, validation)
        return features, inputs, features.transform(validation)

    fitted, blocks = [], []
    threads = ThreadPoolExecutor(cores())  # Not in the `with`, which would keep Ctrl-C waiting.
    with threadpool_limits(1, "blas"):
        for features, *own in threads.map(fit, folds.folds):
            fitted.append(features)
            blocks += own
    x = np.zeros((sum(block.shape[1] for block in blocks), max(1, *map(len, blocks))), np.float32)
    start = 0
    while blocks:  # Each block is freed as it is copied.
        block = blocks.pop(0)
        x[start : start + block.shape[1], : len(block)] = block.T
        start += block.shape[1]
    return fitted, x


def _signal(truth: Array, task: Task) -> Array:
    """What the encoders that use the target may average."""
    if not task.classes:
        return np.asarray((truth - truth.mean()) / (truth.std() or 1))[:, None]
    common = np.argsort(-np.bincount(truth.astype(int)), kind="stable")
    return np.asarray(truth[:, None] == common[: min(task.outputs - 1, _SIGNAL_CLASSES)], float)
