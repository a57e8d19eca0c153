"""The default projects against CatBoost at its defaults, on the same rows.

    python benchmarks/accuracy.py [california] [tables] [small]

CatBoost trains on every row that is not a test row. It runs twice: on the table's columns, and on
the inputs that our `auto` feature set makes of them.
"""

import json
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import catboost
import numpy as np
import pandas as pd
from ruamel.yaml import YAML
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import StratifiedKFold

from common import ROOT, practice_data, run, show
from tabtrial import store
from tabtrial.data.table import load_rows
from tabtrial.features.derive import numbers, with_derived
from tabtrial.features.prepare import prepare
from tabtrial.params.project import load_params, parse_params
from tabtrial.results.choose import choose
from tabtrial.results.evaluate import evaluate
from tabtrial.results.ranking import Evaluation, Ranking
from tabtrial.scoring.task import Task
from tabtrial.splitting.split import Fold, Folds
from tabtrial.starting.decide import decide
from tabtrial.starting.starter import starter_params
from tabtrial.training.runner import LocalRunner
from tabtrial.training.studies import train_study

TABLES = {
    "auto_imports.csv": "column_26",
    "bank-additional.csv": "y",
    "bike-sharing-daily.csv": "cnt",
    "housing.csv": "median_house_value",
    "letterdata.csv": "letter",
    "power-plant.txt": "column_5",
    "telco-churn.csv": "Churn",
    "winequality-white.csv": "quality",
}


def cat_boost(task: Task, x: Any, truth: Any) -> Any:
    """A function from rows to predictions."""
    labels = list(x.select_dtypes("str")) if isinstance(x, pd.DataFrame) else None
    kind = catboost.CatBoostClassifier if task.classes else catboost.CatBoostRegressor
    model = kind(cat_features=labels, verbose=0, allow_writing_files=False).fit(x, truth)
    return model.predict_proba if task.classes else lambda rows: model.predict(rows)[:, None]


def columns(rows: pd.DataFrame, target: str) -> pd.DataFrame:
    def plain(column: Any) -> Any:
        return column.astype("str").fillna("") if column.dtype == "category" else numbers(column)

    return pd.DataFrame({name: plain(column) for name, column in rows.items() if name != target})


class Finished:
    """A project after `dvc repro`."""

    def __init__(self, folder: Path, *init: object) -> None:
        self.init = run("tabtrial", "init", folder, *init).seconds
        self.seconds = run("dvc", "repro", cwd=folder).seconds
        self.ranking = store.load(folder / "models/ranking", Ranking)
        self.evaluation = store.load(folder / "reports/evaluation", Evaluation)
        self.folds = store.load(folder / "data/split", Folds)
        self.metrics = json.loads((folder / "reports/metrics.json").read_text())
        self.params = load_params(folder / "params.yaml")
        self.rows, self.test = (
            with_derived(load_rows(folder / "data" / part), self.params.data.derive)
            for part in ("split", "test")
        )
        self.task, self.target = self.ranking.task, self.ranking.target

    def score(self, rows: pd.DataFrame, predicted: Any) -> float:
        return self.task.score(self.task.truth(rows[self.target]), predicted)

    def on_columns(self, train: pd.DataFrame, rows: pd.DataFrame) -> float:
        predict = cat_boost(
            self.task, columns(train, self.target), self.task.truth(train[self.target])
        )
        return self.score(rows, predict(columns(rows, self.target)))

    def on_our_features(self, train: pd.DataFrame, rows: pd.DataFrame) -> float:
        both, cut = pd.concat([train, rows], ignore_index=True), len(train)
        both = both.astype(dict.fromkeys(train.select_dtypes("category"), "category"))
        fold = Fold(train=np.arange(cut), validation=np.arange(cut, len(both)))
        copies = pd.factorize(pd.util.hash_pandas_object(both, index=False))[0]
        folds = self.folds.model_copy(update={"folds": [fold], "copies": copies})
        prepared = prepare(self.params, "best", both, folds)
        x = next(inputs.x for inputs in prepared.sets if inputs.name == "auto")
        return self.score(rows, cat_boost(self.task, x[:cut], prepared.truth[:cut])(x[cut:]))


def california(scratch: Path) -> None:
    done = Finished(scratch / "california", "--example", "california")
    train, validation = (
        done.rows.iloc[rows] for rows in (done.folds.folds[0].train, done.folds.validation)
    )
    position = done.ranking.coordinates
    forest = RandomForestRegressor(random_state=0, n_jobs=-1).fit(
        train[position], train[done.target]
    )
    by_forest = [
        done.score(r, forest.predict(r[position])[:, None]) for r in (validation, done.test)
    ]
    located = next(entry for entry in done.ranking.variants if entry.study == "location")
    scores = {
        "tabtrial's champion": [
            done.metrics["champion"][f"{rows}_rmse"] for rows in ("validation", "test")
        ],
        "CatBoost": [done.on_columns(train, validation), done.on_columns(done.rows, done.test)],
        "CatBoost, our features": [
            done.on_our_features(train, validation),
            done.on_our_features(done.rows, done.test),
        ],
        "position only: tabtrial": [located.score, done.evaluation.scores[located.title]["rmse"]],
        "position only: random forest": by_forest,
    }
    show(
        ["California", "validation RMSE", "test RMSE"],
        [[k, *(f"${s:,.0f}" for s in v)] for k, v in scores.items()],
    )
    print(f"90% intervals cover {done.evaluation.coverage:.1%} of the test rows.")


def tables(scratch: Path) -> None:
    if not (folder := practice_data("tables")):
        return
    rows, ratios = [], []
    for file, target in TABLES.items():
        done = Finished(scratch / Path(file).stem, "--data", folder / file, "--target", target)
        ours = done.metrics["champion"][f"test_{done.task.metric}"]
        plain, featured = (
            done.on_columns(done.rows, done.test),
            done.on_our_features(done.rows, done.test),
        )
        ratios.append([ours / plain, ours / featured])
        coverage = done.evaluation.coverage
        scores = [f"{score:.5g}" for score in (ours, plain, featured)]
        rows.append(
            [
                file,
                done.task.metric,
                *scores,
                f"{ours / plain:.3f}",
                coverage and f"{coverage:.1%}",
                f"{done.init:.1f} s",
                f"{done.seconds:.0f} s",
            ]
        )
        print(*rows[-1], flush=True)
    show(
        [
            "table",
            "metric",
            "tabtrial",
            "CatBoost",
            "with our features",
            "ratio",
            "90% interval",
            "init",
            "repro",
        ],
        rows,
    )
    print(
        "Geometric means of the ratios to both CatBoosts:",
        np.exp(np.log(ratios).mean(axis=0)).round(3),
    )


def one_split(
    frame: pd.DataFrame, test: Any, file: Path
) -> tuple[dict[str, float], dict[str, float], float | None]:
    """What `init` and the stages do, in this process, so that 20 splits compile once."""
    frame.assign(part=np.where(np.isin(np.arange(len(frame)), test), "test", "train")).to_csv(
        file, index=False
    )
    decisions = decide({"source": str(file), "target": frame.columns[-1], "column": "part"}, [file])
    given = YAML(typ="safe").load(starter_params("small", decisions, {"source": str(file)}))
    params, parts = parse_params(given), decisions.parts
    with closing(LocalRunner()) as runner:
        studies = [
            train_study(n, s, prepare(params, n, parts.rows, parts.folds), runner).study
            for n, s in params.studies.items()
        ]
    choice = choose(params, studies, parts.rows, parts.folds)
    found = evaluate([choice.champion], choice.champion.name, parts.test)
    task, target = choice.champion.task, frame.columns[-1]
    peer = cat_boost(task, columns(parts.rows, target), task.truth(parts.rows[target]))(
        columns(parts.test, target)
    )
    return (
        found.scores[choice.champion.name],
        task.scores(task.truth(parts.test[target]), peer),
        found.coverage,
    )


def small(scratch: Path) -> None:
    frames = {
        "Boston": pd.read_csv(ROOT / "data/sources/boston.csv"),
        "Pima": pd.read_csv(ROOT / "data/sources/pima.csv"),
    }
    if yacht := practice_data("classic/yacht_hydrodynamics.data"):
        frames["Yacht"] = pd.read_csv(yacht, sep=r"\s+", header=None).add_prefix("x")
    rows = []
    for name, frame in frames.items():
        if name == "Pima":
            metric, tests = (
                "auc",
                [
                    t
                    for _, t in StratifiedKFold(10, shuffle=True, random_state=0).split(
                        frame, frame.diabetes
                    )
                ],
            )
        else:
            metric, random, n = "rmse", np.random.RandomState(1), len(frame)
            tests = [random.choice(range(n), n, replace=False)[round(0.9 * n) :] for _ in range(20)]
        ours, peer, coverage = zip(
            *(one_split(frame, test, scratch / "split.csv") for test in tests), strict=True
        )
        means = (pd.Series([scores[metric] for scores in side]) for side in (ours, peer))
        covered = f"{np.mean(coverage):.1%}" if metric == "rmse" else ""
        rows.append(
            [
                name,
                f"{metric}, {len(tests)} splits",
                *(f"{s.mean():.3f} ± {s.sem():.3f}" for s in means),
                covered,
            ]
        )
        print(*rows[-1], flush=True)
    show(["table", "test score", "tabtrial", "CatBoost", "90% interval"], rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ["california", "tables", "small"]:
            {"california": california, "tables": tables, "small": small}[part](Path(scratch))
