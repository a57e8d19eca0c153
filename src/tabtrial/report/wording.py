"""Phrases that several findings share."""

from collections.abc import Iterable

from tabtrial.evaluation.comparisons import Gap
from tabtrial.evaluation.ranking import Entry, Ranking
from tabtrial.evaluation.summary import difference


def label(ranking: Ranking) -> str:
    return ranking.task.about().label


def listing(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def few(entries: list[Entry], noun: str) -> str:
    return listing(e.title for e in entries) if len(entries) < 4 else f"{len(entries)} {noun}"


def changes(entry: Entry) -> str:
    return ", ".join(f"{name} {value}" for name, value in entry.changes.items())


def share(ranking: Ranking, size: float, of: Entry) -> str:
    """A difference of scores, as a share of that variant's error."""
    if not (error := ranking.task.error(of.score)) or abs(size) > 10 * error:
        return difference(size, of.score)
    return f"{size / error:z.{int(abs(size) < 0.0095 * error)}%}"


def by(ranking: Ranking, gap: Gap, leader: Entry) -> str:
    """A real gap's size, with its interval."""
    sizes = (abs(gap.size), *sorted([abs(gap.low), abs(gap.high)]))
    size, least, most = (share(ranking, one, leader) for one in sizes)
    return f"by {size} ({least} to {most})"


def remedy(ranking: Ranking, gap: Gap, margin: float) -> str:
    times = gap.to_settle(ranking.task.sign, margin)
    what = "seeds" if gap.from_seeds else ranking.blocks.noun
    return (
        f"about {max(round(times), 2)} times as many {what}" if times < 50 else f"far more {what}"
    )
