"""The results in a few plain sentences."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from tabtrial.params.recipe import OPTIMIZER_SETTINGS
from tabtrial.results.evaluate import INTERVAL
from tabtrial.results.ranking import Entry, Evaluation, Ranking
from tabtrial.results.summary import figure
from tabtrial.scoring.compare import LEVEL, Gap
from tabtrial.scoring.metrics import METRICS

K = TypeVar("K", bound=Hashable)


def findings(ranking: Ranking, evaluation: Evaluation) -> list[str]:
    return [
        *_champion(ranking, evaluation),
        *_best_variant(ranking),
        *_optimizers(ranking),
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


def how_much_worse(gap: Gap, sign: int) -> tuple[float, float]:
    """The gap's interval, turned so that positive is worse under any metric."""
    low, high = sorted([sign * gap.low, sign * gap.high])
    return low, high


def _label(ranking: Ranking) -> str:
    return METRICS[ranking.task.metric].label


def _listing(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def _few(titles: list[str], noun: str) -> str:
    return _listing(titles) if len(titles) < 4 else f"{len(titles)} {noun}"


def _behind(ranking: Ranking, entry: Entry, leader: Entry) -> str:
    gap, sign, like = ranking.gap(entry, leader), ranking.task.sign, leader.score
    low, high = how_much_worse(gap, sign)
    interval = f"{LEVEL:.0%} interval {figure(low, like)} to {figure(high, like)}"
    if not gap.is_real:
        return f"tied ({figure(entry.score)})"
    return f"{'worse' if low > 0 else 'better'} by {figure(abs(gap.size), like)} ({interval})"


def _champion(ranking: Ranking, evaluation: Evaluation) -> Iterator[str]:
    champion, metric = ranking.champion, ranking.task.metric
    what = (
        f"a blend of {champion.settings['members']}" if champion.role == "blend" else champion.title
    )
    if not evaluation.scores:
        yield (
            f"The champion is {what}. Its validation {_label(ranking)} is "
            f"{figure(ranking.champion_scores[metric])}; that score chose it, and there are "
            "no test rows, so nothing here estimates new rows."
        )
        return
    rivals = [
        f"{figure(evaluation.scores[best.title][metric])} for {name}"
        for method, name in (("linear", "the linear model"), ("constant", "a constant"))
        for best in [e for e in ranking.variants if e.method == method and e is not champion][:1]
    ]
    yield (
        f"The champion is {what}. On {evaluation.rows:,} test rows, which took no part in any "
        f"choice, its {_label(ranking)} is {figure(evaluation.scores[champion.title][metric])}"
        + (f", against {_listing(rivals)}." if rivals else ".")
    )


def _best_variant(ranking: Ranking) -> Iterator[str]:
    best, *others = ranking.variants
    tied = [entry.title for entry in others if entry.verdict == "tied"]
    if not others:
        return
    if tied:
        rest = f"it cannot be told apart from {_few(tied, 'others')}"
    else:
        rest = f"the next, {others[0].title}, is {_behind(ranking, others[0], best)}"
    yield (
        f"The best single variant is {best.title}, with a validation {_label(ranking)} of "
        f"{figure(best.score)}; {rest}."
    )


def _circumstances(entry: Entry) -> tuple[str, ...]:
    """Its study, and every setting but the feature set, the optimizer's and the seed."""
    free = {"features", "optimizer", "learning_rate", "seed", *OPTIMIZER_SETTINGS}
    return entry.study, *(f"{k}={v}" for k, v in entry.settings.items() if k not in free)


def _optimizers(ranking: Ranking) -> Iterator[str]:
    """Among networks that differ in nothing else."""
    networks = (e for e in ranking.variants if e.is_network and e.role in ("grid", "tuned"))
    groups = grouped(networks, lambda e: (e.features, *_circumstances(e)))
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
            + _listing(f"{entry.method} is {_behind(ranking, entry, best)}" for entry in others)
            + (f". It leads in {wins} of the study's {len(own)} comparisons." if own[1:] else ".")
        )


def _normalization(ranking: Ranking) -> Iterator[str]:
    """Among feature sets with the same columns, each with its best optimizer and all else equal."""
    sets = ranking.feature_sets
    networks = (
        e for e in ranking.variants if e.is_network and e.role == "grid" and e.features in sets
    )
    for group in grouped(
        networks, lambda e: (*sorted(sets[e.features].columns), *_circumstances(e))
    ).values():
        best, *others = (rivals[0] for rivals in grouped(group, lambda e: e.features).values())
        if others:
            raw = [entry for entry in others if sets[entry.features].is_raw]
            shown = {entry.features: entry for entry in [others[0], (raw or others)[-1]]}
            verdicts = [
                f"{name}{' (no normalization)' * sets[name].is_raw} is "
                + _behind(ranking, entry, best)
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
            yield (
                f"The study {entry.study} chose {changes or 'to change nothing'}. Against its "
                f"starting point ({figure(base.score)}) that is {_behind(ranking, entry, base)}, "
                "on the rows that did the choosing, so expect less on new rows."
            )


def _columns(ranking: Ranking) -> Iterator[str]:
    useful = [name for name, (loss, error) in ranking.importance.items() if loss > 2 * error]
    if useful and len(ranking.importance) > 3:
        yield f"The champion leans most on {_listing(useful[:3])}."


def _failures(ranking: Ranking, evaluation: Evaluation) -> Iterator[str]:
    truth, predicted = ranking.truth, ranking.predicted
    if classes := ranking.task.classes:
        counts = np.bincount(truth.astype(int), minlength=len(classes))
        right = np.bincount(truth.astype(int), predicted.argmax(axis=1) == truth, len(classes))
        worst = int(np.where(counts > 0, right / np.maximum(counts, 1), 2).argmin())
        yield (
            f"It is weakest on the class {classes[worst]}, and finds "
            f"{right[worst] / counts[worst]:.0%} of its {counts[worst]:,} validation rows."
        )
    elif len(truth) >= 50:
        errors = predicted[:, 0] - truth
        worst_rows = max(
            np.array_split(np.argsort(truth), 5), key=lambda r: np.abs(errors[r]).mean()
        )
        bias = errors[worst_rows].mean()
        yield (
            f"It errs most where {ranking.target} is {figure(truth[worst_rows].min())} to "
            f"{figure(truth[worst_rows].max())}: there it predicts {figure(abs(bias))} too "
            f"{'high' if bias > 0 else 'low'} on average."
        )
    if evaluation.coverage is not None:
        yield f"Its {INTERVAL:.0%} intervals hold {evaluation.coverage:.1%} of the test rows."
    if diverged := [entry.title for entry in ranking.entries if entry.verdict == "diverged"]:
        yield f"Diverged: {_few(diverged, 'variants')}."
