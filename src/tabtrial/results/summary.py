"""What the terminal shows when a run ends."""

import csv
import json
import math
from pathlib import Path

from tabulate import tabulate

_ROWS = 10


def figure(value: float, like: float = 0) -> str:
    """Four significant digits and no fewer than the units; or as many decimals as `like` gets."""
    if not math.isfinite(value):
        return ""
    size = abs(like or value) or 1000
    if not (1e-4 <= size < 1e12 and abs(value) < 1e12):
        return f"{value:.3g}"
    return f"{value:z,.{max(3 - math.floor(math.log10(size)), 0)}f}"


def summary(leaderboard: Path, metrics: Path, report: Path) -> str:
    """From the finished files, without pandas: this is most of what an idle `dvc repro` does."""
    with leaderboard.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    champion = json.loads(metrics.read_bytes())["champion"]
    validation = next(iter(champion))
    test = validation.replace("validation", "test")

    def title(row: dict[str, str]) -> str:
        return "/".join(dict.fromkeys([row["study"], row["variant"]]))

    def cells(row: dict[str, str]) -> list[str]:
        scores = [
            figure(float(row[key] or "nan"), float(row[validation] or 0))
            for key in (validation, f"{validation}_spread", test)
        ]
        return [title(row), row["learning_rate"], *scores, row["verdict"]]

    table = tabulate(
        map(cells, rows[:_ROWS]),
        ["variant", "rate", validation, "spread", test, "verdict"],
        colalign=["left", *["right"] * 4, "left"],
        disable_numparse=True,
    )
    diverged = sum(row["verdict"] == "diverged" for row in rows[_ROWS:])
    rest = f"... and {len(rows) - _ROWS} more" + f" ({diverged} diverged)" * bool(diverged)
    scores = ", ".join(
        f"{key} {figure(champion[key])}" for key in (validation, test) if key in champion
    )
    return "\n".join(
        [
            f"\n{table}",
            *([f"{rest} in {leaderboard}"] if len(rows) > _ROWS else []),
            f"\nChampion: {title(next(row for row in rows if row['champion']))} ({scores}).",
            "Validation scores were used to choose; only a test score estimates new rows.",
            "\nNext:",
            f"  {report!s:26}the findings, in a browser",
            "  make ui                   every run, in MLflow",
            "  tabtrial predict FILE     the champion's predictions",
            "  dvc exp run -S KEY=VALUE  an experiment; `make experiments` lists them",
        ]
    )
