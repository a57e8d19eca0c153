"""What the terminal shows when a run ends."""

import math
from collections import Counter

import numpy as np
from tabulate import tabulate

from tabtrial.evaluation.comparisons import LEVEL
from tabtrial.evaluation.ranking import Entry, Evaluation, Ranking

_ROWS = 10


def figure(value: float, like: float = 0) -> str:
    """Four significant digits and no fewer than the units; or as many decimals as `like` gets."""
    if not math.isfinite(value):
        return ""
    size = abs(like or value) or 1000
    if not (1e-4 <= size < 1e12 and abs(value) < 1e12):
        return f"{value:.3g}"
    return f"{value:z,.{max(3 - math.floor(math.log10(size)), 0)}f}"


def difference(value: float, like: float) -> str:
    """A gap between scores such as `like`: as precise as they are, but never rounded to nothing."""
    is_lost = value and not float(figure(value, like).replace(",", "") or 1)
    return (
        np.format_float_positional(value, 1, fractional=False) if is_lost else figure(value, like)
    )


def is_useless(ranking: Ranking, evaluation: Evaluation) -> bool:
    """Whether the champion cannot be told from a constant, on all that is known of it."""
    if (gap := evaluation.against_constant) is None:
        return ranking.is_useless
    sign = ranking.task.sign
    return gap.worse_by(sign)[1] >= 0 and (ranking.is_useless or sign * gap.size >= 0)


def summary(ranking: Ranking, evaluation: Evaluation) -> str:
    metric, champion = ranking.task.metric, ranking.champion
    validation, test = f"validation_{metric}", f"test_{metric}"

    def test_score(entry: Entry) -> float:
        return evaluation.scores.get(entry.title, {}).get(metric, math.nan)

    def cells(entry: Entry) -> list[str]:
        spread = entry.evidence.spread if entry.evidence else math.nan
        scores = [figure(one, entry.score) for one in (entry.score, spread, test_score(entry))]
        return [entry.title, f"{entry.rate:g}" if entry.shown_rate else "", *scores, entry.verdict]

    shown, rest = ranking.entries[:_ROWS], ranking.entries[_ROWS:]
    header = ["variant", "rate", validation, "spread", test, "verdict"]
    sides = ["left", *["right"] * 4, "left"]
    lines = [tabulate(map(cells, shown), header, colalign=sides, disable_numparse=True)]
    if rest:
        unfinished = Counter(entry.verdict for entry in rest if not entry.mix)
        some = ", ".join(f"{count} {verdict}" for verdict, count in sorted(unfinished.items()))
        lines.append(f"... and {len(rest)} more" + f" ({some})" * bool(some))

    scores = f"{validation} {figure(champion.score)}"
    if champion.title in evaluation.scores:
        scores += f", {test} {figure(test_score(champion))}"
        ends = " to ".join(figure(end, test_score(champion)) for end in evaluation.interval or ())
        span = f" ({LEVEL:.0%}: {ends})" if ends else ""
        meaning = f"The test score describes {evaluation.new_rows}{span}."
    else:
        meaning = "There is no test score, so nothing here estimates new rows."
    lines += ["", f"Champion: {champion.title} ({scores}).", meaning]
    if is_useless(ranking, evaluation):
        lines.append("It is useless: it cannot be told from a constant prediction.")
    return "\n".join([*lines, *evaluation.remarks, *ranking.notes])
