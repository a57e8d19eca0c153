"""Small tables, and the pipeline's steps run in this process."""

import io
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from tabtrial.data.block import block_of_frame
from tabtrial.data.table import type_table
from tabtrial.features.prepare import prepare
from tabtrial.params.project import parse_params
from tabtrial.results.choose import choose
from tabtrial.results.evaluate import evaluate
from tabtrial.splitting.split import split_table
from tabtrial.training.runner import LocalRunner
from tabtrial.training.studies import train_study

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


def cut(frame, given):
    params = parse_params(given)
    table = type_table(block_of_frame(frame), params.data)
    return params, split_table(table.frame, table.schema, params.split)


def normalize(frame, given, study="main"):
    params, parts = cut(frame, given)
    return prepare(params, study, parts.rows, parts.folds)


def trial(frame, given, runner=None):
    """Every step from split to evaluate."""
    params, parts = cut(frame, given)
    with closing(runner or LocalRunner()) as runner:
        studies = [
            train_study(name, study, prepare(params, name, parts.rows, parts.folds), runner).study
            for name, study in params.studies.items()
        ]
    choice = choose(params, studies, parts.rows, parts.folds)
    return SimpleNamespace(
        params=params,
        parts=parts,
        studies=studies,
        variants={variant.name: variant for study in studies for variant in study.variants},
        ranking=choice.ranking,
        champion=choice.champion,
        finalists=choice.finalists,
        evaluation=evaluate(choice.finalists, choice.ranking.champion_title, parts.test),
    )
