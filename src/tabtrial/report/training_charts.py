"""Charts of how training went: curves, the rate search, sensitivity and tuning."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from tabtrial.evaluation.ranking import Entry, Ranking, grouped
from tabtrial.report.canvas import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    Chart,
    chart,
    colour_of,
    legend,
    log_scale,
    score_label,
    shortened,
)

MOST_PANELS = 12
_MOST_LINES = 6
_EXPLORATORY = ("sensitivity", "trial", "left out")


def _as_followed(ranking: Ranking) -> Ranking:
    """Training follows a built-in metric, also where the user's own ranks."""
    return ranking.model_copy(update={"task": ranking.task.built_in})


def curves(ranking: Ranking) -> list[Chart]:
    charts, ranking = list[Chart](), _as_followed(ranking)
    for title, entries in _panels([e for e in ranking.variants if len(e.curve) > 1]):
        with chart(charts, title, entries[0].unit, score_label(ranking)) as axes:
            lines = []
            for entry, colour in zip(entries, _colours(entries), strict=True):
                lines += axes.plot(entry.curve[:, 0], entry.curve[:, 2], color=colour)
                axes.plot(entry.curve[:, 0], entry.curve[:, 1], ":", color=colour)
            _scale_scores(axes, ranking)
            legend(axes, lines, _names(entries))
    return charts


def rate_searches(ranking: Ranking) -> list[Chart]:
    charts, ranking = list[Chart](), _as_followed(ranking)
    for title, entries in _panels([entry for entry in ranking.variants if entry.search])[:6]:
        with chart(charts, title, "learning rate", score_label(ranking, "validation")) as axes:
            lines = []
            best = min(entry.scores[ranking.task.metric] for entry in entries)
            for entry, colour in zip(entries, _colours(entries), strict=True):
                rates, scores = np.array(entry.search).T
                scores[np.abs(scores) > 20 * max(abs(best), ranking.task.sign < 0)] = np.nan
                lines += axes.plot(rates, scores, ".-", color=colour)
                if rate := entry.shown_rate:
                    height = np.interp(np.log(rate), np.log(rates), scores)
                    axes.plot(rate, height, "*", color=colour, ms=11, mec="white", mew=0.5)
            log_scale(axes, "x")
            _scale_scores(axes, ranking)
            legend(axes, lines, _names(entries))
    return charts


def trends(ranking: Ranking) -> list[Chart]:
    """For each setting of a sensitivity study, the score at each of its values. One scale."""
    charts: list[Chart] = []
    sweeps = swept(ranking)[:MOST_PANELS]
    for base, setting, entries in sweeps:
        values = [value_of(setting, entry) for entry in entries]
        order = sorted(range(len(values)), key=lambda i: _natural(values[i]))
        label = score_label(ranking, "validation")
        with chart(charts, f"{base.study}: {setting}", setting, label) as axes:
            noise = seed_noise(base)
            axes.axhspan(base.score - noise, base.score + noise, color=GREY, alpha=0.2, lw=0)
            ordered = all(_natural(value)[0] for value in values)
            axes.plot([entries[i].score for i in order], "o-" if ordered else "o", color=BLUE)
            axes.plot(order.index(0), base.score, "o", color=ORANGE, ms=7)
            alike = [e.score for other, _, own in sweeps if other.study == base.study for e in own]
            axes.update_datalim([(0, score) for score in alike], updatex=False)
            axes.autoscale_view()
            _scale_scores(axes, ranking)
            axes.set_xticks(range(len(order)), [shortened(values[i], 14) for i in order])
            axes.tick_params(axis="x", rotation=30 * (len("".join(values)) > 36))
    return charts


def swept(ranking: Ranking) -> list[tuple[Entry, str, list[Entry]]]:
    """Each base and setting of a sensitivity study, with the base and then the other values."""
    bases: dict[tuple[str | None, ...], Entry] = {
        (e.study, e.name): e for e in ranking.variants if e.role == "base"
    }
    varied = (
        e for e in ranking.variants if e.role == "sensitivity" and (e.study, e.parent) in bases
    )
    groups = grouped(varied, lambda e: (e.study, str(e.parent), *e.changes)).items()
    found = [(bases[key[:2]], key[2], [bases[key[:2]], *entries]) for key, entries in groups]
    return sorted(found, key=lambda sweep: -np.ptp([entry.score for entry in sweep[2]]))


def value_of(setting: str, entry: Entry) -> str:
    return entry.changes.get(setting) or entry.printed.get(setting, "none")


def seed_noise(entry: Entry) -> float:
    """How much the score moves from one seed to the next. NaN with a single seed."""
    by_seed = entry.evidence.by_seed if entry.evidence else np.empty(0)
    return float(by_seed.std(ddof=1)) if len(by_seed) > 1 else np.nan


def _panels(entries: list[Entry]) -> list[tuple[str, list[Entry]]]:
    shown = (entry for entry in entries if entry.role not in _EXPLORATORY)
    panels = [
        (
            f"{study}: {features}" + f" ({group[0].model})" * (not group[0].has_optimizer),
            group[start : start + _MOST_LINES],
        )
        for (study, features, _), group in grouped(
            shown, lambda e: (e.study, e.features, e.unit)
        ).items()
        for start in range(0, min(len(group), 2 * _MOST_LINES), _MOST_LINES)
    ]
    return panels[:MOST_PANELS]


def _colours(entries: Sequence[Entry]) -> list[str]:
    """An optimizer keeps its colour everywhere, unless a panel shows it more than once."""
    colours = [colour_of(entry.method) for entry in entries]
    return colours if len(set(colours)) == len(colours) else PALETTE[: len(entries)]


def _names(entries: Sequence[Entry]) -> list[str]:
    return [shortened(entry.name.removeprefix(f"{entry.features}-"), 40) for entry in entries]


def _scale_scores(axes: Axes, ranking: Ranking) -> None:
    low, high = axes.dataLim.intervaly
    if ranking.task.sign > 0 and 0 < 4 * low < high:
        log_scale(axes, "y")


def _natural(value: str) -> tuple[list[float], str]:
    try:
        return [float(part) for part in value.split("x")], ""
    except ValueError:
        return [], value
