"""The bundled tables against CatBoost at its defaults, on the same rows.

    python benchmarks/accuracy.py [california] [pooling] [small]

CatBoost trains on every row that is not a test row. On California it runs twice: on the
table's columns, and on the inputs that our `auto` feature set makes of them.
"""

import io
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import catboost
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import StratifiedKFold

import tabtrial
from common import ROOT, practice_data, run, show
from tabtrial.config.file import read_params
from tabtrial.config.params import load_params
from tabtrial.core.cache import Cache
from tabtrial.core.rows import Rows, independent
from tabtrial.data.table import truth_of
from tabtrial.evaluation.ranking import Evaluation, Ranking
from tabtrial.features.derive import numbers, with_derived
from tabtrial.models.task import Task
from tabtrial.split.sets import DevSet, TestSet
from tabtrial.split.splitter import Fold
from tabtrial.training.normalize import fit_sets


def cat_boost(task: Task, x: Any, truth: Any) -> Any:
    """A function from rows to predictions."""
    labels = list(x.select_dtypes("str")) if isinstance(x, pd.DataFrame) else None
    kind = catboost.CatBoostClassifier if task.classes else catboost.CatBoostRegressor
    model = kind(cat_features=labels, verbose=0, allow_writing_files=False).fit(x, truth)
    return model.predict_proba if task.classes else lambda rows: model.predict(rows)[:, None]


def on_columns(task: Task, target: str, train: Rows, rows: Rows) -> dict[str, float]:
    def plain(column: Any) -> Any:
        return column.astype("str").fillna("") if column.dtype == "category" else numbers(column)

    x, new = (
        pd.DataFrame({name: plain(column) for name, column in part.frame.items() if name != target})
        for part in (train, rows)
    )
    return task.scores(rows, cat_boost(task, x, train.target)(new))


class Finished:
    """A project after `dvc repro`."""

    def __init__(self, folder: Path, *init: object) -> None:
        run("tabtrial", "init", folder, *init)
        run("dvc", "repro", cwd=folder)
        self.ranking = Ranking.load(folder / "models/ranking")
        self.evaluation = Evaluation.load(folder / "reports/evaluation")
        self.params = load_params(folder / "params.yaml")
        self.dev, self.task = DevSet.load(folder / "data/split"), self.ranking.task
        self.rows, self.test = (
            rows.with_frame(with_derived(rows.frame, self.params.data.derive))
            for rows in (self.dev.rows, TestSet.load(folder / "data/test").rows)
        )

    def tested(self, title: str) -> float:
        return self.evaluation.scores[title][self.task.metric]

    def on_columns(self, train: Rows, rows: Rows) -> float:
        return on_columns(self.task, self.ranking.target, train, rows)[self.task.metric]

    def on_our_features(self, train: Rows, rows: Rows) -> float:
        frame, cut = pd.concat([train.frame, rows.frame], ignore_index=True), len(train)
        both = Rows(
            frame=frame.astype(dict.fromkeys(train.frame.select_dtypes("category"), "category")),
            target=np.concatenate([train.target, rows.target]),
            weight=np.ones(len(frame)),
            unit=np.concatenate([train.unit, rows.unit]),
        )
        fold = Fold(train=np.arange(cut), validation=np.arange(cut, len(both)))
        dev = DevSet(both, self.dev.folds.model_copy(update={"folds": [fold]}))
        x = fit_sets(self.params, [("auto", None)], dev, self.task, Cache()).sets[0].inputs(dev)
        return self.task.score(rows, cat_boost(self.task, x[:cut], train.target)(x[cut:]))


def california(scratch: Path) -> None:
    done = Finished(scratch / "california", "--example", "california")
    [fold], position = done.dev.folds.folds, done.ranking.coordinates
    train, validation = done.rows.take(fold.train), done.rows.take(fold.validation)
    forest = RandomForestRegressor(random_state=0, n_jobs=-1).fit(
        train.frame[position], train.target
    )
    located = next(entry for entry in done.ranking.variants if entry.study == "location")
    champion, pairs = done.ranking.champion, [(train, validation), (done.rows, done.test)]
    scores = {
        "tabtrial's champion": [champion.score, done.tested(champion.title)],
        "CatBoost": [done.on_columns(*pair) for pair in pairs],
        "CatBoost, our features": [done.on_our_features(*pair) for pair in pairs],
        "position only: tabtrial": [located.score, done.tested(located.title)],
        "position only: random forest": [
            done.task.score(rows, forest.predict(rows.frame[position])[:, None])
            for _, rows in pairs
        ],
    }
    show(
        ["California", "validation RMSE", "test RMSE"],
        [[k, *(f"${s:,.0f}" for s in v)] for k, v in scores.items()],
    )
    print(f"90% intervals cover {done.evaluation.coverage:.1%} of the test rows.")


def pooling(scratch: Path) -> None:
    """What it costs that geography keeps no single row."""
    frame, rows = pd.read_parquet(ROOT / "data/sources/california.parquet"), []
    given = read_params(ROOT / "params.yaml")
    for name, geography in {"exact": "exact", "pooled": True}.items():
        found = tabtrial.fit(
            frame,
            given["data"]["target"],
            data={"derive": given["data"]["derive"]},
            split={"folds": None, "validation": 0.2},
            features={"auto": {"normalize": "auto", "geography": geography}},
            studies={"best": given["studies"]["best"]},
        )
        best = found.leaderboard.iloc[0]
        rows.append([name, f"${best.validation_rmse:,.0f}", f"${best.test_rmse:,.0f}"])
    show(["geography", "validation RMSE", "test RMSE"], rows)


def one_split(
    frame: pd.DataFrame, test: Any
) -> tuple[dict[str, float], dict[str, float], float | None]:
    """In this process, so that 20 splits compile once. `fit` is not given the test rows."""
    target, is_test = frame.columns[-1], np.isin(np.arange(len(frame)), test)
    with redirect_stdout(io.StringIO()):
        model = tabtrial.fit(frame[~is_test], target, independent=True).model
    with warnings.catch_warnings(action="ignore"):
        found = tabtrial.evaluate(frame[is_test], model).scores.set_index("metric").score
    labels = frame[target].astype("str") if model.task.classes else frame[target]
    every = Rows(frame=frame, **dict(independent(truth_of(labels, model.task.classes))))
    train, rows = every.take(~is_test), every.take(is_test)
    coverage = found.filter(like="coverage").mean()
    return found.to_dict(), on_columns(model.task, target, train, rows), coverage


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
        ours, peer, coverage = zip(*(one_split(frame, test) for test in tests), strict=True)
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
        parts = {part.__name__: part for part in (california, pooling, small)}
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
