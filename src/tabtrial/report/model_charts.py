"""Charts of where the champion is right and wrong, on validation rows."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import EngFormatter

from tabtrial.core.store import Array
from tabtrial.evaluation.calibration import reliability, roc_curve
from tabtrial.evaluation.ranking import Ranking
from tabtrial.report.canvas import BLACK, BLUE, GREY, ORANGE, PALETTE, Chart, chart, shortened

_MOST_POINTS = 6000
_MOST_CLASSES = 30


def champion_charts(ranking: Ranking, rows: pd.DataFrame) -> list[Chart]:
    """`rows` are the validation rows, in the order of the ranking's predictions."""
    charts: list[Chart] = []
    shown = np.random.default_rng(0).permutation(len(rows))[:_MOST_POINTS]
    truth, predicted, rows = ranking.truth.target[shown], ranking.predicted[shown], rows.iloc[shown]
    if classes := ranking.task.classes:
        _confusion(charts, ranking)
        _roc(charts, ranking)
        _calibration(charts, ranking)
        if len(classes) == 2:
            _trade_off(charts, ranking)
        positive = ranking.task.positive
        maps = [(f"Probability of {classes[positive]}", predicted[:, positive], False)]
        maps *= len(classes) == 2
        missed = 1 - predicted[np.arange(len(truth)), truth.astype(int)]
        maps.append(("Probability given to wrong classes", missed, False))
    else:
        _errors(charts, ranking.target, truth, predicted[:, 0])
        inputs = [name for name in ranking.importance if rows[name].dtype == float]
        if len(inputs) == len(ranking.importance) == 1:
            _against_x(charts, ranking.target, rows[inputs[0]], truth, predicted[:, 0])
        maps = [(f"Predicted {ranking.target}", predicted[:, 0], False)]
        maps.append(("Error: predicted minus actual", predicted[:, 0] - truth, True))
    for title, values, signed in maps if ranking.coordinates else ():
        _map(charts, title, rows[ranking.coordinates], values, signed)
    return charts


def effect_charts(ranking: Ranking) -> list[Chart]:
    """All on one scale, so that their slopes can be compared."""
    charts: list[Chart] = []
    classes, means = ranking.task.classes, [effect.means for effect in ranking.effects]
    for effect in ranking.effects:
        what = f"probability of {classes[effect.output]}" if classes else ranking.target
        with chart(charts, f"Effect of {effect.column}", effect.column, f"mean {what}") as axes:
            if effect.values.dtype.kind == "U":
                order, labels = np.argsort(effect.means), effect.values
                axes.plot(effect.means[order], "o", color=BLUE, ms=6)
                slant: dict[str, Any] = (
                    {"rotation": 30, "ha": "right"} if len("".join(labels)) > 36 else {}
                )
                axes.set_xticks(
                    range(len(order)), [shortened(labels[i], 14) for i in order], **slant
                )
            else:
                axes.plot(effect.values, effect.means, "o-", color=BLUE)
            if effect.values.dtype.kind == "M":
                axes.xaxis.set_major_locator(dates := AutoDateLocator(maxticks=6))
                axes.xaxis.set_major_formatter(ConciseDateFormatter(dates))
            axes.update_datalim(
                [(0, min(map(min, means))), (0, max(map(max, means)))], updatex=False
            )
            axes.autoscale_view()
    return charts


def _dots(axes: Axes, x: Array, y: Array, label: str | None = None) -> None:
    size, alpha = (4, 0.3) if len(x) > 1000 else (12, 0.6)
    axes.scatter(x, y, size, BLUE, alpha=alpha, linewidths=0, rasterized=True, label=label)


def _errors(charts: list[Chart], target: str, truth: Array, predicted: Array) -> None:
    with chart(
        charts, "Predicted against actual", f"actual {target}", f"predicted {target}"
    ) as axes:
        _dots(axes, truth, predicted)
        axes.axline((truth.mean(), truth.mean()), slope=1, color=BLACK, lw=1)
    with chart(charts, "Residuals", f"predicted {target}", "predicted minus actual") as axes:
        _dots(axes, predicted, predicted - truth)
        axes.axhline(0, color=BLACK, lw=1)


def _against_x(
    charts: list[Chart], target: str, x: pd.Series[float], truth: Array, predicted: Array
) -> None:
    with chart(charts, f"Target and prediction against {x.name}", str(x.name), target) as axes:
        _dots(axes, x.to_numpy(), truth, "actual")
        order = np.argsort(x.to_numpy())
        axes.plot(x.to_numpy()[order], predicted[order], color=ORANGE, lw=1.2, label="predicted")
        axes.legend()


def _map(
    charts: list[Chart], title: str, places: pd.DataFrame, values: Array, signed: bool
) -> None:
    latitude, longitude = places.to_numpy().T
    reach = np.quantile(np.abs(values), 0.95)
    with chart(charts, title, "longitude (°)", "latitude (°)") as axes:
        dots = axes.scatter(
            *(longitude, latitude, 5, values),
            cmap="PuOr_r" if signed else "viridis",
            vmin=-reach if signed else None,
            vmax=reach if signed else None,
            linewidths=0,
            rasterized=True,
        )
        axes.set_aspect(
            1 / max(np.cos(np.radians(np.nan_to_num(np.nanmean(latitude)))), 0.2), "datalim"
        )
        axes.figure.colorbar(dots, format=EngFormatter(sep="") if reach >= 1000 else None)


def _confusion(charts: list[Chart], ranking: Ranking) -> None:
    classes = ranking.task.classes
    counts = ranking.task.confusion(ranking.truth, ranking.predicted)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    kept = np.sort(np.argsort(np.diag(counts) - counts.sum(axis=1), kind="stable")[:_MOST_CLASSES])
    title = "Confusion matrix" + f" of the {len(kept)} most missed classes" * (
        len(kept) < len(classes)
    )
    with chart(charts, title, "predicted class", "actual class") as axes:
        image = axes.imshow(shares[np.ix_(kept, kept)], cmap="Blues", vmin=0, vmax=1, aspect="auto")
        labels = [shortened(classes[i], 12) for i in kept]
        size, upright = (9 if len(kept) < 12 else 6), len("".join(labels)) > 36
        axes.set_xticks(range(len(kept)), labels, size=size, rotation=90 * upright)
        axes.set_yticks(range(len(kept)), labels, size=size)
        axes.grid(False)
        axes.figure.colorbar(image, label="share of the actual class")
        for (i, j), count in np.ndenumerate(counts) if len(classes) <= 8 else ():
            colour = "white" if shares[i, j] > 0.5 else BLACK
            axes.text(j, i, f"{count:,.0f}", ha="center", va="center", color=colour)


def _roc(charts: list[Chart], ranking: Ranking) -> None:
    classes, truth = ranking.task.classes, ranking.truth
    present = [int(i) for i in np.unique(truth.target)]
    lines = {}
    for i in [ranking.task.positive] if len(classes) == 2 else present:
        curve = roc_curve(truth.target == i, ranking.predicted[:, i], truth.weight)
        shown = np.unique(np.linspace(0, len(curve[0]) - 1, 150).astype(int))
        lines[i] = [rates[shown] for rates in curve]
    weakest = sorted(lines, key=lambda i: np.trapezoid(lines[i][1], lines[i][0]))[:5]
    title = "ROC" + " of the five weakest classes" * (len(lines) > 5)
    with chart(charts, title, "false positive rate", "true positive rate") as axes:
        axes.plot([0, 1], [0, 1], color=GREY, lw=1)
        drawn = [axes.plot(*lines[i], color=c)[0] for i, c in zip(weakest, PALETTE, strict=False)]
        axes.legend(
            drawn, [f"{shortened(classes[i], 24)} against the rest" for i in weakest], loc=4
        )


def _calibration(charts: list[Chart], ranking: Ranking) -> None:
    classes = ranking.task.classes
    about = classes[ranking.task.positive] if len(classes) == 2 else "the predicted class"
    with chart(
        charts, "Calibration", f"stated probability of {about}", "share that came true"
    ) as axes:
        axes.plot([0, 1], [0, 1], color=GREY, lw=1)
        axes.plot(
            *reliability(ranking.truth, ranking.predicted, ranking.task.positive), "o-", color=BLUE
        )


def _trade_off(charts: list[Chart], ranking: Ranking) -> None:
    task, truth = ranking.task, ranking.truth
    label, score = task.classes[task.positive], ranking.predicted[:, task.positive]
    cuts = np.linspace(0, max(np.quantile(score, 0.995), task.cut), 60)
    rules = [task.model_copy(update={"threshold": float(cut)}) for cut in cuts]
    precision, recall = (
        np.array([rule.score(truth, ranking.predicted, metric) for rule in rules])
        for metric in ("precision", "recall")
    )
    x = f"predict {label} from this probability"
    with chart(charts, "Catching more against flagging less", x, "share") as axes:
        axes.plot(cuts, recall, color=BLUE, label="caught (recall)")
        shown = np.where(recall > 0, precision, np.nan)
        axes.plot(cuts, shown, color=ORANGE, label="flags that are right (precision)")
        axes.axvline(task.cut, color=BLACK, lw=1, label="the model's threshold")
        axes.legend()
    if task.costs:
        with chart(charts, "Cost by threshold", x, "cost of mistakes, a row") as axes:
            axes.plot(cuts, [r.score(truth, ranking.predicted, "cost") for r in rules], color=BLUE)
            axes.axvline(task.cut, color=BLACK, lw=1, label="the model's threshold")
            axes.legend()
