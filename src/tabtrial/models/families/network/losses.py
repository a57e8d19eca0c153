"""What training minimizes: (fits, outputs, batch), (fits, 1, batch), delta -> each row's loss."""

from collections.abc import Callable
from typing import Annotated

from tabtrial.config.settings import Kind, Positive, one_of
from tabtrial.models.families.network.forward import softplus
from tabtrial.models.families.network.optimizer import Tensor, ops


def _cross_entropy(logits: Tensor, y: Tensor, _: Tensor) -> Tensor:
    if logits.shape[1] == 1:
        return softplus(ops, logits) - y * logits
    chosen = ops.astype(y == ops.arange(logits.shape[1], dtype=y.dtype)[:, None], y.dtype)
    return (ops.logsumexp(logits, 1) - ops.sum(chosen * logits, 1))[:, None]


def _huber(output: Tensor, y: Tensor, delta: Tensor) -> Tensor:
    error = ops.abs(output - y)
    return ops.where(error <= delta, error * error / 2, delta * (error - delta / 2))


# By task; the first of each is its default.
LOSSES: dict[str, dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]]] = {
    "regression": {
        "squared": lambda output, y, _: ops.square(output - y),
        "absolute": lambda output, y, _: ops.abs(output - y),
        "huber": _huber,
    },
    "classification": {"cross_entropy": _cross_entropy},
}


class Loss(Kind):
    kind: Annotated[str, one_of("loss", *LOSSES["regression"], *LOSSES["classification"])]
    delta: Positive = 1

    def reads(self) -> tuple[str, ...]:
        return ("delta",) if self.kind == "huber" else ()
