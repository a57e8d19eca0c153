"""Score the finalists on the test rows, and write the metrics and the leaderboard."""

import json

import stage

from tabtrial.core import paths
from tabtrial.data.writing import write_csv
from tabtrial.evaluation import tables
from tabtrial.evaluation.summary import summary
from tabtrial.project.dvc.files import ProjectFiles
from tabtrial.project.steps import evaluate


def main() -> None:
    ranking, evaluation = evaluate.run(ProjectFiles())
    paths.SUMMARY.write_text(summary(ranking, evaluation), "utf-8")
    paths.METRICS.write_text(json.dumps(tables.metrics(ranking, evaluation), indent=2) + "\n")
    write_csv(paths.LEADERBOARD, tables.leaderboard(ranking, evaluation))
    write_csv(paths.CURVES, tables.curves(ranking))
    write_csv(paths.PREDICTIONS, tables.predicted_against_actual(ranking))


if __name__ == "__main__":
    stage.run(main)
