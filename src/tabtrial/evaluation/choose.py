"""Rank the variants and pick the champion, on validation rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tabtrial.config.params import BLEND, Params
from tabtrial.config.settings import BadSetting
from tabtrial.core.errors import Problem, suggest
from tabtrial.core.store import Array
from tabtrial.data.names import require
from tabtrial.evaluation.assemble import assemble, parts_of
from tabtrial.evaluation.calibration import fit_quantile_shift, fit_residuals, fit_temperature
from tabtrial.evaluation.comparisons import compare
from tabtrial.evaluation.inspection import partial_dependence, permutation_importance
from tabtrial.evaluation.ranking import Entry, Ranking, SetSummary, mix_of
from tabtrial.evaluation.standings import Validation, blend_entry, variant_entries
from tabtrial.features.monotone import Monotone
from tabtrial.features.plan import coordinates_of
from tabtrial.models.task import Task
from tabtrial.models.task_settings import with_decision_rule
from tabtrial.serving.model import Model, ReferenceScores, Roles
from tabtrial.serving.profile import ColumnProfile, describe_columns
from tabtrial.split.sets import DevSet
from tabtrial.training.normalize import plain_task
from tabtrial.training.trained import TrainedStudy


def choose(
    params: Params, studies: Sequence[TrainedStudy], dev: DevSet
) -> tuple[Ranking, list[Model]]:
    """The ranking, and the finalists with the champion first."""
    validation = Validation(with_decision_rule(plain_task(params, dev), params.champion), dev)
    task, variants = validation.task, [variant for study in studies for variant in study.variants]
    predictions = {one.title: one.predicted for one in variants if one.predicted is not None}
    if not (trained := len(predictions)):
        raise Problem("Every variant diverged. Lower learning_rate, or set it to auto.")
    entries = variant_entries(variants, validation)
    if blend := blend_entry(variants, validation, params.champion.blend):
        entries = sorted([blend[0], *entries], key=lambda entry: task.signed_loss(entry.score))
        predictions[BLEND] = blend[1]

    winner = _winner(entries, params.champion.variant)
    finalists = _finalists(entries, winner, params.champion.test_all)
    mixes = [mix_of(entry, entries) for entry in finalists]
    about = _About(_roles(params, dev), describe_columns(dev), validation)
    models = []
    for entry, mix in zip(finalists, mixes, strict=True):
        parts = parts_of(mix, studies)
        model = assemble(entry.title, parts, task, dev.folds.table, params.data.derive)
        models.append(about.finished(model, entry, predictions[entry.title]))
    predicted = models[0].calibrated(predictions[winner.title])
    numbers = {entry.title: number for number, entry in enumerate(finalists)}
    # A single variant was picked on these rows as the best of many. The blend was not.
    chances = 1 if winner.role == BLEND else trained
    unshared = parts_of(mixes[0], studies, for_new_rows=False)
    by_fold = models[0].model_copy(update={"parts": unshared})
    ranking = Ranking(
        task=models[0].task,
        target=dev.folds.table.target,
        coordinates=about.roles.position or None,
        feature_sets={
            features.name: SetSummary.of(features.fitted[0])
            for study in studies
            for features in map(study.features_of, (one for one in study.variants if one.members))
            if not features.without
        },
        entries=[e.model_copy(update={"finalist": numbers.get(e.title)}) for e in entries],
        notes=sorted({note for study in studies for note in study.notes})
        + _monotone_note(about.roles, task),
        champion_title=winner.title,
        truth=validation.truth,
        blocks=validation.blocks,
        predicted=predicted,
        constant=task.best_constant(dev.rows.truth),
        against_constant=compare(
            validation.evidence(predicted, task.skill_metric),
            validation.evidence(validation.constant(), task.skill_metric),
            validation.blocks,
            chances,
        ),
        importance=(importance := permutation_importance(by_fold, dev)),
        effects=partial_dependence(by_fold, dev, importance),
    )
    return ranking, models


def _winner(entries: list[Entry], named: str | None) -> Entry:
    """`entries` are in order of merit."""
    if not (trained := [entry for entry in entries if entry.mix and entry.may_ship]):
        raise BadSetting("data.monotone", "every variant that keeps to it diverged.")
    if named is None:
        return next((entry for entry in trained if entry.may_win), trained[0])
    found = [e for e in entries if named == e.title] or [e for e in entries if named == e.name]
    if len(found) == 1 and not found[0].may_ship:
        raise BadSetting("champion.variant", f"{named} cannot keep to data.monotone. Name another.")
    if len(found) == 1 and found[0].mix:
        return found[0]
    if len(found) == 1 and found[0].stopped:
        remedy = f"Name another, or remove studies.{found[0].study}.race."
        raise BadSetting("champion.variant", f"{named} was stopped in a race. {remedy}")
    if len(found) == 1:
        raise BadSetting("champion.variant", f"{named} diverged. Name another.")
    remedy = suggest(named, [entry.title for entry in found or trained])
    raise BadSetting("champion.variant", f'"{named}" is not one variant. {remedy}')


def _finalists(entries: list[Entry], winner: Entry, test_all: bool) -> list[Entry]:
    """The champion, each study's best and the baselines: too few to pick from by test score."""
    firsts: dict[tuple[str, ...], Entry] = {}
    for entry in entries:
        if test_all and entry.mix:
            firsts[(entry.title,)] = entry
        elif entry.evidence:
            firsts.setdefault((entry.study,), entry)
            if not entry.has_optimizer:
                firsts.setdefault((entry.study, entry.method, entry.features), entry)
    return list({entry.title: entry for entry in [winner, *firsts.values()]}.values())


def _monotone_note(roles: Roles, task: Task) -> list[str]:
    what = f'probability of "{task.classes[-1]}"' if task.classes else "prediction"
    kept = [f"never {'falls' if s > 0 else 'rises'} with {n}" for n, s in roles.monotone.items()]
    said = f"The champion's {what} {', and '.join(kept)}. Only models that guarantee it could win."
    return [said] * bool(kept)


def _roles(params: Params, dev: DevSet) -> Roles:
    def named(name: str) -> str:
        return require(name, dev.folds.table.file_columns, "split")

    return Roles(
        position=coordinates_of(params.data, dev.folds) or [],
        weight=params.data.weight and named(params.data.weight),
        group=params.split.group and named(params.split.group),
        time=list(map(named, params.split.time)),
        clusters=list(map(named, params.split.clusters)),
        monotone=Monotone.of(params.data, (), dev.folds).directions,
    )


@dataclass(frozen=True)
class _About:
    """What every finalist learns of the rows, beside its fits."""

    roles: Roles
    profile: dict[str, ColumnProfile]
    validation: Validation

    def finished(self, model: Model, entry: Entry, predicted: Array) -> Model:
        """`predicted` are its validation predictions, which give its intervals or its decisions."""
        truth, blocks = self.validation.truth, self.validation.blocks
        unconstrained = self.roles.model_copy(update={"monotone": {}})
        more: dict[str, Any] = {
            "roles": self.roles if entry.may_ship else unconstrained,
            "profile": {name: self.profile[name] for name in model.columns},
            "validated": ReferenceScores(
                rows=f"{len(truth):,} validation rows", scores=entry.scores
            ),
        }
        if model.task.classes:
            more["temperature"] = fit_temperature(truth, predicted)
        elif model.task.quantile:
            more["quantile_shift"] = fit_quantile_shift(model.task, truth, predicted, blocks)
        model = model.model_copy(update=more)
        predicted = model.calibrated(predicted)
        if model.task.classes:
            return model.model_copy(update={"task": model.task.settled(truth, predicted)})
        return model.model_copy(update={"residuals": fit_residuals(truth, predicted[:, 0], blocks)})
