"""What can be wrong with a study only given the table. It is found before any training."""

import numpy as np
import pandas as pd

from tabtrial import limits
from tabtrial.features.encoders import ONE_HOT_LEVELS
from tabtrial.features.geography import GEOGRAPHY_INPUTS
from tabtrial.features.normalizers import AUTO_TARGET, OutOfDomain, fit_scaler
from tabtrial.params.base import bad_setting
from tabtrial.params.features import Step
from tabtrial.params.recipe import LOSSES, Recipe
from tabtrial.scoring.metrics import Task
from tabtrial.store import Array


def most_inputs(frame: pd.DataFrame, located: bool) -> int:
    """About how many inputs these columns will give, to size a job before it starts."""
    widths = (
        min(values.nunique(), ONE_HOT_LEVELS + 2) if values.dtype == "category" else 1
        for _, values in frame.items()
    )
    return sum(widths) + GEOGRAPHY_INPUTS * located


def check_room(study: str, rows: int, inputs: int, predictions: int) -> None:
    limits.require_memory(
        rows * inputs * limits.BYTES_PER_FEATURE_VALUE,
        f"params.yaml: studies.{study}: {rows:,} rows (over all folds) of {inputs:,} inputs",
        "Lower split.folds, set split.rows, or give the study fewer feature sets or columns.",
    )
    limits.require_memory(
        predictions * limits.BYTES_PER_PREDICTION,
        f"params.yaml: studies.{study}: its variants' {predictions:,} validation predictions",
        "Vary fewer values, or lower split.validation.",
    )


def check_recipe(recipe: Recipe, study: str, task: Task, inputs: int) -> None:
    key = f"studies.{study}"
    if recipe.loss and recipe.loss.kind not in LOSSES[task.kind]:
        message = (
            f"{recipe.loss.kind} is not for {task.kind}. Use {' or '.join(LOSSES[task.kind])}."
        )
        raise bad_setting(f"{key}.loss", message)
    if recipe.early_stopping and recipe.early_stopping.metric:
        task.require(recipe.early_stopping.metric, f"{key}.early_stopping.metric")
    widths = [inputs * (1 + recipe.embedding), *recipe.hidden, task.outputs]
    weights = int(np.dot(np.add(widths[:-1], 1.0), widths[1:]))
    if recipe.model == "network" and weights > limits.WEIGHTS:
        message = f"{weights:,} weights are more than the limit of {limits.WEIGHTS:,}. Use less."
        raise bad_setting(f"{key}.hidden", message)


def check_target(recipes: list[Recipe], default: list[Step], study: str, truth: Array) -> None:
    for chain in {str(r.normalize_target): r.normalize_target for r in recipes}.values():
        try:
            fit_scaler(default if chain is None else chain, truth, AUTO_TARGET)
        except OutOfDomain as error:
            key = "data" if chain is None else f"studies.{study}"
            raise bad_setting(f"{key}.normalize_target", str(error)) from None
