"""`tabtrial.fit`: the pipeline's steps in this process, with no DVC and no files."""

import html
import io
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from tabtrial.auto.decide import decide
from tabtrial.auto.init_summary import init_summary
from tabtrial.auto.starter import starter_params
from tabtrial.config.params import Params, check_params, parse_params
from tabtrial.config.reading import Reading
from tabtrial.config.settings import BadSetting
from tabtrial.core.errors import Problem, suggest
from tabtrial.core.imports import forget_compiled
from tabtrial.core.store import Array
from tabtrial.core.tensorflow_setup import set_up_tensorflow
from tabtrial.core.threads import one_blas_thread
from tabtrial.data.block import FRAME
from tabtrial.data.fetch import read_frames
from tabtrial.data.table import Origin
from tabtrial.evaluation import tables
from tabtrial.evaluation.choose import Choice, choose
from tabtrial.evaluation.evaluate import evaluate, with_test_scores
from tabtrial.evaluation.ranking import Evaluation
from tabtrial.evaluation.ship import ship
from tabtrial.evaluation.summary import summary
from tabtrial.features.inputs import FittedSet
from tabtrial.features.prepare import prepare
from tabtrial.report.findings import findings
from tabtrial.serving.answers import PredictOptions, present
from tabtrial.serving.model import Model
from tabtrial.split.split import TrainTestSplit, split_table
from tabtrial.training.normalize import normalize
from tabtrial.training.runner import Runner, open_runner
from tabtrial.training.studies import train_study
from tabtrial.training.trained import TrainedStudy

# Each of `init`'s options, as Python spells it, with the name that its value goes by.
_OPTIONS = {
    **{name: name for name in ("drop", "keep", "task", "metric", "coordinates", "weight")},
    **{name: name for name in ("time", "group", "independent", "kinds", "costs", "effort")},
    **{name: name for name in ("case_sensitive", "ignore_case")},
    **{name: name for name in Reading.model_fields},
    "kind": "kinds",
    "cost": "costs",
    "split_column": "column",
}
_LISTS = ("drop", "keep", "coordinates", "missing", "not_missing", "case_sensitive", "ignore_case")
_SECTIONS = ("data", "split", "features", "studies", "champion")


@dataclass(frozen=True)
class Trial:
    """What each step gave."""

    params: Params
    origin: Origin
    parts: TrainTestSplit
    studies: list[TrainedStudy]
    choice: Choice
    evaluation: Evaluation
    champion: Model


def run_trial(params: Params, frame: pd.DataFrame, origin: Origin, runner: Runner) -> Trial:
    """The stages from `split` to `ship`."""
    check_params(params)
    parts = split_table(frame, origin, params.data, params.split)
    fitted_sets, studies = dict[str, FittedSet](), []
    for name, study in params.studies.items():
        normalized = normalize(params, name, parts.dev, fitted_sets)
        studies.append(train_study(name, study, prepare(normalized, parts.dev), runner).study)
    choice = choose(params, studies, parts.dev, runner)
    evaluation = evaluate(choice.finalists, choice.ranking, parts.test)
    champion = with_test_scores(choice.finalists[0], evaluation)
    if params.refits:
        champion = ship(
            champion,
            choice.ranking,
            params,
            (frame, origin),
            parts.dev.folds,
            parts.test.rows,
            runner,
        )
    return Trial(params, origin, parts, studies, choice, evaluation, champion)


@dataclass(frozen=True, repr=False)
class Result:
    """What `fit` found. In a notebook it shows as the report."""

    model: Model
    leaderboard: pd.DataFrame
    findings: list[str]
    # Under the rows' own index, each from fits that never trained on it.
    validation_predictions: pd.DataFrame
    params: str  # As `params.yaml` would have them.
    _trial: Trial

    @cached_property
    def report(self) -> str:
        """The page, as HTML."""
        from tabtrial.report.page import Material, build_report  # Matplotlib is slow to import.

        trial = self._trial
        dev, test = trial.parts.dev, trial.parts.test.rows.frame
        ranking, evaluation = trial.choice.ranking, trial.evaluation
        material = Material(trial.params, self.params, trial.origin, dev, test, ranking, evaluation)
        return build_report(material)[0]

    def __repr__(self) -> str:
        return summary(self._trial.choice.ranking, self._trial.evaluation)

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
        params = parse_params(YAML(typ="safe").load(text))
        table, origin = read(params.data)
        with one_blas_thread(), closing(open_runner()) as runner:
            trial = run_trial(params, table.frame, origin, runner)
    except BadSetting as bad:  # There is no params.yaml.
        raise Problem(f"{bad.key}: {bad.message}") from None

    ranking, validated = trial.choice.ranking, trial.parts.dev.folds.validation
    positions = trial.parts.dev.folds.positions[validated]
    predictions = present(trial.champion, ranking.predicted, PredictOptions())
    predictions.index = _index(frame, table.lines[positions])
    return Result(
        model=trial.champion,
        leaderboard=tables.leaderboard(ranking, trial.evaluation),
        findings=findings(ranking, trial.evaluation),
        validation_predictions=predictions.iloc[positions.argsort()],
        params=text,
        _trial=trial,
    )


def _as_init_has_them(options: dict[str, Any]) -> dict[str, Any]:
    given = {}
    for name, value in options.items():
        if name not in _OPTIONS:
            raise Problem(f'fit has no option "{name}". {suggest(name, [*_OPTIONS, *_SECTIONS])}')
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
