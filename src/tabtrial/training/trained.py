"""What training leaves behind, for the later stages to read without TensorFlow."""

import itertools
from typing import Any

import numpy as np

from tabtrial.core.rows import Targets
from tabtrial.core.store import Array, Record
from tabtrial.features.folds import FoldFeatures
from tabtrial.models.evidence import Evidence, gather_evidence, mean_score
from tabtrial.models.family import Fit
from tabtrial.models.member import Member
from tabtrial.models.task import Task


class TrainedVariant(Record):
    """What a variant is, and its fits."""

    study: str
    name: str
    features: str
    without: str | None = None
    model: str
    method: str  # The optimizer, or else the model.
    # For one with an optimizer: every setting but its features and those of the optimizer.
    circumstances: str | None = None
    baseline: str | None = None  # How findings name it, if champions are set beside it.
    learns: bool = True  # From the columns.
    may_ship: bool = True  # Unless it cannot keep to `data.monotone`.
    unit: str = ""  # What its curve counts.
    recipe: dict[str, Any] = {}  # As stated, to train it again...
    length: int | None = None  # ...and how long, if it stopped early.
    printed: dict[str, str]  # Every setting in effect.
    role: str = "grid"  # Or base, sensitivity, trial, left out, combination, tuned, blend.
    parent: str | None = None  # The variant that it grew out of...
    changes: dict[str, str] = {}  # ...and how it differs.
    rate: float | None = None
    search: list[tuple[float, float]] = []
    chosen_on_validation: list[str] = []
    stopped: str | None = None  # When it lost a race, such as "after 2 of 10 fits".
    curve: Array  # (evaluations, 3): the step, and the mean training and validation scores.

    # The rest is empty if it diverged or was stopped.
    scores: dict[str, float] = {}  # Each metric's mean over the fits.
    score: float = float("nan")  # By the ranking metric.
    evidence: Evidence | None = None
    members: list[Member] = []
    predicted: Array | None = None  # (validation rows, outputs): the mean over seeds.

    @property
    def title(self) -> str:
        return self.name if self.role == "blend" else f"{self.study}/{self.name}"

    @property
    def may_win(self) -> bool:
        """The best of many trials is partly luck, so only its rerun on fresh seeds may."""
        return self.may_ship and self.role not in ("sensitivity", "trial")

    @property
    def has_optimizer(self) -> bool:
        return self.circumstances is not None


class TrainedStudy(Record):
    feature_sets: list[FoldFeatures]
    variants: list[TrainedVariant]
    notes: list[str] = []

    def features_of(self, variant: TrainedVariant) -> FoldFeatures:
        key = variant.features, variant.without
        return next(own for own in self.feature_sets if (own.name, own.without) == key)


def summarize(fits: list[Fit], task: Task, folds: list[Targets]) -> dict[str, Any]:
    """A variant's last fields. `fits` go seed by seed, and fold by fold within a seed."""
    seeds = list(itertools.batched((fit.predicted for fit in fits), len(folds), strict=True))
    predicted = sum(map(np.concatenate, seeds)) / len(seeds)
    return {
        "scores": {name: mean_score(task, folds, seeds, name) for name in task.metrics},
        "evidence": (evidence := gather_evidence(task, folds, seeds)),
        "score": evidence.score,
        "members": [fit.member for fit in fits],
        "predicted": np.asarray(predicted, np.float32 if task.classes else np.float64),
    }


def mean_curve(fits: list[Fit]) -> Array:
    """A fit that stopped early holds its last point, so the mean is always over the same fits."""
    curves = [fit.curve for fit in fits if len(fit.curve)]
    if not curves:
        return np.empty((0, 3))
    longest = max(curves, key=len)
    held = [np.pad(c[:, 1:], [(0, len(longest) - len(c)), (0, 0)], "edge") for c in curves]
    return np.column_stack([longest[:, 0], np.mean(held, axis=0)])
