"""The report's bars and grids. They are HTML, so that long names wrap on any screen."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tabtrial.evaluation.ranking import Entry, Ranking, grouped
from tabtrial.evaluation.summary import difference, figure
from tabtrial.report.canvas import BLUE, GREY, colour_of
from tabtrial.report.training_charts import seed_noise, swept, value_of

_MOST_BARS = 25
_BEST_BARS = 12
_FARTHEST = 10  # An interval is cut off at this many times the usual one's reach.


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
    reaches, bars = [gap.worse_by(sign)[1] for _, gap in rivals[:_BEST_BARS]], []
    edge = _FARTHEST * float(np.quantile(reaches or [0], 0.5, method="lower")) or np.inf
    for entry, gap in rivals[:_BEST_BARS]:
        low, high = gap.worse_by(sign)
        text = f"{entry.verdict}: {_gap(ranking, low)} to {_gap(ranking, high)}"
        start, end, dot = (min(value, edge) for value in (low, high, sign * gap.size))
        bars.append(Bar(entry.title, start, end, text, colour_of(entry.method), dot))
    return Bars(bars, left_out=len(rivals) - len(bars)) if bars else None


def against_linear(ranking: Ranking) -> Bars | None:
    linear = next((entry for entry in ranking.variants if entry.baseline and entry.learns), None)
    if linear is None:
        return None
    scored = [entry for entry in ranking.entries if np.isfinite(entry.score)]
    # A far worse one would squeeze the others' bars together.
    near = [e for e in scored if -1 < e.score < 3 * max(linear.score, ranking.task.sign < 0)]
    wanted = {entry.title for entry in (*near[:_BEST_BARS], ranking.champion, linear)}
    bars = [
        Bar(
            entry.title + " (the champion)" * (entry.title == ranking.champion_title),
            min(0, entry.score),
            max(0, entry.score),
            figure(entry.score),
            colour_of(entry.method),
        )
        for entry in scored
        if entry.title in wanted
    ]
    return Bars(bars, linear.score, len(scored) - len(bars))


def importance(ranking: Ranking) -> Bars | None:
    if not ranking.champion.learns:
        return None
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
    bars = []
    for base, setting, entries in sweeps:
        size = np.ptp([entry.score for entry in entries])
        best = min(entries, key=lambda entry: ranking.task.signed_loss(entry.score))
        text = f"{_gap(ranking, size)}; best at {value_of(setting, best)}"
        bars.append(Bar(f"{base.study}: {setting}", 0, size, text))
    return _first(bars, np.nan_to_num(noise))


def legend(ranking: Ranking) -> dict[str, str]:
    """What each colour stands for."""
    methods = dict.fromkeys(entry.method for entry in ranking.entries)
    own = {colour_of(method): method for method in methods if colour_of(method) != GREY}
    return own | ({GREY: "others"} if len(own) < len(methods) else {})


def grids(ranking: Ranking) -> list[Grid]:
    found = []
    plain = (entry for entry in ranking.entries if entry.role == "grid")
    for study, entries in grouped(plain, lambda entry: entry.study).items():
        methods = list(dict.fromkeys(entry.method for entry in entries))  # The best first.
        rows: dict[str, dict[str, tuple[Entry, bool]]] = {}
        cells = [best for best, *_ in grouped(entries, lambda e: (e.features, e.method)).values()]
        rivals = [entry for entry in cells if entry.evidence]
        gaps = zip(rivals[1:], ranking.against_the_first(rivals) if rivals else [], strict=True)
        worse = {entry.title for entry, gap in gaps if gap.is_real}
        for entry in cells:
            is_close = bool(entry.evidence) and entry.title not in worse
            rows.setdefault(entry.features, {})[entry.method] = entry, is_close
        if len(rows) > 1 and all(len(row) > 1 for row in rows.values()):
            found.append(Grid(study, methods, rows))
    return found


def _gap(ranking: Ranking, size: float) -> str:
    """A difference of scores, as precise as the scores themselves."""
    return difference(size, ranking.variants[0].score)


def _first(bars: Iterable[Bar], line: float = 0) -> Bars | None:
    bars = list(bars)
    return Bars(bars[:_MOST_BARS], line, max(len(bars) - _MOST_BARS, 0)) if bars else None
