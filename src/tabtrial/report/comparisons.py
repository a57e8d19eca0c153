"""Findings that set variants against each other: optimizers, normalization, tuning.

A variant's one verdict is against the best of all. These give sizes instead, so none can clash.
"""

from collections.abc import Iterator

from tabtrial.evaluation.comparisons import LEVEL, tie_margin
from tabtrial.evaluation.ranking import UNLEARNED, Entry, Ranking, SetSummary, grouped
from tabtrial.evaluation.summary import figure
from tabtrial.report.wording import by, changes, few, label, listing, remedy, share

_NAMES = {
    "sgd": "SGD",
    "momentum": "SGD with momentum",
    "adagrad": "Adagrad",
    "rmsprop": "RMSprop",
    "adam": "Adam",
    "adamw": "AdamW",
    "lion": "Lion",
    "muon": "Muon",
    "schedule_free": "Schedule-Free",
}


def best_variant(ranking: Ranking) -> Iterator[str]:
    best, *others = ranking.variants
    by_verdict = grouped(others, lambda entry: entry.verdict)
    tied, unclear = by_verdict.get("tied", []), by_verdict.get("unclear", [])
    score = f"a validation {label(ranking)} of {figure(best.score)}"
    if tied or unclear:
        said = f"No single variant is clearly best. The leaderboard starts at {score}."
        if tied:
            said += f" Tied there: {few([best, *tied], 'variants')}."
        if unclear and (gap := unclear[0].gap):
            said += (
                f" Unclear: {few(unclear, 'variants')}; for the nearest, "
                f"{remedy(ranking, gap, ranking.margin)} would tell."
            )
        yield said
    elif others and (gap := others[0].gap):
        yield (
            f"The best single variant is {best.title}, with {score}. The next, {others[0].title}, "
            f"is worse {by(ranking, gap, best)}."
        )


def optimizers(ranking: Ranking) -> Iterator[str]:
    """Among networks that differ in nothing else. The best network's study comes first."""
    networks = (e for e in ranking.entries if e.has_optimizer and e.role in ("grid", "tuned"))
    groups = grouped(networks, lambda e: (e.features, e.study, e.circumstances)).values()
    alike = [[own[0] for own in grouped(group, lambda e: e.method).values()] for group in groups]
    by_study = {own[0].study: own for own in reversed(alike) if len(own) > 1 and own[0].evidence}
    for rivals in sorted(by_study.values(), key=alike.index)[:2]:
        scope = f"{_network(rivals[0])} with the {rivals[0].features} features"
        yield _answer(ranking, "optimizer", {_name(entry): entry for entry in rivals}, scope)


def normalization(ranking: Ranking) -> Iterator[str]:
    """Among feature sets with the same columns, under the best optimizer that had several."""
    sets = ranking.feature_sets
    networks = (
        e for e in ranking.entries if e.has_optimizer and e.role == "grid" and e.features in sets
    )
    for group in grouped(
        networks, lambda e: (*sorted(sets[e.features].columns), e.study, e.circumstances, e.method)
    ).values():
        bests = [own[0] for own in grouped(group, lambda e: e.features).values()]
        if len(bests) > 1 and group[0].evidence:
            # What added inputs gain must not be credited to the normalization.
            is_alone = len({tuple(sets[entry.features].added) for entry in bests}) == 1
            rivals = {_set_name(e.features, sets[e.features], is_alone): e for e in bests}
            scope = f"{_network(group[0])} with {_name(group[0])}"
            yield _answer(ranking, "normalization" if is_alone else "feature set", rivals, scope)
            return


def _answer(ranking: Ranking, what: str, rivals: dict[str, Entry], scope: str) -> str:
    """`rivals` go by their names, the best first. Among those that are level, none leads."""
    learned = {n: e for n, e in rivals.items() if e.evidence and e.verdict != UNLEARNED}
    failed = [name for name, entry in rivals.items() if name not in learned and not entry.stopped]
    where = f"on {scope}, in the study {next(iter(rivals.values())).study}"
    no_result = f" There is no result for {listing(failed)}." if failed else ""
    if len(learned) < 2:
        return f"There is no answer on the {what}, {where}.{no_result}"

    (first, leader), *others = learned.items()
    gaps = dict(zip(dict(others), ranking.against_the_first(list(learned.values())), strict=True))
    level = {name: gap for name, gap in gaps.items() if not gap.is_real}
    beaten = [f"{name} {by(ranking, gap, leader)}" for name, gap in gaps.items() if gap.is_real]
    measure = f"Gaps are in {_error(ranking)}, with {LEVEL:.0%} intervals."
    if not level:
        said = f"The best {what} is {first}: it beats {listing(beaten)}, {where}. {measure}"
        return said + no_result

    widest = max(level.values(), key=lambda gap: gap.worse_by(ranking.task.sign)[1])
    reach = widest.worse_by(ranking.task.sign)[1]
    margin = tie_margin(gaps.values(), ranking.task.error(leader.score))
    names, most = listing(sorted([first, *level], key=str.lower)), share(ranking, reach, leader)
    if beaten:
        among = "which are level within" if reach <= margin else "which may differ by up to"
        said = (
            f"The best {what} is among {names}, {among} {most}. It beats "
            f"{listing(beaten)}, {where}. {measure}"
        )
    elif reach <= margin:
        said = (
            f"The {what} makes no difference here: any gap among {names} is at most {most} in "
            f"{_error(ranking)}, {where}."
        )
    else:
        said = (
            f"These rows cannot tell which {what} is best: a gap among {names} may be as large as "
            f"{most} in {_error(ranking)}, {where}. It would take "
            f"{remedy(ranking, widest, margin)}."
        )
    return said + no_result


def _name(entry: Entry) -> str:
    return _NAMES.get(entry.method, entry.method)


def _set_name(name: str, summary: SetSummary, is_alone: bool) -> str:
    if summary.added and not is_alone:
        return f"{name} (with {listing(summary.added)})"
    return name + " (no normalization)" * summary.is_raw


def _network(entry: Entry) -> str:
    if (hidden := entry.printed.get("hidden")) is None:
        return entry.model
    return (
        "a linear network" if hidden == "none" else f"a network of {hidden.replace('x', '×')} units"
    )


def _error(ranking: Ranking) -> str:
    perfect = ranking.task.perfect()
    return f"the distance of {label(ranking)} from {perfect:g}" if perfect else label(ranking)


def location(ranking: Ranking) -> Iterator[str]:
    names = [
        n
        for n, s in ranking.feature_sets.items()
        if set(s.columns) == set(ranking.coordinates or ())
    ]
    for entry in [entry for entry in ranking.variants if entry.features in names][:1]:
        explained = entry.scores.get("r2")
        yield (
            f"Location alone reaches a validation {label(ranking)} of {figure(entry.score)} "
            f"({entry.title})"
            + (f", which explains {explained:.0%} of the target's variance." if explained else ".")
        )


def tuning(ranking: Ranking) -> Iterator[str]:
    by_title = {entry.title: entry for entry in ranking.variants}
    winners = [entry for entry in ranking.variants if entry.role in ("combination", "tuned")]
    for entry in winners[:3]:
        if base := by_title.get(f"{entry.study}/{entry.parent}"):
            gap = ranking.gap(entry, base)
            low, high = gap.worse_by(ranking.task.sign)
            better, worse = (share(ranking, size, base) for size in (-low, high))
            outcome = f"may be {better} better or {worse} worse"
            if gap.is_real:
                outcome = f"is {'worse' if low > 0 else 'better'} {by(ranking, gap, base)}"
            yield (
                f"The study {entry.study} chose {changes(entry) or 'to change nothing'}. Against "
                f"the starting point ({figure(base.score)}), that choice {outcome}. "
                "These rows did the choosing, so expect less on new rows."
            )
