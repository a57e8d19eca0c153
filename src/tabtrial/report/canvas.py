"""One look for every chart, and a chart as an SVG file."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from tabtrial.evaluation.ranking import Ranking

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PINK, SKY, BLACK, GREY = (
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#222222", "#888888"),
)
PALETTE = [BLUE, ORANGE, GREEN, RED, PINK, SKY, BLACK]
_METHODS = ["adam", "sgd", "momentum", "muon", "schedule_free", "adamw", "rmsprop"]

_STYLE: Any = {
    "svg.fonttype": "none",  # Text stays text, and the browser finds a font for any script.
    "svg.hashsalt": "tabtrial",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.fontsize": 8,
    "legend.edgecolor": "none",
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
}


@dataclass(frozen=True)
class Chart:
    title: str
    svg: bytes


def colour_of(method: str) -> str:
    return dict(zip(_METHODS, PALETTE, strict=True)).get(method, GREY)


@contextmanager
def chart(into: list[Chart], title: str, x: str, y: str) -> Iterator[Axes]:
    """Axes to draw on. The finished chart is appended to `into`."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # Missing glyphs.
        figure = Figure(figsize=(4.2, 3.1), layout="constrained")
        axes = figure.subplots()
        axes.set(xlabel=shortened(x, 56), ylabel=shortened(y, 42))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(_tick))
        axes.locator_params(nbins=5)
        yield axes
        file = io.BytesIO()
        # `savefig` would draw everything once more, to lay it out.
        figure.set_dpi(130)
        FigureCanvasSVG(figure).print_svg(file, metadata={"Date": None})
    into.append(Chart(title, file.getvalue()))


def legend(axes: Axes, lines: Sequence[Artist], names: Sequence[str]) -> None:
    """Above the axes, where it hides nothing."""
    columns = max(min(len(names), 48 // (max(map(len, names)) + 6)), 1)
    axes.figure.legend(lines, names, loc="outside upper right", ncols=columns, borderpad=0)


def log_scale(axes: Axes, which: str) -> None:
    axes.set(**{f"{which}scale": "log"})
    axis: Axis = getattr(axes, f"{which}axis")
    low, high = getattr(axes.dataLim, f"interval{which}")
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,), numticks=7))
    axis.set_major_formatter(FuncFormatter(_tick))
    axis.set_minor_locator(NullLocator())


def score_label(ranking: Ranking, rows: str = "") -> str:
    metric = ranking.task.about()
    unit = f" ({metric.unit.format(target=ranking.target)})" if metric.unit else ""
    return f"{rows} {metric.label}{unit}".strip()


def shortened(text: str, most: int) -> str:
    text = "".join(character for character in text if character.isprintable())
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _tick(value: float, _: object) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e4, "k")):
        if size <= abs(value) < 1e12:
            return f"{value / (1e3 if suffix == 'k' else size):g}{suffix}"
    return f"{value:g}"
