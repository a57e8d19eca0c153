"""The whole wait, beside release 0.2: each with its own environment and its own defaults.

    python benchmarks/release.py [small] [medium] [large] [predicting] [california] [wide] [huge]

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
from tempfile import TemporaryDirectory, gettempdir

import pandas as pd
import requests

from arena import rows_of
from common import ROOT, Ran, disk_used, run, served, show, together
from predict import million_rows
from scale import generate, xgboost_error
from tables import CORPUS

RELEASE, PYTHONS = "6a7d838", ">=3.11,<3.14"
CHANGE = "studies.compare.optimizers.adam.learning_rate=0.05"
PARTS = ["small", "medium", "large", "predicting", "california", "wide", "huge"]
CLIENTS, SERVING_SECONDS = 8, 10

FIT = """
import sys, pandas, tabtrial
tabtrial.fit(pandas.read_csv(sys.argv[1]), "y", task=sys.argv[2], effort=sys.argv[3])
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


def timed(what: str, pair: list[Project], work: Callable[[Project], Ran]) -> None:
    old, new = map(work, pair)
    note(what, old, new, old.seconds / new.seconds)
    print({stage: round(seconds, 1) for stage, seconds in new.stages.items()}, flush=True)


class Contest:
    def __init__(self, scratch: Path, released: Path) -> None:
        self.scratch, self.programs = scratch, [released, Path(sys.executable).parent]

    def projects(self, name: str) -> list[Project]:
        return [Project(p, self.scratch / str(i) / name) for i, p in enumerate(self.programs)]

    def table(self, name: str, most: int | None = None) -> tuple[Path, str]:
        """A file whose target is `y`, and its task. No recipe was chosen on these tables."""
        if table := next((one for one in CORPUS if one.name == name), None):
            frame = table.read()
        else:
            table, *parts = rows_of(name)
            frame = pd.concat(parts).sample(frac=1, random_state=0)
        file = self.scratch / f"{name}.csv"
        frame[:most].rename(columns={table.target: "y"}).to_csv(file, index=False)
        return file, table.task

    def generated(self, name: str, **shape: int) -> tuple[Path, str]:
        generate(file := self.scratch / f"{name}.csv", **shape)
        return file, "regression"

    def first_run(self, name: str, *options: object) -> list[Project]:
        for project in (pair := self.projects(name)):
            project.run("tabtrial", "init", project.folder, *options)
        timed(f"{name}: first `dvc repro`", pair, lambda p: p.run("dvc", "repro"))
        self.errors(name, pair)
        return pair

    def on_table(self, file: Path, task: str) -> list[Project]:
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

    def quick(self, file: Path, task: str, pair: list[Project]) -> None:
        old = pair[0].run("python", "-c", FIT, file, task, "normal")
        for effort in ("normal", "quick"):
            new = pair[1].run("python", "-c", FIT, file, task, effort)
            note(f"{file.stem}: `tabtrial.fit`, {effort}", old, new, old.seconds / new.seconds)

    def small(self) -> None:
        tables = [*map(self.table, ["fish-toxicity", "anneal"]), self.generated("700", rows=700)]
        for file, task in tables:
            self.one_change(file.stem, pair := self.on_table(file, task))
        self.quick(*tables[0], pair)

    def medium(self) -> None:
        for file, task in map(self.table, ["coupons", "bank-churn"]):
            self.one_change(file.stem, pair := self.on_table(file, task))
        self.quick(file, task, pair)

    def large(self) -> None:
        self.on_table(*self.table("open-payments"))
        self.on_table(*self.generated("50000", rows=50_000))

    def predicting(self) -> None:
        file, task = self.table("wine-quality", most=5000)
        pair, rows = self.on_table(file, task), self.scratch / "million.csv"
        new_rows = pd.read_csv(file).drop(columns="y")
        new_rows.sample(1_000_000, replace=True, random_state=0).to_csv(rows, index=False)
        self.million(file.stem, rows, pair)
        self.one_row(file, pair)
        old, new = (answers_a_second(project, file) for project in pair)
        note(f"{file.stem}: served to {CLIENTS} clients", f"{old:.0f}/s", f"{new:.0f}/s", new / old)

    def million(self, name: str, rows: Path, pair: list[Project]) -> None:
        predict = ("tabtrial", "predict", rows, "--output", self.scratch / "out.csv")
        timed(f"{name}: a million rows", pair, lambda project: project.run(*predict))

    def california(self) -> None:
        pair = self.first_run("california", "--example", "california")
        million_rows(rows := self.scratch / "million.csv")
        self.million("california", rows, pair)
        self.one_change("california", pair)

    def wide(self) -> None:
        file, task = self.generated("wide", rows=400, numbers=497)
        self.one_row(file, self.on_table(file, task))

    def huge(self) -> None:
        name, (file, _) = "huge", self.generated("huge", rows=2_000_000)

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


def install_release() -> Path:
    """It stays in the temporary folder, for the next run."""
    if not (folder := Path(gettempdir(), f"tabtrial-{RELEASE}")).exists():
        run("git", "clone", "--quiet", ROOT, folder)
        run("git", "checkout", "--quiet", RELEASE, cwd=folder)
    python = run("uv", "python", "find", "--no-project", "--system", PYTHONS).output
    run("make", "setup", f"PYTHON={python.split()[-1]}", cwd=folder)
    return folder / ".venv/bin"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        contest = Contest(Path(scratch), install_release())
        for part in sys.argv[1:] or PARTS:
            getattr(contest, part)()
    show(["", "0.2", "now", "ratio"], ROWS)
