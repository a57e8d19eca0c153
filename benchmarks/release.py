"""The whole wait, beside the first release: each with its own environment and its own defaults.

    python benchmarks/release.py [small] [medium] [california] [wide] [large] [huge]

Neither keeps compiled programs between runs, so every run compiles from nothing.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import requests

from common import ROOT, Ran, disk_used, run, served, show, together
from predict import million_rows
from scale import generate, xgboost_error
from tables import KEPT, PRACTICE

RELEASE, PYTHONS = "03a3361", ">=3.11,<3.14"
CHANGE = "studies.compare.optimizers.adam.learning_rate=0.05"
CLIENTS, SERVING_SECONDS = 8, 10

FIT = """
import sys, pandas, tabtrial
tabtrial.fit(pandas.read_csv(sys.argv[1]), "y", task=sys.argv[2])
"""
ONE_ROW = """
import sys, time, statistics, pandas, tabtrial
model, rows = tabtrial.load("models/champion"), pandas.read_csv(sys.argv[1], nrows=40)
def seconds(row):
    start = time.perf_counter()
    model.predict(row)
    return time.perf_counter() - start
print(statistics.median([seconds(rows[i : i + 1]) for i in range(len(rows))]))
"""

ROWS: list[list[str]] = []


@dataclass(frozen=True)
class Project:
    """One release's project for one table."""

    programs: Path
    folder: Path

    @property
    def env(self) -> dict[str, str]:
        return {"PATH": f"{self.programs}{os.pathsep}{os.environ['PATH']}"}

    def run(self, *command: object) -> Ran:
        return run(*command, cwd=self.folder if self.folder.exists() else None, env=self.env)

    @property
    def one_change(self) -> str:
        """To Adam's rate, or to AdamW's where `compare` has that."""
        has_adam = "      adam:" in (self.folder / "params.yaml").read_text()
        return CHANGE if has_adam else "+studies.compare.variants.adamw.learning_rate=0.05"

    def test_error(self) -> float:
        scores = json.loads((self.folder / "reports/metrics.json").read_text())["champion"]
        return list(scores.values())[1]


def note(what: str, old: object, new: object, ratio: float) -> None:
    ROWS.append([what, str(old), str(new), f"{ratio:.2f}"])
    print(*ROWS[-1], sep=" | ", flush=True)


def timed(what: str, pair: list[Project], work: Callable[[Project], Ran]) -> Ran:
    """Gives the release's."""
    old, new = map(work, pair)
    note(what, old, new, old.seconds / new.seconds)
    print({stage: round(seconds, 1) for stage, seconds in new.stages.items()}, flush=True)
    return old


class Contest:
    def __init__(self, scratch: Path, released: Path) -> None:
        self.scratch, self.programs = scratch, [released, Path(sys.executable).parent]

    def projects(self, name: str) -> list[Project]:
        return [Project(p, self.scratch / str(i) / name) for i, p in enumerate(self.programs)]

    def table(self, name: str) -> tuple[Path, str]:
        """A file whose target is `y`, and its task."""
        table, file = (
            next(t for t in KEPT + PRACTICE if t.name == name),
            self.scratch / f"{name}.csv",
        )
        table.read().rename(columns={table.target: "y"}).to_csv(file, index=False)
        return file, table.task

    def generated(self, name: str, **shape: int) -> tuple[Path, str]:
        generate(file := self.scratch / f"{name}.csv", **shape)
        return file, "regression"

    def first_run(self, name: str, *options: object) -> tuple[list[Project], Ran]:
        for project in (pair := self.projects(name)):
            project.run("tabtrial", "init", project.folder, *options)
        old = timed(f"{name}: first `dvc repro`", pair, lambda p: p.run("dvc", "repro"))
        self.errors(name, pair)
        return pair, old

    def on_table(self, file: Path, task: str) -> tuple[list[Project], Ran]:
        return self.first_run(file.stem, "--data", file, "--target", "y", "--task", task)

    def errors(self, name: str, pair: list[Project]) -> None:
        old, new = (project.test_error() for project in pair)
        note(f"{name}: test error", f"{old:.5g}", f"{new:.5g}", old / new)

    def one_change(self, name: str, pair: list[Project]) -> None:
        timed(
            f"{name}: `dvc exp run`", pair, lambda p: p.run("dvc", "exp", "run", "-S", p.one_change)
        )

    def one_row(self, file: Path, pair: list[Project]) -> None:
        old, new = (
            1000 * float(p.run("python", "-c", ONE_ROW, file).output.split()[-1]) for p in pair
        )
        note(f"{file.stem}: one row", f"{old:.1f} ms", f"{new:.1f} ms", old / new)

    def small(self) -> None:
        tables = [self.table("energy"), self.table("blood"), self.generated("generated", rows=700)]
        for file, task in tables:
            pair, old = self.on_table(file, task)
            self.one_change(file.stem, pair)
            new = run(sys.executable, "-c", FIT, file, task)
            note(f"{file.stem}: `tabtrial.fit`", old, new, old.seconds / new.seconds)

    def medium(self) -> None:
        self.on_table(*self.table("electrical-grid"))
        pair, _ = self.on_table(*(table := self.table("cpu-activity")))
        self.one_row(table[0], pair)
        old, new = (answers_a_second(project, table[0]) for project in pair)
        note(
            f"cpu-activity: served to {CLIENTS} clients", f"{old:.0f}/s", f"{new:.0f}/s", new / old
        )

    def california(self) -> None:
        pair, _ = self.first_run("california", "--example", "california")
        million_rows(rows := self.scratch / "million.csv")
        predict = ("tabtrial", "predict", rows, "--output", self.scratch / "out.csv")
        timed("california: a million rows", pair, lambda project: project.run(*predict))
        self.one_change("california", pair)

    def wide(self) -> None:
        file, task = self.generated("wide", rows=400, numbers=497)
        self.one_row(file, self.on_table(file, task)[0])

    def large(self) -> None:
        self.whole_way("large", rows=200_000)

    def huge(self) -> None:
        self.whole_way("huge", rows=2_000_000)

    def whole_way(self, name: str, rows: int) -> None:
        file, _ = self.generated(name, rows=rows)

        def whole(project: Project) -> Ran:
            steps = [
                project.run("tabtrial", "init", project.folder, "--data", file, "--target", "y"),
                project.run("dvc", "repro"),
                project.run("tabtrial", "predict", file, "--output", self.scratch / "out.csv"),
            ]
            print(*steps, steps[1].stages, flush=True)
            return together(steps)

        timed(f"{name}: `init` to `predict`", pair := self.projects(name), whole)
        self.errors(name, pair)
        print(f"XGBoost's test error, at its defaults: {xgboost_error(pair[1].folder):.4g}")
        old, new = (disk_used(project.folder) for project in pair)
        note(f"{name}: disk", f"{old:.2f} GB", f"{new:.2f} GB", old / new)


def answers_a_second(project: Project, file: Path) -> float:
    row = pd.read_csv(file, nrows=1).drop(columns="y").to_json(orient="records")
    body = {"dataframe_records": json.loads(row)}

    def client(end: float) -> int:
        with requests.Session() as session:
            answers = 0
            while time.perf_counter() < end:
                session.post(address, json=body, timeout=120).raise_for_status()
                answers += 1
        return answers

    with served(project.folder, project.env) as address, ThreadPoolExecutor(CLIENTS) as clients:
        client(time.perf_counter() + 1)
        start = time.perf_counter()
        answers = sum(clients.map(client, [start + SERVING_SECONDS] * CLIENTS))
        return answers / (time.perf_counter() - start)


def install_release(folder: Path) -> Path:
    run("git", "clone", "--quiet", ROOT, folder)
    run("git", "checkout", "--quiet", RELEASE, cwd=folder)
    python = run("uv", "python", "find", "--no-project", "--system", PYTHONS).output
    run("make", "setup", f"PYTHON={python.strip()}", cwd=folder)
    return folder / ".venv/bin"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        contest = Contest(Path(scratch), install_release(Path(scratch, "release")))
        for part in sys.argv[1:] or ["small", "medium", "california", "wide", "large", "huge"]:
            getattr(contest, part)()
    show(["", "0.1.0", "now", "ratio"], ROWS)
