"""Findings that set variants against each other: optimizers, normalization, tuning."""

from collections.abc import Iterator

from tabtrial.evaluation.ranking import Ranking, grouped
from tabtrial.evaluation.summary import figure
from tabtrial.report.wording import behind, changes, few, label, listing, remedy


def best_variant(ranking: Ranking) -> Iterator[str]:
    best, *others = ranking.variants
    by_verdict = grouped(others, lambda entry: entry.verdict)
    said = []
    if tied := by_verdict.get("tied"):
        said.append(f"Tied with that variant: {few(tied, 'others')}.")
    if (unclear := by_verdict.get("unclear")) and (gap := unclear[0].gap):
        said.append(
            f"Too close to call: {few(unclear, 'others')}. "
            f"For the nearest, {remedy(ranking, gap, best)} would tell."
        )
    if not said and others and (gap := others[0].gap):
        said.append(f"The next, {others[0].title}, is {behind(ranking, others[0], best, gap)}.")
    if said:
        yield (
            f"The best single variant is {best.title}, with a validation {label(ranking)} of "
            f"{figure(best.score)}. {' '.join(said)}"
        )


def optimizers(ranking: Ranking) -> Iterator[str]:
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
            + listing(
                f"{entry.method} is {behind(ranking, entry, best, gap)}"
                for entry, gap in zip(others, ranking.against_the_first(own[0]), strict=True)
            )
            + f". Of the study's {len(own)} comparisons, {best.method} leads in {wins}"
            * (len(own) > 1)
            + "."
        )


def normalization(ranking: Ranking) -> Iterator[str]:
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
                zip(
                    (e.features for e in others),
                    ranking.against_the_first([best, *others]),
                    strict=True,
                )
            )
            raw = [entry for entry in others if sets[entry.features].is_raw]
            shown = {entry.features: entry for entry in [others[0], (raw or others)[-1]]}
            verdicts = [
                f"{name}{' (no normalization)' * sets[name].is_raw} is "
                + behind(ranking, entry, best, gaps[name])
                for name, entry in shown.items()
            ]
            yield (
                f"Normalization: in the study {best.study}, {best.features} scores best "
                f"({figure(best.score)}); {listing(verdicts)}."
            )
            return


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
            verdict = behind(ranking, entry, base, ranking.gap(entry, base))
            yield (
                f"The study {entry.study} chose {changes(entry) or 'to change nothing'}. Against "
                f"the starting point ({figure(base.score)}), that choice is {verdict}. "
                "These rows did the choosing, so expect less on new rows."
            )
