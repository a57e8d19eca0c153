"""AutoGluon's errors on the kept tables, stored in autogluon.csv. A stored run is not repeated.

make autogluon
benchmarks/.autogluon/bin/python benchmarks/peer_autogluon.py [120] [600]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from autogluon.tabular import TabularPredictor

from tables import KEPT, LONG, Split, Table

STORED = Path(__file__).with_name("autogluon.csv")
COLUMNS = ["table", "split", "limit", "error", "seconds", "models"]


def measure(table: Table, split: Split, limit: int) -> list[object]:
    classes = split.train[table.target].nunique()
    problem = "regression" if not table.has_classes else "binary" if classes == 2 else "multiclass"
    metric = "log_loss" if table.has_classes else "rmse"
    with TemporaryDirectory() as folder:
        start = time.perf_counter()
        model = TabularPredictor(table.target, problem, metric, folder)
        model.fit(split.train, presets="best_quality_v150", time_limit=limit)
        seconds = time.perf_counter() - start
        predict = model.predict_proba if table.has_classes else model.predict
        error = table.error(split.test, predict(split.test.drop(columns=table.target)))
        models = len(model.model_names())
    return [table.name, split.number, limit, f"{error:.6g}", round(seconds), models]


def main(limits: list[int]) -> None:
    rows = pd.read_csv(STORED).to_numpy().tolist() if STORED.exists() else []
    for limit in limits:
        for table in (table for table in KEPT if limit == 120 or table.name in LONG):
            for split in table.splits():
                if [table.name, split.number, limit] not in (row[:3] for row in rows):
                    rows.append(measure(table, split, limit))
                    pd.DataFrame(rows, columns=COLUMNS).to_csv(STORED, index=False)


if __name__ == "__main__":
    main([int(limit) for limit in sys.argv[1:]] or [120, 600])
