"""Cross-entropy, or log loss, on logits. Two classes may share one."""

from typing import Any

import numpy as np

from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.models.objective import Objective

SMALLEST_PROBABILITY = 1e-15
NEVER = -30.0  # The log-odds of a class that a fold's training rows lack.


def softplus(xp: Any, x: Any) -> Any:
    size = xp.abs(x)
    return (x + size) / 2 + xp.log1p(xp.exp(-size))


def probabilities(xp: Any, logits: Any) -> Any:
    """(rows, outputs) -> (rows, classes). One output is the log-odds of the second class."""
    if logits.shape[-1] == 1:
        logits = xp.concatenate([0 * logits, logits], -1)
    odds = xp.exp(logits - xp.max(logits, -1, keepdims=True))
    return odds / xp.sum(odds, -1, keepdims=True)


def log_odds(shares: Array) -> Array:
    return np.asarray(np.log(np.maximum(shares, np.exp(NEVER))))


class CrossEntropy(Objective):
    kind: str = "cross_entropy"
    task = "classification"

    def loss(self, xp: Any, outputs: Any, target: Any) -> Any:
        if outputs.shape[1] == 1:
            return softplus(xp, outputs) - target * outputs
        classes = xp.arange(outputs.shape[1], dtype=target.dtype)[:, None]
        chosen = xp.astype(target == classes, target.dtype)
        return (xp.logsumexp(outputs, 1) - xp.sum(chosen * outputs, 1))[:, None]

    def predict(self, xp: Any, outputs: Any) -> Any:
        return probabilities(xp, outputs)

    def loss_of_predictions(self, predicted: Array, target: Array) -> Array:
        return -np.log(np.maximum(predicted, SMALLEST_PROBABILITY))

    def constant(self, truth: Targets, outputs: int) -> Array:
        counts = np.bincount(truth.target.astype(int), truth.weight, outputs)
        return np.asarray(counts / counts.sum())

    def xgboost(self, outputs: int) -> dict[str, Any]:
        if outputs == 2:
            return {"objective": "binary:logistic"}
        return {"objective": "multi:softprob", "num_class": outputs}


OBJECTIVE = CrossEntropy
