"""Small tables, and the pipeline's steps run in this process."""

import io
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from tabtrial.config.params import check_params, parse_params
from tabtrial.data.fetch import read_frames
from tabtrial.features.prepare import prepare
from tabtrial.models.fold_data import FitSpec, fold_data
from tabtrial.project.fitting import run_trial
from tabtrial.split.split import split_table
from tabtrial.training import normalize as normalizing
from tabtrial.training.jobs import Job
from tabtrial.training.recipe import Recipe, layer
from tabtrial.training.run import run_job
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
    params, parts = cut(frame, given)
    return prepare(normalizing.normalize(params, study, parts.dev, {}), parts.dev)


def data_of(frame, **sections):
    prepared = normalize(frame, settings(**sections))
    return fold_data(prepared, prepared.sets[0], prepared.normalize_target)


def recipe(**given):
    return Recipe.of(layer(given))


def fit_once(data, rate=0.02, report=lambda _: None, seed=0, **changes):
    return run_job(Job(recipe(**QUICK | changes), (FitSpec(rate, seed, 0),)), data, report)[0]


def trial(frame, given, runner=None):
    """Every step from split to ship."""
    with closing(runner or LocalRunner()) as runner:
        done = run_trial(*read(frame, given), runner)
    return SimpleNamespace(
        **vars(done),
        **vars(done.choice),
        variants={variant.name: variant for study in done.studies for variant in study.variants},
    )
