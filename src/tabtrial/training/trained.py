"""What training leaves behind, for the later stages to read without TensorFlow."""

import numpy as np

from tabtrial.features.feature_set import Features
from tabtrial.model.members import Member
from tabtrial.scoring.compare import Evidence, gather_evidence
from tabtrial.scoring.metrics import Task
from tabtrial.store import Array, Record
from tabtrial.training.jobs import Outcome, Pool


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
    method: str  # The optimizer, or the baseline's name.
    settings: dict[str, str]
    role: str = "grid"  # Or base, sensitivity, trial, left out, combination, tuned, blend.
    parent: str | None = None  # The variant that it grew out of...
    changes: dict[str, str] = {}  # ...and how it differs.
    rate: float | None = None
    search: list[tuple[float, float]] = []
    chosen_on_validation: list[str] = []
    curve: Array  # (evaluations, 3): the step, and the mean training and validation scores.

    @property
    def title(self) -> str:
        return self.name if self.role == "blend" else f"{self.study}/{self.name}"

    @property
    def is_network(self) -> bool:
        return self.settings["model"] == "network"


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


def summarize(outcomes: list[Outcome], pool: Pool) -> Fitted | None:
    """`outcomes` go seed by seed, and fold by fold within a seed."""
    if not all(np.isfinite(outcome.score) for outcome in outcomes):
        return None
    task, folds = pool.task, len(pool.validation)
    pairs = [
        (pool.truth[pool.validation[outcome.member.fold]], np.asarray(outcome.predicted))
        for outcome in outcomes
    ]
    scores = {name: np.array([task.score(*pair, name) for pair in pairs]) for name in task.metrics}
    seeds = [pairs[start : start + folds] for start in range(0, len(pairs), folds)]
    influence = [np.concatenate([task.influence(*pair) for pair in seed]) for seed in seeds]
    predicted = sum(np.concatenate([p for _, p in seed]) for seed in seeds) / len(seeds)
    return Fitted(
        members=[outcome.member for outcome in outcomes],
        evidence=gather_evidence(
            scores[task.metric].reshape(-1, folds), np.array(influence), task.sign > 0
        ),
        scores={name: values.mean() for name, values in scores.items()},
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
