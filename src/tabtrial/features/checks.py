"""What can be wrong with a study only given the table. It is found before any training."""

import itertools
from collections.abc import Mapping

import pandas as pd

from tabtrial import limits
from tabtrial.features.encoders import ONE_HOT_LEVELS
from tabtrial.features.geography import GEOGRAPHY_INPUTS
from tabtrial.normalizers import AUTO_TARGET, OutOfDomain, Step, fit_scaler
from tabtrial.params.recipe import LOSSES, Recipe
from tabtrial.scoring.metrics import Task
from tabtrial.settings import BadSetting
from tabtrial.splitting.split import Folds
from tabtrial.store import Array


def most_inputs(frame: pd.DataFrame, located: bool) -> int:
    """About how many inputs these columns will give, to size a job before it starts."""
    widths = (
        min(values.nunique(), ONE_HOT_LEVELS + 2) if values.dtype == "category" else 1
        for _, values in frame.items()
    )
    return sum(widths) + GEOGRAPHY_INPUTS * located


def check_recipe(recipe: Recipe, key: str, task: Task) -> None:
    if recipe.loss and recipe.loss.kind not in LOSSES[task.kind]:
        message = (
            f"{recipe.loss.kind} is not for {task.kind}. Use {' or '.join(LOSSES[task.kind])}."
        )
        raise BadSetting(f"{key}.loss", message)
    if recipe.early_stopping and recipe.early_stopping.metric:
        task.require(recipe.early_stopping.metric, f"{key}.early_stopping.metric")


def check_target(recipes: list[Recipe], key: str, default: list[Step], truth: Array) -> None:
    for chain in {str(r.normalize_target): r.normalize_target for r in recipes}.values():
        try:
            fit_scaler(default if chain is None else chain, truth, AUTO_TARGET)
        except OutOfDomain as error:
            place = "data" if chain is None else key
            raise BadSetting(f"{place}.normalize_target", str(error)) from None


def check_inputs(key: str, folds: Folds, inputs: int) -> None:
    """`inputs` counts those of all the study's feature sets."""
    rows = sum(len(fold.train) + len(fold.validation) for fold in folds.folds)
    limits.require_memory(
        rows * inputs * limits.BYTES_PER_FEATURE_VALUE,
        f"params.yaml: {key}: {rows:,} rows (over all folds) of {inputs:,} inputs",
        "Lower split.folds, set split.rows, or give the study fewer feature sets or columns.",
    )


def check_predictions(recipes: list[Recipe], key: str, folds: Folds, task: Task) -> None:
    # Besides each seed's, a variant keeps their mean and each row's pull on its score.
    values = sum(recipe.seeds + 2 for recipe in recipes) * len(folds.validation) * task.outputs
    limits.require_memory(
        values * limits.BYTES_PER_PREDICTION,
        f"params.yaml: {key}: its variants' {values:,} validation predictions",
        "Vary fewer values, or lower seeds or split.validation.",
    )


def check_networks(
    recipes: list[Recipe], key: str, folds: Folds, task: Task, inputs: Mapping[str, int]
) -> None:
    """`inputs` has each feature set's width."""
    first, kept = folds.folds[0], 0
    scored = limits.SCORED_TRAINING_ROWS + min(len(first.validation), limits.SCORED_VALIDATION_ROWS)
    for recipe in (recipe for recipe in recipes if recipe.model == "network"):
        widths = [inputs[recipe.features] * (1 + recipe.embedding), *recipe.hidden, task.outputs]
        weights = sum((before + 1) * after for before, after in itertools.pairwise(widths))
        if weights > limits.WEIGHTS:
            message = f"{weights:,} weights are more than the limit of {limits.WEIGHTS:,}."
            raise BadSetting(f"{key}.hidden", f"{message} Use fewer or narrower layers.")
        rows = max(min(recipe.batch_size, len(first.train)), scored)
        limits.require_memory(
            rows * sum(widths) * limits.BYTES_PER_ACTIVATION,
            f"params.yaml: {key}: {sum(widths):,} units on {rows:,} rows at once",
            "Lower hidden or batch_size.",
        )
        kept += weights * recipe.seeds * len(folds.folds)
    limits.require_memory(
        kept * limits.BYTES_PER_WEIGHT,
        f"params.yaml: {key}: the {kept:,} weights of all its fits",
        "Lower hidden, seeds or split.folds, or vary fewer values.",
    )
