"""The published accuracy: the model that ships, on twelve of TabArena's tables.

    python benchmarks/arena.py [normal] [quick] [thorough] [TABLE]...

`fit` gets the training rows of the benchmark's first split, and is not told the metric. The peers'
errors and times are the published ones. A run resumes from benchmarks/.arena.json.
"""

import io
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from common import SUMMARY, practice_data, remembered, show, summary
from tables import Table

FOLDER = practice_data("arena") or sys.exit()
INDEX = pd.read_csv(FOLDER / "index.csv", index_col="name")
PUBLISHED = pd.read_csv(FOLDER / "published.csv", index_col=["method", "name"]).sort_index()
PEERS = {
    "AutoGluon 1.4 `best`": "AutoGluon 1.4 (best, 4h)",
    "RealMLP, tuned and ensembled, on a GPU": "REALMLP_GPU (tuned + ensemble)",
    "LightGBM, tuned and ensembled": "GBM (tuned + ensemble)",
    "CatBoost's defaults, bagged": "CAT (default)",
}


def rows_of(name: str) -> tuple[Table, pd.DataFrame, pd.DataFrame]:
    """With its training rows and its test rows."""
    about, frame = INDEX.loc[name], pd.read_parquet(FOLDER / f"{name}.parquet")
    task = "regression" if about.task == "regression" else "classification"
    table, is_test = Table(name, about.target, task), frame.pop("split") == "test"
    frame = frame.astype({table.target: str} if table.has_classes else {})
    return table, frame[~is_test], frame[is_test]


def measure(name: str, effort: str) -> dict[str, float]:
    """The time includes importing tabtrial and TensorFlow."""
    (table, train, test), start = rows_of(name), time.perf_counter()
    import tabtrial

    options = {"task": table.task, "independent": True, "copies": "apart", "effort": effort}
    with redirect_stdout(io.StringIO()):
        model = tabtrial.fit(train, table.target, **options).model
    seconds = time.perf_counter() - start
    with warnings.catch_warnings(action="ignore"):
        answer = model.predict(test.drop(columns=table.target))
    shares = answer.filter(like="probability_").rename(columns=lambda c: c.partition("_")[2])
    if INDEX.metric[name] == "1-roc_auc":
        event = shares.columns[-1]
        error = 1 - roc_auc_score(test[table.target] == event, shares[event])
    else:
        error = table.error(test, shares if table.has_classes else answer.prediction)
    return {"error": error, "seconds": seconds}


def in_new_process(name: str, effort: str) -> dict[str, float]:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as process:
        return process.submit(measure, name, effort).result()


def compare(effort: str, names: list[str]) -> None:
    runs = [remembered("arena", f"{n} {effort}", partial(in_new_process, n, effort)) for n in names]
    ours = pd.DataFrame(runs, index=names)
    peers = {peer: PUBLISHED.loc[method].loc[names] for peer, method in PEERS.items()}
    first = next(iter(peers.values()))
    table = ours.assign(peer=first.error, ratio=ours.error / first.error).map("{:.4g}".format)
    show([effort, *table], table.to_records())
    show(
        ["against", *SUMMARY, "its median seconds"],
        [
            [peer, *summary(list(ours.error / own.error)), f"{own.train_seconds.median():,.0f}"]
            for peer, own in peers.items()
        ],
    )
    print(f"\nOur median time: {np.median(ours.seconds):.0f} s.")


if __name__ == "__main__":
    tables = [word for word in sys.argv[1:] if word in INDEX.index]
    for chosen in [word for word in sys.argv[1:] if word not in tables] or ["normal"]:
        compare(chosen, tables or list(INDEX.index))
