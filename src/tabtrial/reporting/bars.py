"""The report's bars and grids. They are HTML, so that long names wrap on any screen."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tabtrial.reporting.canvas import BLUE, GREY, colour_of
from tabtrial.reporting.findings import grouped
from tabtrial.reporting.training_charts import EXPLORATORY, seed_noise, swept
from tabtrial.results.ranking import Entry, Ranking
from tabtrial.results.summary import figure

_MOST_BARS = 25


@dataclass(frozen=True)
class Bar:
    label: str
    start: float
    end: float
    text: str
    colour: str = BLUE
    dot: float | None = None


@dataclass(frozen=True)
class Bars:
    bars: list[Bar]
    line: float = 0
    left_out: int = 0

    def percent(self, value: float) -> float:
        ends = [0, self.line, *(end for bar in self.bars for end in (bar.start, bar.end))]
        return round(100 * (value - min(ends)) / (max(ends) - min(ends) or 1), 1)


@dataclass(frozen=True)
class Grid:
    study: str
    methods: list[str]
    # By feature set and method: the best variant, and whether it may equal the study's best.
    rows: dict[str, dict[str, tuple[Entry, bool]]]


def gaps(ranking: Ranking) -> Bars | None:
    """The closest rivals. Far-off ones would squeeze the intervals that matter into a line."""
    sign = ranking.task.sign
    rivals = [(entry, entry.gap) for entry in ranking.variants if entry.gap]
    bars = []
    for entry, gap in rivals[:12]:
        low, high = gap.worse_by(sign)
        text = f"{entry.verdict}: {_gap(ranking, low)} to {_gap(ranking, high)}"
        bars.append(Bar(entry.title, low, high, text, colour_of(entry.method), sign * gap.size))
    return Bars(bars, left_out=len(rivals) - len(bars)) if bars else None


def against_linear(ranking: Ranking) -> Bars | None:
    linear = next((entry for entry in ranking.variants if entry.yardstick and entry.learns), None)
    if linear is None:
        return None
    entries = [e for e in ranking.entries if e.role not in EXPLORATORY]
    entries = [
        entry
        for entry in entries
        if -1 < entry.score < 3 * max(linear.score, ranking.task.sign < 0)
    ]
    bars = (
        Bar(e.title, min(0, e.score), max(0, e.score), figure(e.score), colour_of(e.method))
        for e in entries
    )
    return _first(bars, linear.score)


def importance(ranking: Ranking) -> Bars | None:
    return _first(
        Bar(
            name,
            min(0, loss),
            max(0, loss),
            f"{_gap(ranking, loss)} ± {_gap(ranking, 2 * error)}",
            BLUE if loss > 2 * error else GREY,
        )
        for name, (loss, error) in ranking.importance.items()
    )


def left_out(ranking: Ranking) -> Bars | None:
    bases = {(entry.study, entry.name): entry for entry in ranking.variants}
    lacking, bars = [entry for entry in ranking.variants if entry.role == "left out"], []
    for entry in reversed(lacking):
        if base := bases.get((entry.study, str(entry.parent))):
            gap, sign = ranking.gap(entry, base, len(lacking)), ranking.task.sign
            low, high = gap.worse_by(sign)
            colour, text = BLUE if gap.is_real else GREY, _gap(ranking, sign * gap.size)
            bars.append(Bar(entry.title, low, high, text, colour, sign * gap.size))
    return _first(bars)


def settings(ranking: Ranking) -> Bars | None:
    """Each setting's importance: how far the score moves over its values."""
    sweeps = swept(ranking)
    noise = seed_noise(sweeps[0][0]) if sweeps else np.nan
    ranges = ((f"{b.study}: {name}", np.ptp([e.score for e in es])) for b, name, es in sweeps)
    return _first(
        (Bar(label, 0, size, _gap(ranking, size)) for label, size in ranges), np.nan_to_num(noise)
    )


def grids(ranking: Ranking) -> list[Grid]:
    found = []
    plain = (entry for entry in ranking.entries if entry.role == "grid")
    for study, entries in grouped(plain, lambda entry: entry.study).items():
        methods = list(dict.fromkeys(e.method for e in sorted(entries, key=lambda e: e.order)))
        rows: dict[str, dict[str, tuple[Entry, bool]]] = {}
        cells = [best for best, *_ in grouped(entries, lambda e: (e.features, e.method)).values()]
        rivals = [entry for entry in cells if entry.evidence]
        gaps = zip(rivals[1:], ranking.contest(rivals) if rivals else [], strict=True)
        worse = {entry.title for entry, gap in gaps if gap.is_real}
        for entry in cells:
            is_close = bool(entry.evidence) and entry.title not in worse
            rows.setdefault(entry.features, {})[entry.method] = entry, is_close
        if len(rows) > 1 and all(len(row) > 1 for row in rows.values()):
            found.append(Grid(study, methods, rows))
    return found


def _gap(ranking: Ranking, size: float) -> str:
    """A difference of scores, as precise as the scores themselves."""
    return figure(size, ranking.variants[0].score)


def _first(bars: Iterable[Bar], line: float = 0) -> Bars | None:
    bars = list(bars)
    return Bars(bars[:_MOST_BARS], line, max(len(bars) - _MOST_BARS, 0)) if bars else None
