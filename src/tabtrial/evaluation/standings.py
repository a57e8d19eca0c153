"""Every variant's standing on validation rows, and the blend's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tabtrial.config.params import BLEND
from tabtrial.core.rows import Blocks, Targets
from tabtrial.core.store import Array
from tabtrial.evaluation.comparisons import against_the_best, tie_margin
from tabtrial.evaluation.ranking import UNLEARNED, Entry
from tabtrial.models.evidence import Evidence, gather_evidence, mean_score
from tabtrial.models.task import Task
from tabtrial.split.sets import DevSet
from tabtrial.training.blend import EnsembleSelection
from tabtrial.training.trained import TrainedVariant


@dataclass(frozen=True)
class Validation:
    """The validation rows of all folds. Predictions for them are (rows, outputs), in that order."""

    task: Task
    dev: DevSet

    @cached_property
    def truth(self) -> Targets:
        return self.dev.rows.truth.take(self.dev.folds.validation)

    @cached_property
    def blocks(self) -> Blocks:
        return self.dev.folds.splitter.blocks(self.truth)

    @cached_property
    def _folds(self) -> list[Targets]:
        return [self.dev.rows.truth.take(fold.validation) for fold in self.dev.folds.folds]

    def evidence(self, predicted: Array, metric: str) -> Evidence:
        return gather_evidence(self.task, self._folds, [self._by_fold(predicted)], metric)

    def scores(self, predicted: Array, metrics: Sequence[str]) -> dict[str, float]:
        """As every validation score: the mean over the folds."""
        fits = [self._by_fold(predicted)]
        # A threshold for each fold would flatter. Only training, which sees one fold, has to.
        settled = self.task.settled(self.truth, predicted)
        return {
            name: mean_score(
                self.task if name == self.task.metric else settled, self._folds, fits, name
            )
            for name in metrics
        }

    def constant(self) -> Array:
        """What each fold's training rows predict without any column."""
        truth, folds = self.dev.rows.truth, self.dev.folds.folds
        guesses = [self.task.best_constant(truth.take(fold.train)) for fold in folds]
        return self.truth.totals(np.repeat(guesses, [len(f.validation) for f in folds], axis=0))

    def _by_fold(self, predicted: Array) -> list[Array]:
        return np.split(predicted, np.cumsum([len(fold) for fold in self._folds])[:-1])


def variant_entries(variants: Sequence[TrainedVariant], validation: Validation) -> list[Entry]:
    """The best first, each with its verdict."""
    task = validation.task
    entries = [_entry(variant, order, validation) for order, variant in enumerate(variants)]
    entries.sort(key=lambda entry: task.signed_loss(entry.score))
    best, *others = (entry.evidence for entry in entries if entry.evidence)
    gaps = against_the_best(best, others, validation.blocks)
    entries[0] = entries[0].model_copy(update={"verdict": "best"})
    margin = tie_margin(gaps, task.error(best.score))
    constant = validation.evidence(validation.constant(), task.skill_metric)
    for i, gap in enumerate(gaps, 1):
        verdict = gap.verdict(task.sign, margin)
        entries[i] = entries[i].model_copy(update={"gap": gap, "verdict": verdict})

    def learned_nothing(entry: Entry) -> bool:
        """Then the rate that its search chose means nothing."""
        skill = entry.scores.get(task.skill_metric, np.nan) - constant.score
        return bool(entry.search) and task.about(task.skill_metric).sign * skill >= 0

    unlearned = {"verdict": UNLEARNED, "gap": None}
    return entries[:1] + [
        entry.model_copy(update=unlearned) if learned_nothing(entry) else entry
        for entry in entries[1:]
    ]


def blend_entry(
    variants: Sequence[TrainedVariant], validation: Validation, most: int
) -> tuple[Entry, Array] | None:
    """It, and its validation predictions, each from shares that were fitted on other rows."""
    rivals = [
        (v, v.predicted) for v in variants if v.predicted is not None and v.may_win and v.learns
    ]
    if min(most, len(rivals)) < 2:
        return None
    task, predictions = validation.task, [predicted for _, predicted in rivals]
    blender = EnsembleSelection(task, validation.truth, predictions, [v.method for v, _ in rivals])
    shares = blender.shares(most)
    mix = [
        (float(shares[i]), rivals[i][0]) for i in np.argsort(-shares, kind="stable") if shares[i]
    ]
    if len(mix) < 2:
        return None
    predicted = blender.cross_fitted(most, validation.blocks)
    scores = validation.scores(predicted, task.metrics)
    members = ", ".join(f"{share:.0%} {variant.title}" for share, variant in mix)
    entry = Entry(
        study=BLEND,
        name=BLEND,
        features="+".join(dict.fromkeys(variant.features for _, variant in mix)),
        model=BLEND,
        method=BLEND,
        printed={"model": BLEND, "members": members},
        role=BLEND,
        chosen_on_validation=["members and their shares"],
        curve=np.empty((0, 3)),
        scores=scores,
        score=scores[task.metric],
        model_score=scores[task.metric],
        verdict=BLEND,
        mix=[(share, variant.title) for share, variant in mix],
    )
    return entry, predicted


def _entry(variant: TrainedVariant, order: int, validation: Validation) -> Entry:
    fields: dict[str, Any] = dict(variant) | {"members": [], "predicted": None, "order": order}
    if variant.predicted is None:
        return Entry(**fields, verdict="stopped" if variant.stopped else "diverged")
    task = validation.task
    # Costs and thresholds reach training only where it is ranked by them.
    has_rule = bool(task.costs or task.threshold) and not task.about().decides
    decided = [name for name in task.metrics if has_rule and task.about(name).decides]
    of_model = validation.scores(variant.predicted, [task.metric, *decided])
    fields["scores"] = variant.scores | {name: of_model[name] for name in decided}
    return Entry(**fields, model_score=of_model[task.metric], mix=[(1.0, variant.title)])
