"""The results in a few plain sentences."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from tabtrial.results.evaluate import INTERVAL
from tabtrial.results.ranking import Entry, Evaluation, Ranking
from tabtrial.results.summary import figure, is_useless
from tabtrial.scoring.compare import LEVEL, Gap
from tabtrial.scoring.metrics import METRICS

K = TypeVar("K", bound=Hashable)


def findings(ranking: Ranking, evaluation: Evaluation) -> list[str]:
    return [
        *_champion(ranking, evaluation),
        *evaluation.remarks,
        *_decisions(ranking, evaluation),
        *_best_variant(ranking),
        *_optimizers(ranking),
        *ranking.notes,
        *_normalization(ranking),
        *_location(ranking),
        *_tuning(ranking),
        *_columns(ranking),
        *_failures(ranking, evaluation),
    ]


def grouped(entries: Iterable[Entry], key: Callable[[Entry], K]) -> dict[K, list[Entry]]:
    """Groups and their members keep their order, so the best comes first in both."""
    groups: dict[K, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return groups


def _label(ranking: Ranking) -> str:
    return METRICS[ranking.task.metric].label


def _listing(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def _few(titles: list[str], noun: str) -> str:
    return _listing(titles) if len(titles) < 4 else f"{len(titles)} {noun}"


def _behind(ranking: Ranking, entry: Entry, leader: Entry, gap: Gap) -> str:
    like, (low, high) = leader.score, gap.worse_by(ranking.task.sign)
    interval = f"{LEVEL:.0%} interval {figure(low, like)} to {figure(high, like)}"
    if gap.is_real:
        return f"{'worse' if low > 0 else 'better'} by {figure(abs(gap.size), like)} ({interval})"
    if ranking.verdict(gap, leader) == "tied":
        return f"tied ({figure(entry.score)})"
    return f"unclear ({figure(entry.score)}; {_remedy(ranking, gap, leader)} would settle it)"


def _remedy(ranking: Ranking, gap: Gap, leader: Entry) -> str:
    times = gap.to_settle(ranking.task.sign, ranking.task.error(leader.score))
    what = "seeds" if gap.from_seeds else ranking.blocks.noun
    return (
        f"about {max(round(times), 2)} times as many {what}" if times < 50 else f"far more {what}"
    )


def _champion(ranking: Ranking, evaluation: Evaluation) -> Iterator[str]:
    champion, metric = ranking.champion, ranking.task.metric
    what = champion.title
    if champion.role == "blend":
        what = f"a blend of {champion.printed['members']}"
    if is_useless(ranking, evaluation):
        what = f"useless: it cannot be told from a constant prediction. It is {what}"
    if not evaluation.interval:
        yield (
            f"The champion is {what}. Its validation {_label(ranking)} is "
            f"{figure(champion.score)}; that score chose it, and there is "
            "no test score, so nothing here estimates new rows."
        )
        return
    yardsticks = grouped((e for e in ranking.variants if e.yardstick), lambda e: e.yardstick)
    rivals = [
        f"{figure(evaluation.scores[best.title][metric])} for {name}"
        for name, [best, *_] in yardsticks.items()
        if best.title != champion.title
    ]
    score = evaluation.scores[champion.title][metric]
    low, high = (figure(end, score) for end in evaluation.interval)
    yield (
        f"The champion is {what}. On {evaluation.rows:,} test rows, which stand for "
        f"{evaluation.new_rows} and took no part in any choice, its {_label(ranking)} is "
        f"{figure(score)} ({LEVEL:.0%} interval {low} to {high})"
        + (f", against {_listing(rivals)}." if rivals else ".")
    )


def _decisions(ranking: Ranking, evaluation: Evaluation) -> Iterator[str]:
    task = ranking.task
    if "recall" not in evaluation.scores.get(ranking.champion_title, {}) or task.outputs != 2:
        return
    label, scores = task.classes[task.positive], evaluation.scores[ranking.champion_title]
    yield (
        f'The champion predicts "{label}" from a probability of {task.cut:.3g}. On test rows that '
        f'catches {scores["recall"]:.1%} of those that are "{label}" (recall), and '
        f"{scores['precision']:.1%} of those that it flags are right (precision)."
        + (f" Its mistakes cost {figure(scores['cost'])} a row." if "cost" in scores else "")
    )


def _best_variant(ranking: Ranking) -> Iterator[str]:
    best, *others = ranking.variants
    by_verdict = grouped(others, lambda entry: entry.verdict)
    said = []
    if tied := by_verdict.get("tied"):
        said.append(f"it is tied with {_few([entry.title for entry in tied], 'others')}")
    if (unclear := by_verdict.get("unclear")) and (gap := unclear[0].gap):
        said.append(
            f"whether it beats {_few([entry.title for entry in unclear], 'others')} is unclear, "
            f"and {_remedy(ranking, gap, best)} would settle it for the nearest"
        )
    if not said and others and (gap := others[0].gap):
        said.append(f"the next, {others[0].title}, is {_behind(ranking, others[0], best, gap)}")
    if said:
        yield (
            f"The best single variant is {best.title}, with a validation {_label(ranking)} of "
            f"{figure(best.score)}; {'; '.join(said)}."
        )


def _optimizers(ranking: Ranking) -> Iterator[str]:
    """Among networks that differ in nothing else."""
    networks = (e for e in ranking.variants if e.has_optimizer and e.role in ("grid", "tuned"))
    groups = grouped(networks, lambda e: (e.features, e.study, e.circumstances))
    races = [
        [rivals[0] for rivals in grouped(g, lambda e: e.method).values()] for g in groups.values()
    ]
    races = [race for race in races if len(race) > 1]
    for study in list(dict.fromkeys(race[0].study for race in races))[:2]:
        own = [race for race in races if race[0].study == study]
        best, *others = own[0]
        wins = sum(race[0].method == best.method for race in own)
        yield (
            f"Optimizer: in the study {study}, {best.method} scores best on the {best.features} "
            f"features ({figure(best.score)}); "
            + _listing(
                f"{entry.method} is {_behind(ranking, entry, best, gap)}"
                for entry, gap in zip(others, ranking.contest(own[0]), strict=True)
            )
            + f". Of the study's {len(own)} comparisons, {best.method} leads in {wins}"
            * (len(own) > 1)
            + "."
        )


def _normalization(ranking: Ranking) -> Iterator[str]:
    """Among feature sets with the same columns, each with its best optimizer and all else equal."""
    sets = ranking.feature_sets
    networks = (
        e for e in ranking.variants if e.has_optimizer and e.role == "grid" and e.features in sets
    )
    for group in grouped(
        networks, lambda e: (*sorted(sets[e.features].columns), e.study, e.circumstances)
    ).values():
        best, *others = (rivals[0] for rivals in grouped(group, lambda e: e.features).values())
        if others:
            gaps = dict(
                zip((e.features for e in others), ranking.contest([best, *others]), strict=True)
            )
            raw = [entry for entry in others if sets[entry.features].is_raw]
            shown = {entry.features: entry for entry in [others[0], (raw or others)[-1]]}
            verdicts = [
                f"{name}{' (no normalization)' * sets[name].is_raw} is "
                + _behind(ranking, entry, best, gaps[name])
                for name, entry in shown.items()
            ]
            yield (
                f"Normalization: in the study {best.study}, {best.features} scores best "
                f"({figure(best.score)}); {_listing(verdicts)}."
            )
            return


def _location(ranking: Ranking) -> Iterator[str]:
    names = [
        n
        for n, s in ranking.feature_sets.items()
        if set(s.columns) == set(ranking.coordinates or ())
    ]
    for entry in [entry for entry in ranking.variants if entry.features in names][:1]:
        explained = entry.scores.get("r2")
        yield (
            f"Location alone reaches a validation {_label(ranking)} of {figure(entry.score)} "
            f"({entry.title})"
            + (f", which explains {explained:.0%} of the target's variance." if explained else ".")
        )


def _tuning(ranking: Ranking) -> Iterator[str]:
    by_title = {entry.title: entry for entry in ranking.variants}
    winners = [entry for entry in ranking.variants if entry.role in ("combination", "tuned")]
    for entry in winners[:3]:
        if base := by_title.get(f"{entry.study}/{entry.parent}"):
            changes = ", ".join(f"{name} {value}" for name, value in entry.changes.items())
            verdict = _behind(ranking, entry, base, ranking.gap(entry, base))
            yield (
                f"The study {entry.study} chose {changes or 'to change nothing'}. Against its "
                f"starting point ({figure(base.score)}) that is {verdict}, "
                "on the rows that did the choosing, so expect less on new rows."
            )


def _columns(ranking: Ranking) -> Iterator[str]:
    useful = [name for name, (loss, error) in ranking.importance.items() if loss > 2 * error]
    if useful and len(ranking.importance) > 3:
        yield f"The champion leans most on {_listing(useful[:3])}."


def _failures(ranking: Ranking, evaluation: Evaluation) -> Iterator[str]:
    truth, predicted = ranking.truth.target, ranking.predicted
    if len(classes := ranking.task.classes) > 2:
        confusion = ranking.task.confusion(ranking.truth, predicted)
        counts, right = confusion.sum(axis=1), np.diag(confusion)
        worst = int(np.where(counts > 0, right / np.maximum(counts, 1e-9), 2).argmin())
        yield (
            f"The champion is weakest on the class {classes[worst]}, and finds "
            f"{right[worst] / counts[worst]:.0%} of its {counts[worst]:,.0f} validation rows."
        )
    elif len(truth) >= 50 and not classes:
        errors = predicted[:, 0] - truth
        worst_rows = max(
            np.array_split(np.argsort(predicted[:, 0]), 5), key=lambda r: np.abs(errors[r]).mean()
        )
        bias = errors[worst_rows].mean()
        yield (
            f"The champion errs most where it predicts {figure(predicted[worst_rows].min())} to "
            f"{figure(predicted[worst_rows].max())}: there it is {figure(abs(bias))} too "
            f"{'high' if bias > 0 else 'low'} on average."
        )
    if evaluation.coverage is not None:
        yield (
            f"On test rows, the typical error is {figure(evaluation.typical_error or 0)}. The "
            f"{INTERVAL:.0%} intervals are typically {figure(evaluation.typical_width or 0)} wide, "
            f"and hold {evaluation.coverage:.1%} of the rows."
        )
    if diverged := [entry.title for entry in ranking.entries if entry.verdict == "diverged"]:
        yield f"Diverged: {_few(diverged, 'variants')}."
