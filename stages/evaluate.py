"""Score the finalists on the test rows, and write the metrics and the leaderboard."""

import json

import stage

from tabtrial.core import paths, store
from tabtrial.data.writing import write_csv
from tabtrial.evaluation import tables
from tabtrial.evaluation.evaluate import evaluate
from tabtrial.evaluation.ranking import Ranking
from tabtrial.evaluation.summary import summary
from tabtrial.serving.loading import load_model
from tabtrial.split.saved import load_test


def main() -> None:
    ranking = store.load(paths.RANKING, Ranking)
    numbers = [entry.finalist for entry in ranking.entries if entry.finalist is not None]
    finalists = (load_model(paths.FINALISTS / str(number), trust=True) for number in numbers)
    evaluation = evaluate(finalists, ranking, load_test(paths.TEST))

    store.save(paths.EVALUATION, evaluation)
    paths.SUMMARY.write_text(summary(ranking, evaluation), "utf-8")
    paths.METRICS.write_text(json.dumps(tables.metrics(ranking, evaluation), indent=2) + "\n")
    write_csv(paths.LEADERBOARD, tables.leaderboard(ranking, evaluation))
    write_csv(paths.CURVES, tables.curves(ranking))
    write_csv(paths.PREDICTIONS, tables.predicted_against_actual(ranking))


if __name__ == "__main__":
    stage.run(main)
