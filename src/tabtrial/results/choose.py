"""Rank the variants and pick the champion, on validation rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.data.table import truth_of
from tabtrial.errors import Problem
from tabtrial.features.prepare import coordinates_of
from tabtrial.model.model import Model
from tabtrial.params.project import BLEND, Params
from tabtrial.results.assemble import Candidate, Mix, assemble, mixed_predictions
from tabtrial.results.importance import permutation_importance
from tabtrial.results.ranking import Entry, Ranking, SetSummary
from tabtrial.scoring.blend import blend_shares
from tabtrial.scoring.calibration import fit_temperature, temper
from tabtrial.scoring.compare import compare
from tabtrial.scoring.metrics import Task
from tabtrial.splitting.split import Folds
from tabtrial.store import Array
from tabtrial.training.trained import Described, Trained, TrainedStudy

_BLEND_CANDIDATES = 12


@dataclass(frozen=True)
class Choice:
    ranking: Ranking
    champion: Model
    finalists: list[Model]


def choose(
    params: Params, studies: Sequence[TrainedStudy], rows: pd.DataFrame, folds: Folds
) -> Choice:
    task = studies[0].task
    truth = truth_of(rows[folds.table.target].iloc[folds.validation], task.classes)
    units = folds.units[folds.validation]
    candidates = [
        Candidate(variant, variant.fitted, study.feature_sets[variant.feature_set])
        for study in studies
        for variant in study.variants
        if variant.fitted
    ]
    if not candidates:
        raise Problem("Every variant diverged. Lower learning_rate, or set it to auto.")
    best = min(candidates, key=lambda candidate: task.badness(candidate.variant.score))
    mixes: dict[str, Mix] = {c.variant.title: [(1.0, c)] for c in candidates}
    entries = [
        _entry(variant, order, best, task, truth, units)
        for study in studies
        for order, variant in enumerate(study.variants)
    ]

    by_model = sorted(entries, key=lambda entry: task.badness(entry.model_score))
    rivals = [mixes[entry.title][0][1] for entry in by_model if entry.evidence]
    if len(blend := _blend(rivals, truth, task, params.champion.blend)) > 1:
        mixes[BLEND] = blend
        entries.append(_blend_entry(blend, truth, task))
    entries.sort(key=lambda entry: task.badness(entry.score))
    winner = min(entries, key=lambda entry: task.badness(entry.model_score)).title

    titles = (
        list(dict.fromkeys([winner, *mixes]))
        if params.champion.test_all
        else _finalists(entries, winner)
    )
    models = {
        t: assemble(t, mixes[t], task, folds.table, params.data.derive, truth) for t in titles
    }
    predicted, temperature = _calibrated(mixes[winner], truth, task)
    models[winner] = models[winner].model_copy(update={"temperature": temperature})
    numbers = {title: number for number, title in enumerate(titles)}
    ranking = Ranking(
        task=task,
        target=folds.table.target,
        coordinates=coordinates_of(params, folds),
        feature_sets={
            c.variant.features: SetSummary(
                columns=c.features[0].columns, numbers=c.features[0].numbers
            )
            for c in candidates
            if "without" not in c.variant.settings
        },
        entries=[e.model_copy(update={"finalist": numbers.get(e.title)}) for e in entries],
        champion_title=winner,
        champion_scores=task.scores(truth, predicted),
        truth=truth,
        predicted=predicted,
        units=units,
        importance=permutation_importance(models[winner], rows, folds),
    )
    return Choice(ranking, models[winner], list(models.values()))


def _entry(
    variant: Trained, order: int, best: Candidate, task: Task, truth: Array, units: Array
) -> Entry:
    described: dict[str, Any] = {
        name: getattr(variant, name) for name in Described.model_fields
    } | {"order": order}
    if (fitted := variant.fitted) is None:
        return Entry(**described)
    gap = None if variant is best.variant else compare(fitted.evidence, best.fitted.evidence, units)
    return Entry(
        **described,
        scores=fitted.scores,
        score=variant.score,
        model_score=task.score(truth, fitted.predicted),
        evidence=fitted.evidence,
        gap=gap,
        verdict="best" if gap is None else "worse" if gap.is_real else "tied",
    )


def _blend(rivals: list[Candidate], truth: Array, task: Task, most: int) -> Mix:
    """`rivals` are in order of merit. Each method's best is let in first, since variety pays."""
    firsts = {rival.variant.method: rival for rival in reversed(rivals)}
    rivals = sorted(rivals, key=lambda rival: firsts[rival.variant.method] is not rival)
    rivals = [rival for rival in rivals if rival.variant.method != "constant"][:_BLEND_CANDIDATES]
    if min(most, len(rivals)) < 2:
        return []
    shares = blend_shares(truth, [rival.fitted.predicted for rival in rivals], task, most)
    return [(float(shares[i]), rivals[i]) for i in np.argsort(-shares, kind="stable") if shares[i]]


def _blend_entry(blend: Mix, truth: Array, task: Task) -> Entry:
    scores = task.scores(truth, _calibrated(blend, truth, task)[0])
    members = ", ".join(f"{share:.0%} {candidate.variant.title}" for share, candidate in blend)
    return Entry(
        study=BLEND,
        name=BLEND,
        features="+".join(dict.fromkeys(candidate.variant.features for _, candidate in blend)),
        method=BLEND,
        settings={"model": BLEND, "members": members},
        role=BLEND,
        chosen_on_validation=["members and their shares"],
        curve=np.empty((0, 3)),
        scores=scores,
        score=scores[task.metric],
        model_score=scores[task.metric],
        verdict=BLEND,
    )


def _calibrated(mix: Mix, truth: Array, task: Task) -> tuple[Array, float]:
    predicted = mixed_predictions(mix)
    temperature = fit_temperature(truth, predicted) if task.classes else 1.0
    return temper(predicted, temperature), temperature


def _finalists(entries: list[Entry], champion: str) -> list[str]:
    """The champion, each study's best and the baselines: too few to pick from by test score."""
    firsts: dict[tuple[str, ...], str] = {}
    for entry in entries:
        if entry.evidence:
            firsts.setdefault((entry.study,), entry.title)
            if not entry.is_network:
                firsts.setdefault((entry.study, entry.method, entry.features), entry.title)
    return list(dict.fromkeys([champion, *firsts.values()]))
