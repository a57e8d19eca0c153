"""Fit a study's feature sets, and find what can be wrong only given the table."""

from tabtrial.config.params import Params, scores_decisions
from tabtrial.config.settings import BadSetting
from tabtrial.core import limits
from tabtrial.features.derive import with_derived
from tabtrial.features.feature_set import FeaturePlan
from tabtrial.features.fit_sets import Earlier, Wanted, fit_sets, plan_sets
from tabtrial.features.inputs import Normalized
from tabtrial.features.normalizers import AUTO_TARGET, OutOfDomain, fit_scaler
from tabtrial.models.family import Size
from tabtrial.models.task import Task
from tabtrial.split.split import DevSet
from tabtrial.training.grid import recipes, require_all_used, require_few_variants
from tabtrial.training.recipe import Recipe


def normalize(params: Params, study: str, dev: DevSet, earlier: Earlier) -> Normalized:
    """Every study and feature set is checked, so that the last one's fault waits for no work."""
    task, plans = plain_task(params, dev), plan_sets(params.data, params.features, dev)
    deciding = params.champion.deciding(task)
    frame = with_derived(dev.rows.frame, params.data.derive)
    inputs = {name: plan.most_inputs(frame) for name, plan in plans.items()}

    expanded = {name: recipes(name, one) for name, one in params.studies.items()}
    wanted = {name: _wanted(params, name, own, plans) for name, own in expanded.items()}
    for name, own in expanded.items():
        require_all_used(name, params.studies[name], own, task.kind)
        _check_memory(name, own, dev, task, sum(inputs[features] for features, _ in wanted[name]))
        _check_families(name, own, dev, task, inputs)
        if not task.classes:
            _check_target(params, own, dev)
    # Unless a score rests on the decision, a new rule for it leaves the trained fits as they are.
    task = deciding if scores_decisions(params, expanded[study]) else task
    return fit_sets(params.data, plans, wanted[study], dev, task, earlier)


def plain_task(params: Params, dev: DevSet) -> Task:
    return params.data.task_for(dev.folds.classes, dev.rows.truth)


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
    # Besides each seed's, a variant keeps their mean and each row's pull on its score.
    values = sum(len(r.seeds) + 2 for r in own) * len(dev.folds.validation) * task.outputs
    limits.require_memory(
        values * limits.BYTES_PER_PREDICTION,
        f"params.yaml: studies.{study}: its variants' {values:,} validation predictions",
        "Vary fewer values, or lower seeds or split.validation.",
    )


def _check_families(
    study: str, own: list[Recipe], dev: DevSet, task: Task, inputs: dict[str, int]
) -> None:
    folds, weights, is_weighted = dev.folds.folds, 0, dev.rows.is_weighted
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


def _check_target(params: Params, own: list[Recipe], dev: DevSet) -> None:
    default = params.data.normalize_target
    for recipe in {str(recipe.target_chain(default)): recipe for recipe in own}.values():
        try:
            fit_scaler(chain := recipe.target_chain(default), dev.rows.target, AUTO_TARGET)
        except OutOfDomain as error:
            is_default = chain is default
            key = "data.normalize_target" if is_default else recipe.stated["normalize_target"].key
            raise BadSetting(key, str(error)) from None
