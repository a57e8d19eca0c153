"""Small tables, and the pipeline's steps run in this process."""

import io
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from tabtrial.config.features import ZSCORE
from tabtrial.config.params import parse_params
from tabtrial.core import paths
from tabtrial.core.cache import Cache
from tabtrial.core.rows import Rows
from tabtrial.data.conventions import Spelling
from tabtrial.data.fetch import read_frames
from tabtrial.data.table import RawTable, Schema
from tabtrial.features.feature_set import FeatureUnion
from tabtrial.features.plan import FeaturePlan
from tabtrial.features.transformer import TrainingRows
from tabtrial.models.fold_data import FitSpec
from tabtrial.models.member import Stacked
from tabtrial.project.fitting import run_steps
from tabtrial.project.pipeline import Workspace
from tabtrial.project.steps import train
from tabtrial.split.sets import DevSet, Folds
from tabtrial.split.shuffled import AtRandom
from tabtrial.split.split import split_table
from tabtrial.split.splitter import Fold
from tabtrial.training import normalize as normalizing
from tabtrial.training.check import check_params
from tabtrial.training.jobs import Job, run_job
from tabtrial.training.recipe import Recipe, layer
from tabtrial.training.runner import LocalRunner

ROOT = Path(__file__).parents[1]
QUICK = {"hidden": [8], "steps": 200, "batch_size": 16, "learning_rate": 0.02}


def houses(rows=300, seed=0):
    """Numbers with gaps, a category, a boolean, a date and a position. All but `noise` matter."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "area": random.uniform(30, 200, rows).round(1),
            "rooms": random.integers(1, 7, rows),
            "town": random.choice(["Ash", "Birch", "Cedar"], rows),
            "garden": random.random(rows) < 0.5,
            "sold": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(0, 900, rows), "D"),
            "lat": random.uniform(40, 41, rows).round(4),
            "lon": random.uniform(-4, -3, rows).round(4),
            "noise": random.normal(size=rows).round(3),
        }
    )
    price = 2 * frame.area + 10 * frame.rooms + 40 * (frame.town == "Ash") + 20 * frame.garden
    frame["price"] = (price + 30 * np.sin(6 * frame.lat) + random.normal(0, 8, rows)).round(1)
    frame.loc[::17, "area"] = np.nan
    return frame


def graded(frame, labels):
    """The same rows, with the price cut into classes."""
    return frame.assign(price=np.array(labels)[pd.qcut(frame.price, len(labels), labels=False)])


def settings(study=None, data=None, **sections):
    return {
        "data": {"source": "table.csv", "target": "price", **(data or {})},
        "split": {},
        "features": {"plain": {}},
        "studies": {"main": {"features": "plain", **(QUICK if study is None else study)}},
    } | sections


def to_yaml(value):
    text = io.StringIO()
    YAML().dump(value, text)
    return text.getvalue()


def read(frame, given):
    params = parse_params(given)
    check_params(params)
    table, origin = read_frames(params.data, frame)
    return params, table.frame, origin


def cut(frame, given):
    params, *table = read(frame, given)
    return params, split_table(*table, params.data, params.split)


def normalize(frame, given, study="main"):
    """The study's `Normalized`, its development set, and each feature set's inputs."""
    params, parts = cut(frame, given)
    normalized = normalizing.normalize(params, study, parts.dev, Cache())
    inputs = [one.inputs(parts.dev) for one in normalized.sets]
    truth = parts.dev.rows.truth.take(parts.dev.folds.stacked)
    return SimpleNamespace(
        **dict(normalized), dev=parts.dev, inputs=inputs, truth=truth, whole=normalized
    )


def data_of(frame, objective=None, **sections):
    made = normalize(frame, settings(**sections))
    fitted = made.sets[0].features.fitted
    return made.whole.fold_data(
        made.dev, fitted, made.inputs[0], objective or made.task.objective, made.normalize_target
    )


def recipe(**given):
    return Recipe.of(layer(given))


def fit_once(data, rate=0.02, report=lambda _: None, seed=0, **changes):
    own = recipe(**QUICK | changes)
    if "loss" in changes:
        data = replace(data, objective=own.objective(data.task))
    return run_job(Job(own, (FitSpec(rate, seed, 0),)), data, report)[0]


def trial(frame, given, runner=None):
    """Every step from split to ship. `runner` trains the studies."""
    params, table, origin = read(frame, given)
    work = Workspace(params, to_yaml(given))
    work.save(paths.RAW, RawTable(table, origin))
    with closing(runner or LocalRunner()) as own:
        left_open = SimpleNamespace(run=own.run, close=lambda: None)
        with mock.patch.object(train, "open_runner", return_value=left_open):
            run_steps(work)
    ranking = work.load(paths.RANKING, None)
    studies = [work.load(paths.STUDIES / name, None) for name in params.studies]
    count = sum(entry.finalist is not None for entry in ranking.entries)
    finalists = [work.load(paths.FINALISTS / str(number), None) for number in range(count)]
    return SimpleNamespace(
        work=work,
        params=params,
        origin=origin,
        parts=SimpleNamespace(dev=work.load(paths.SPLIT, None), test=work.load(paths.TEST, None)),
        studies=studies,
        variants={variant.name: variant for study in studies for variant in study.variants},
        ranking=ranking,
        finalists=finalists,
        tested=finalists[0],
        evaluation=work.load(paths.EVALUATION, None),
        champion=work.load(paths.CHAMPION, None),
        shipment=work.load(paths.SHIPMENT, None),
    )


def predictions_of(member, features, frame, task):
    """Of one fit alone."""
    stacked = Stacked([member], task)
    return stacked.clip(stacked.predict_unclipped(FeatureUnion([features]).transform(frame)))[0]


def training_rows(frame, target, unit=None, weight=None, **plan):
    """All the rows, for transformers to be fitted on. Kinds go by the frame's types."""
    by_type = {"O": "category", "M": "date"}
    kinds = {name: by_type.get(column.dtype.kind, "number") for name, column in frame.items()}
    kinds |= plan.pop("kinds", {})
    everything = np.arange(len(frame))
    rows = Rows(
        frame=frame,
        target=np.asarray(target, float),
        weight=np.ones(len(frame)) if weight is None else weight,
        unit=everything if unit is None else unit,
    )
    folds = Folds(
        table=Schema(
            target="y", task="regression", kinds=kinds, file_columns=[], spelling=Spelling()
        ),
        classes=[],
        splitter=AtRandom(),
        folds=[Fold(train=everything, validation=everything[:0])],
        positions=everything,
    )
    plan = {"ratios": False, "arithmetic": 0, "coordinates": None, "exact": False} | plan
    chains = dict.fromkeys(kinds, ZSCORE)
    return TrainingRows(
        FeaturePlan("plain", kinds, chains, **plan), DevSet(rows, folds), everything
    )
