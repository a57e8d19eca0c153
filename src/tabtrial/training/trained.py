"""What training leaves behind, for the later stages to read without TensorFlow."""

from typing import Any

import numpy as np

from tabtrial.core.store import Array, Record
from tabtrial.features.encoding import Features
from tabtrial.models.evidence import Evidence, gather_evidence, mean_score
from tabtrial.models.fold_data import FoldData
from tabtrial.models.members import Member
from tabtrial.models.task import Task
from tabtrial.training.jobs import Outcome, Result


class Fitted(Record):
    """The fits of a variant that did not diverge."""

    members: list[Member]
    evidence: Evidence
    scores: dict[str, float]  # Each metric's mean over the fits.
    predicted: Array  # (validation rows, outputs): the mean over seeds.


class Described(Record):
    """What a variant is, and how its training went."""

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

    @property
    def title(self) -> str:
        return self.name if self.role == "blend" else f"{self.study}/{self.name}"

    @property
    def may_win(self) -> bool:
        """The best of many trials is partly luck, so only its rerun on fresh seeds may."""
        return self.role not in ("sensitivity", "trial")

    @property
    def has_optimizer(self) -> bool:
        return self.circumstances is not None


class Trained(Described):
    feature_set: int  # Its place in `TrainedStudy.feature_sets`.
    fitted: Fitted | None

    @property
    def score(self) -> float:
        return self.fitted.evidence.score if self.fitted else float("nan")


class TrainedStudy(Record):
    task: Task
    feature_sets: list[list[Features]]  # Each as fitted on each fold.
    variants: list[Trained]
    notes: list[str]


def summarize(results: list[Result], data: FoldData) -> Fitted:
    """`results` go seed by seed, and fold by fold within a seed."""
    task, folds = data.task, [data.truth.take(rows) for rows in data.validation]
    predictions = [result.predicted for result in results]
    seeds = [predictions[i : i + len(folds)] for i in range(0, len(predictions), len(folds))]
    predicted = sum(map(np.concatenate, seeds)) / len(seeds)
    return Fitted(
        members=[result.member for result in results],
        evidence=gather_evidence(task, folds, seeds),
        scores={name: mean_score(task, folds, seeds, name) for name in task.metrics},
        predicted=np.asarray(predicted, np.float32 if task.classes else np.float64),
    )


def mean_curve(outcomes: list[Outcome]) -> Array:
    """A fit that stopped early holds its last point, so the mean is always over the same fits."""
    curves = [outcome.curve for outcome in outcomes if len(outcome.curve)]
    if not curves:
        return np.empty((0, 3))
    longest = max(curves, key=len)
    held = [np.pad(c[:, 1:], [(0, len(longest) - len(c)), (0, 0)], "edge") for c in curves]
    return np.column_stack([longest[:, 0], np.mean(held, axis=0)])
