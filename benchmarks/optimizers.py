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
from common import SUMMARY, show, summary
from ours import default_studies
from tables import ASSORTED, PRACTICE, Table

TABLES = {table.name: table for table in (*PRACTICE, *ASSORTED)}

# Named before any was scored: the ten smallest of these.
NAMED = [table.name for table in ASSORTED if table.name not in ("melbourne", "telescope")]


def recipes(rows: int) -> dict[str, Any]:
    """As release 0.2 wrote them for so many training rows, up to 10,000."""
    steps = 1000 if rows < 1000 else 1500

    def network(rate: float, layers: int, steps: int, waits: int) -> dict[str, Any]:
        stopping = {"evaluate_every": steps // 40, "early_stopping": {"patience": steps // waits}}
        return {"learning_rate": rate, "hidden": [64] * layers, "steps": steps} | stopping

    return {
        "features": "auto",
        "optimizer": "muon",
        "activation": "silu",
        "gates": True,
        "weight_decay": 0.15,
        "schedule": {"kind": "linear", "warmup": 0.05},
        "average": 0.99,
        "batch_size": 32 if rows < 1000 else 128,
        "variants": {
            "smooth": network(0.025, 3, 3 * steps, 3) | {"features": "zscore"},
            "ranked": network(0.04, 3, steps, 2),
            "embedded": network(0.04, 2, steps, 2) | {"embedding": 16},
        },
    }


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
            studies={"compare": studies["compare"], "recipes": recipes(len(split.train) * 4 // 5)},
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
