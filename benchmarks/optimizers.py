"""Is the study `compare` about a network that could ship? Its best, against the tuned recipes'.

    python benchmarks/optimizers.py [TABLE]...

The recipes are the three networks of release 0.2. Both sides train on the same folds, each puts
forward its best variant on validation rows, and the test rows score the two.
"""

import io
import sys
from contextlib import redirect_stdout
from typing import Any

import tabtrial
from common import show
from ours import SUMMARY, default_studies, summary
from tables import KEPT, PRACTICE, Table

TABLES = {table.name: table for table in (*PRACTICE, *KEPT)}

# Named before any was scored: the ten smallest of the kept tables.
NAMED = [table.name for table in KEPT if table.name not in ("melbourne", "telescope")]


def recipes(best: dict[str, Any]) -> dict[str, Any]:
    smooth, embedded = (best["variants"][name] for name in ("smooth", "embedded"))
    ranked = {key: value for key, value in embedded.items() if key != "embedding"}
    ranked |= {"learning_rate": 0.04, "hidden": [64] * 3}
    variants = {"smooth": smooth, "ranked": ranked, "embedded": embedded}
    return {key: value for key, value in best.items() if key != "race"} | {"variants": variants}


def measure(table: Table) -> tuple[list[str], float]:
    split = next(table.splits())
    studies, metric = default_studies(table, split), "log_loss" if table.has_classes else "rmse"
    with redirect_stdout(io.StringIO()):
        result = tabtrial.fit(
            split.train,
            table.target,
            split.test,
            task=table.task,
            metric=metric,
            independent=True,
            studies={"compare": studies["compare"], "recipes": recipes(studies["best"])},
            champion={"blend": 1, "test_all": True, "refit": False},
        )
    leaders = result.leaderboard.groupby("study").first().loc[["compare", "recipes"]]
    errors = leaders[f"test_{metric}"]
    cells = [f"{error:.4g} ({name})" for name, error in zip(leaders.variant, errors, strict=True)]
    return cells, errors["compare"] / errors["recipes"]


if __name__ == "__main__":
    rows, ratios = [], []
    for name in sys.argv[1:] or NAMED:
        cells, ratio = measure(TABLES[name])
        ratios.append(ratio)
        rows.append([name, *cells, f"{ratio:.3f}"])
        print(*rows[-1], flush=True)
    show(["table", "`compare`", "the recipes", "ratio"], rows)
    show(SUMMARY, [summary(ratios)])
