"""`tabtrial.fit`: the pipeline's steps in this process, with no DVC and no files."""

import html
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from tabtrial.auto.decide import decide
from tabtrial.auto.init_summary import init_summary
from tabtrial.auto.starter import starter_params
from tabtrial.config.data import Reading
from tabtrial.config.params import parse_params
from tabtrial.config.settings import BadSetting
from tabtrial.core import paths
from tabtrial.core.errors import Problem, suggest
from tabtrial.core.imports import forget_compiled, name_given
from tabtrial.core.store import Array
from tabtrial.core.tensorflow_setup import set_up_tensorflow
from tabtrial.core.threads import one_blas_thread
from tabtrial.data.block import FRAME
from tabtrial.data.fetch import read_frames
from tabtrial.data.table import RawTable
from tabtrial.evaluation import tables
from tabtrial.evaluation.ranking import Evaluation, Ranking, Shipment
from tabtrial.evaluation.summary import summary
from tabtrial.project.pipeline import STEPS, Workspace
from tabtrial.report.findings import findings
from tabtrial.serving.answers import PredictOptions, present
from tabtrial.serving.model import Model
from tabtrial.split.sets import DevSet
from tabtrial.training.check import check_params

# Each of `init`'s options, as Python spells it, with the name that its value goes by.
_OPTIONS = {
    **{name: name for name in ("drop", "keep", "task", "metric", "coordinates", "weight")},
    **{name: name for name in ("time", "group", "independent", "kinds", "costs", "effort")},
    **{name: name for name in ("case_sensitive", "ignore_case", "greater_is_better")},
    **{name: name for name in ("quantile", "exposure", "monotone", "copies")},
    **{name: name for name in Reading.model_fields},
    "kind": "kinds",
    "cost": "costs",
    "split_column": "column",
}
_LISTS = ("drop", "keep", "coordinates", "missing", "not_missing", "case_sensitive", "ignore_case")
_SECTIONS = ("data", "split", "features", "studies", "champion")


def run_steps(work: Workspace) -> None:
    """On the table that `work` holds already. The report waits until it is asked for."""
    check_params(work.params)
    for step in (step for step in STEPS.values() if step.name not in ("fetch", "report")):
        for study in [(name,) for name in work.params.studies] if step.per_study else [()]:
            work_of(step.name)(work, *study)


def work_of(name: str) -> Callable[..., Any]:
    """A step's function. It is imported only now, because Matplotlib is slow to import."""
    return import_module(f"tabtrial.project.steps.{name}").run


@dataclass(frozen=True, repr=False)
class Result:
    """What `fit` found. In a notebook it shows as the report."""

    model: Model
    leaderboard: pd.DataFrame
    findings: list[str]
    # Under the rows' own index, each from fits that never trained on it.
    validation_predictions: pd.DataFrame
    params: str  # As `params.yaml` would have them.
    _summary: str
    _work: Workspace

    @cached_property
    def report(self) -> str:
        """The page, as HTML."""
        return work_of("report")(self._work)[0]

    def __repr__(self) -> str:
        return self._summary

    def _repr_html_(self) -> str:
        """In a frame of its own, so that the report's styles and the notebook's stay apart."""
        page = html.escape(self.report)
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:720px;border:0"></iframe>'


def fit(frame: Any, target: str, test_data: Any = None, **options: Any) -> Result:
    """Run the studies that `tabtrial init` would write, on a pandas, Polars or Arrow table.

    `options` are `init`'s, such as `time="sold"` or `drop=["id"]`. `studies` replaces that
    section of `params.yaml`; `data`, `split`, `features` and `champion` are laid over theirs.
    """
    sections = {name: _plain(own) for name in _SECTIONS if (own := options.pop(name, None))}
    set_up_tensorflow()
    forget_compiled()
    read = partial(read_frames, frame=frame, test_frame=test_data)
    try:
        given = _as_init_has_them(options) | {"source": FRAME, "target": target}
        decisions = decide(given, read, sections.get("split", {}))
        print(init_summary(decisions))
        text = _overlaid(starter_params("fit", decisions, {"source": FRAME}), sections)
        work = Workspace(parse_params(YAML(typ="safe").load(text)), text)
        table, origin = read(work.params.data)
        work.save(paths.RAW, RawTable(table.frame, origin))
        with one_blas_thread():
            run_steps(work)
    except BadSetting as bad:  # There is no params.yaml.
        raise Problem(f"{bad.key}: {bad.message}") from None

    model, folds = work.load(paths.CHAMPION, Model.load), work.load(paths.SPLIT, DevSet.load).folds
    ranking = work.load(paths.RANKING, Ranking.load)
    evaluation = work.load(paths.EVALUATION, Evaluation.load)
    shipment = work.load(paths.SHIPMENT, Shipment.load)
    positions = folds.positions[folds.validation]
    predictions = present(model, ranking.predicted, PredictOptions())
    predictions.index = _index(frame, table.lines[positions])
    return Result(
        model=model,
        leaderboard=tables.leaderboard(ranking, evaluation),
        findings=findings(ranking, evaluation, shipment),
        validation_predictions=predictions.iloc[positions.argsort()],
        params=text,
        _summary=f"{summary(ranking, evaluation)}\n{shipment.said}",
        _work=work,
    )


def _as_init_has_them(options: dict[str, Any]) -> dict[str, Any]:
    given = {}
    for name, value in options.items():
        if name not in _OPTIONS:
            raise Problem(f'fit has no option "{name}". {suggest(name, [*_OPTIONS, *_SECTIONS])}')
        if name == "metric" and callable(value):
            value = name_given(value)
        if value is not None:
            as_list = [value] if isinstance(value, str) else value
            given[_OPTIONS[name]] = list(as_list) if name in _LISTS else value
    return given


def _plain(value: Any) -> Any:
    """As YAML can hold it."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray):
        return list(map(_plain, value))
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float | None):
        raise Problem(
            f"{repr(value)[:60]} cannot stand in the settings. Give it a name, and write "
            '"__main__.NAME" as the model or the optimizer.'
        )
    return value


def _index(frame: Any, labels: Array) -> pd.Index:
    names = frame.index.names if isinstance(frame, pd.DataFrame) else [None]
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(labels, names=names)
    return pd.Index(labels, name=names[0])


def _overlaid(text: str, sections: dict[str, Any]) -> str:
    yaml, out = YAML(), io.StringIO()
    params = yaml.load(text)
    for name, section in sections.items():
        params[name] = section if name == "studies" else {**params.get(name, {}), **section}
    yaml.dump(params, out)
    return out.getvalue()
