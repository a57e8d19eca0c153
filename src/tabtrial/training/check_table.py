"""Find the settings that are wrong only given the table, before any training."""

from collections.abc import Mapping, Sequence

from tabtrial.config.params import Params
from tabtrial.config.settings import BadSetting, setting
from tabtrial.core import limits
from tabtrial.features.derive import with_derived
from tabtrial.features.feature_set import estimated_inputs
from tabtrial.features.plan import FeaturePlan
from tabtrial.models.family import Size
from tabtrial.models.task import Task
from tabtrial.split.sets import DevSet
from tabtrial.training.grid import require_all_used
from tabtrial.training.recipe import Recipe


def check_against_table(
    params: Params,
    studies: Mapping[str, list[Recipe]],
    wanted: Mapping[str, Sequence[tuple[str, str | None]]],
    plans: Mapping[str, FeaturePlan],
    dev: DevSet,
    task: Task,
) -> None:
    """`wanted` has the feature sets that each study will fit."""
    frame = with_derived(dev.rows.frame, params.data.derive)
    inputs = {
        name: estimated_inputs(frame, plan.kinds, bool(plan.coordinates)) + plan.arithmetic
        for name, plan in plans.items()
    }
    for name, own in studies.items():
        require_all_used(name, params.studies[name], own, task.kind)
        _check_memory(name, own, dev, task, sum(inputs[features] for features, _ in wanted[name]))
        _check_families(name, own, dev, task, inputs)
        if not task.classes:
            _check_target(params, own, dev, task)
    learners = (recipe for own in studies.values() for recipe in own if recipe.family.learns)
    if params.data.monotone and not any(recipe.is_monotone for recipe in learners):
        raise BadSetting("data.monotone", "no variant can keep to it. Add one with model: xgboost.")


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
