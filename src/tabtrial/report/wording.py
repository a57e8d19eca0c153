"""Phrases that several findings share."""

from collections.abc import Iterable

from tabtrial.evaluation.comparisons import LEVEL, Gap
from tabtrial.evaluation.ranking import Entry, Ranking
from tabtrial.evaluation.summary import difference, figure


def label(ranking: Ranking) -> str:
    return ranking.task.about().label


def listing(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def few(entries: list[Entry], noun: str) -> str:
    return listing(e.title for e in entries) if len(entries) < 4 else f"{len(entries)} {noun}"


def changes(entry: Entry) -> str:
    return ", ".join(f"{name} {value}" for name, value in entry.changes.items())


def behind(ranking: Ranking, entry: Entry, leader: Entry, gap: Gap) -> str:
    """To follow "X is"."""
    if gap.is_real:
        low, high = gap.worse_by(ranking.task.sign)
        size, least, most = (
            difference(one, leader.score) for one in (abs(gap.size), *sorted([abs(low), abs(high)]))
        )
        return (
            f"{'worse' if low > 0 else 'better'} by {size} ({LEVEL:.0%} interval {least} to {most})"
        )
    if ranking.verdict(gap, leader) == "tied":
        return f"tied ({figure(entry.score)})"
    return f"unclear ({figure(entry.score)}; {remedy(ranking, gap, leader)} would tell)"


def remedy(ranking: Ranking, gap: Gap, leader: Entry) -> str:
    times = gap.to_settle(ranking.task.sign, ranking.task.error(leader.score))
    what = "seeds" if gap.from_seeds else ranking.blocks.noun
    return (
        f"about {max(round(times), 2)} times as many {what}" if times < 50 else f"far more {what}"
    )
