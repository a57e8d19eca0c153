"""From a predictor's outputs to predictions."""

from typing import Any

import numpy as np

from tabtrial.core.store import Array
from tabtrial.features.normalizers import Scaler
from tabtrial.models.task import Task

NEVER = -30.0  # The log-odds of a class that a fold's training rows lack.


def probabilities(xp: Any, logits: Any) -> Any:
    """(rows, outputs) -> (rows, classes). One output is the log-odds of the second class."""
    if logits.shape[-1] == 1:
        logits = xp.concatenate([0 * logits, logits], -1)
    odds = xp.exp(logits - xp.max(logits, -1, keepdims=True))
    return odds / xp.sum(odds, -1, keepdims=True)


def log_odds(shares: Array) -> Array:
    return np.asarray(np.log(np.maximum(shares, np.exp(NEVER))))


def finish(outputs: Array, target: Scaler, task: Task) -> Array:
    """(rows, outputs) -> (rows, 1) in the target's units, or (rows, classes) probabilities."""
    outputs = outputs.astype(np.float64)
    return np.asarray(probabilities(np, outputs)) if task.classes else target.undo(outputs)
