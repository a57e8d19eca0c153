"""The published accuracy: each effort on the kept tables, against AutoGluon and CatBoost.

    python benchmarks/kept.py [normal] [quick] [thorough] [TABLE]...

Each table gets a process of its own. The times are its first split's, so they include compiling,
and importing TensorFlow. A run resumes from benchmarks/.ours.json.
"""

import sys
from functools import cache
from pathlib import Path

import catboost
import numpy as np
import pandas as pd

from common import show
from ours import SUMMARY, at_the_defaults, summary
from tables import KEPT, LONG, Split, Table

TABLES = {table.name: table for table in KEPT}
AUTOGLUON = pd.read_csv(Path(__file__).with_name("autogluon.csv"))


def _cat_boost(table: Table, split: Split) -> float:
    def plain(frame: pd.DataFrame) -> pd.DataFrame:
        dates = dict.fromkeys(frame.select_dtypes("datetime"), "int64")
        return frame.drop(columns=table.target).astype(dates).fillna(dict.fromkeys(labels, ""))

    labels = list(split.train.drop(columns=table.target).select_dtypes("str"))
    kind = catboost.CatBoostClassifier if table.has_classes else catboost.CatBoostRegressor
    model = kind(cat_features=labels, verbose=0, allow_writing_files=False)
    model.fit(plain(split.train), split.train[table.target].tolist())
    if not table.has_classes:
        return table.error(split.test, model.predict(plain(split.test)))
    shares = pd.DataFrame(model.predict_proba(plain(split.test)), columns=model.classes_)
    return table.error(split.test, shares)


@cache
def cat_boost(name: str) -> float:
    return np.mean([_cat_boost(TABLES[name], split) for split in TABLES[name].splits()])


def autogluon(name: str, limit: int) -> float:
    return AUTOGLUON[(AUTOGLUON.table == name) & (AUTOGLUON.limit == limit)].error.mean()


def compare(effort: str, chosen: list[str]) -> None:
    names, limit = (LONG, 600) if effort == "thorough" else (TABLES, 120)
    rows, ratios, waits = [], [], []
    for name in chosen or names:
        runs = at_the_defaults(TABLES[name], effort)
        error, peers = (
            np.mean([run.error for run in runs]),
            (autogluon(name, limit), cat_boost(name)),
        )
        ratios.append([error / peer for peer in peers])
        waits.append(runs[0].seconds if error <= peers[0] else np.inf)
        covered = "" if runs[0].coverage is None else f"{np.mean([r.coverage for r in runs]):.0%}"
        errors = [f"{one:,.0f}" if one > 999 else f"{one:.4g}" for one in (error, *peers)]
        times = [f"{runs[0].training:.1f} s", f"{runs[0].seconds:.0f} s"]
        rows.append([name, *errors, *(f"{ratio:.3f}" for ratio in ratios[-1]), covered, *times])
        print(*rows[-1], flush=True)
    peers = [f"AutoGluon, {limit} s", "CatBoost"]
    header = [effort, "tabtrial", *peers, "ratio", "ratio", "90% intervals", "training", "`fit`"]
    show(header, rows)
    columns = zip(peers, zip(*ratios, strict=True), strict=True)
    show(["against", *SUMMARY], [[peer, *summary(list(own))] for peer, own in columns])
    wait = np.median(waits)  # A table on which we stay behind counts as never.
    said = f"{wait:.1f} s, {limit / wait:.1f} times as soon" if np.isfinite(wait) else "never"
    print(f"\nMedian time to reach AutoGluon's error: {said}.")


if __name__ == "__main__":
    efforts = [word for word in sys.argv[1:] if word not in TABLES]
    for effort in efforts or ["normal", "quick", "thorough"]:
        compare(effort, [word for word in sys.argv[1:] if word in TABLES])
