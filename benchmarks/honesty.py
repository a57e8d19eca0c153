"""Does the reported score come true? Later dates, or whole entities, are held back from `init`.

    python benchmarks/honesty.py [TABLE]...

Each table goes through `tabtrial init` with no word about its structure, then `dvc repro`. The
champion is then scored on the rows that the project never saw.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import tabtrial
from common import practice_data, run, show
from tabtrial.evaluation.ranking import Evaluation, Ranking
from tabtrial.evaluation.summary import figure, is_useless

Held = Callable[[pd.DataFrame], pd.Series]


def since(column: str, date: str, **reading: bool) -> Held:
    return lambda frame: pd.to_datetime(frame[column], **reading) >= date


def every_fourth(column: str, stem: str = "(.*)") -> Held:
    def held(frame: pd.DataFrame) -> pd.Series:
        return pd.Series(pd.factorize(frame[column].str.extract(stem)[0])[0] % 4 == 3)

    return held


# Its target, the columns that give it away, and the rows that are held back.
TABLES: dict[str, tuple[str, list[str], Held]] = {
    "tables/store-sales.csv": ("Weekly_Sales", [], since("Date", "2012-08-01", dayfirst=True)),
    "tables/bike-sharing-daily.csv": ("cnt", [], since("dteday", "2012-10-01")),
    "tables/bike-hourly.csv": ("cnt", [], since("dteday", "2012-10-01")),
    "tables/parkinsons.data": ("total_UPDRS", ["motor_UPDRS"], every_fourth("subject#")),
    "tables/vowel.csv": ("Class", ["Train or Test"], every_fourth("Speaker Number")),
    "tables/mice.csv": ("Genotype", ["class"], every_fourth("MouseID", "(.*)_")),
    "cases/visits.csv": ("sick", [], every_fourth("patient")),
}


def measure(name: str, scratch: Path) -> list[str]:
    (target, dropped, is_held), project = TABLES[name], scratch / "project"
    separator = "\t" if name.endswith(".data") else ","
    frame = pd.read_csv(practice_data(name), sep=separator, dtype=str, keep_default_na=False)
    frame = frame.drop(columns=dropped)
    held = is_held(frame)
    frame[~held].to_csv(scratch / "known.csv", index=False)
    run("tabtrial", "init", project, "--data", scratch / "known.csv", "--target", target)
    run("dvc", "repro", "ship", cwd=project)

    ranking = Ranking.load(project / "models/ranking")
    evaluation = Evaluation.load(project / "reports/evaluation")
    found = tabtrial.evaluate(frame[held], tabtrial.load(project / "models/champion")).scores
    truth = found.score.iloc[0]
    reach, outcome = "too few groups", ""
    if evaluation.interval:
        low, high = evaluation.interval
        reach = f"{figure(low)} to {figure(high)}"
        outcome = "cautious" if truth < low else "within" if truth <= high else "**missed**"
    coverage = found.score[found.metric.str.startswith("coverage")]
    return [
        f"`{Path(name).name}`",
        evaluation.new_rows,
        ranking.task.metric,
        f"{figure(found.promised.iloc[0])} ({reach})"
        + ", useless" * is_useless(ranking, evaluation),
        figure(truth),
        outcome,
        f"{coverage.iloc[0]:.0%}" if len(coverage) else "",
    ]


if __name__ == "__main__" and practice_data("tables"):
    rows = []
    for name in (name for name in TABLES if not sys.argv[1:] or Path(name).name in sys.argv[1:]):
        with TemporaryDirectory() as scratch:
            rows.append(measure(name, Path(scratch)))
        print(*rows[-1], flush=True)
    show(
        [
            "table",
            "the test score describes",
            "metric",
            "reported",
            "held back",
            "",
            "90% intervals hold",
        ],
        rows,
    )
