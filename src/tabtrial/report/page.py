"""Put the report together: one HTML file that needs nothing else."""

import base64
import platform
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2
import pandas as pd

import tabtrial
from tabtrial.config.params import Params
from tabtrial.core.digests import TENSORFLOW, XGBOOST, installed
from tabtrial.core.errors import redact
from tabtrial.data.table import Origin
from tabtrial.evaluation.comparisons import LEVEL
from tabtrial.evaluation.ranking import Evaluation, Ranking, Shipment
from tabtrial.evaluation.summary import difference, figure
from tabtrial.features.derive import with_derived
from tabtrial.report import bars, columns, training_charts
from tabtrial.report.canvas import chart, colour_of, score_label
from tabtrial.report.findings import findings
from tabtrial.report.model_charts import champion_charts, effect_charts
from tabtrial.report.tuning import tunings
from tabtrial.split.sets import DevSet

_MOST_TUNINGS = 6
_PACKAGES = (*TENSORFLOW, *XGBOOST, "scikit-learn", "numpy", "pandas", "dvc", "mlflow")


@dataclass(frozen=True)
class Material:
    """What the report is made from."""

    params: Params
    params_text: str
    origin: Origin
    dev: DevSet
    test: pd.DataFrame
    ranking: Ranking
    evaluation: Evaluation
    shipment: Shipment


def build_report(material: Material) -> tuple[str, dict[str, bytes]]:
    """The page, and its charts by file name."""
    ranking, folds, rows = material.ranking, material.dev.folds, material.dev.rows.frame
    training = rows.iloc[folds.folds[0].train]
    validation = rows.iloc[folds.validation]
    splits = (
        {"training": training, "validation": validation}
        if len(folds.folds) == 1
        else {"in folds": rows}
    )
    splits |= {"test": material.test} if len(material.test) else {}
    charts = {
        "champion": champion_charts(ranking, validation),
        "effects": effect_charts(ranking),
        "rates": training_charts.rate_searches(ranking),
        "curves": training_charts.curves(ranking),
        "trends": training_charts.trends(ranking),
    }
    listed = list(dict.fromkeys([ranking.target, *ranking.importance, *rows.columns]))
    page = _template().render(
        vars(material),
        folds=folds,
        findings=findings(ranking, material.evaluation, material.shipment),
        metric=ranking.task.about().label,
        unit=score_label(ranking, "Validation"),
        level=f"{LEVEL:.0%}",
        charts=charts,
        gaps=bars.gaps(ranking),
        grids=bars.grids(ranking),
        against_linear=bars.against_linear(ranking),
        importance=bars.importance(ranking),
        left_out=bars.left_out(ranking),
        settings=bars.settings(ranking),
        tunings=tunings(ranking)[:_MOST_TUNINGS],
        legend=bars.legend(ranking),
        meaning=ranking.task.about().meaning,
        splits={name: len(part) for name, part in splits.items()},
        statistics=columns.statistics(splits, listed, folds.table.kinds),
        histograms=columns.histograms(ranking, with_derived(training, material.params.data.derive)),
        params_text=redact(material.params_text),
        versions={"tabtrial": tabtrial.__version__, "Python": platform.python_version()}
        | installed(*_PACKAGES),
    )
    files = {
        f"{group}-{number}-{_slug(drawn.title)}.svg": drawn.svg
        for group, members in charts.items()
        for number, drawn in enumerate(members, 1)
    }
    return page, files


def _slug(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", title.lower())[:40].strip("-")


def warm_up() -> None:
    """Do ahead what does not depend on the result: find the fonts, and compile the page."""
    _template()
    with chart([], "", "x", "y") as axes:
        axes.scatter([0], [0], rasterized=True)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": figure,
        "difference": difference,
        "colour": colour_of,
        "count": "{:,}".format,
        "base64": lambda data: base64.b64encode(data).decode(),
    }
    return environment.get_template("page.html.jinja")
