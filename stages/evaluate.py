"""Score the finalists on the test rows, and write the metrics and the leaderboard."""

import json

import stage

from tabtrial import load, paths, store
from tabtrial.data.table import load_rows
from tabtrial.data.writing import write_csv
from tabtrial.model.members import spare_scikit_learn
from tabtrial.results import tables
from tabtrial.results.evaluate import evaluate
from tabtrial.results.ranking import Ranking


def main() -> None:
    spare_scikit_learn()
    ranking = store.load(paths.RANKING, Ranking)
    numbers = [entry.finalist for entry in ranking.entries if entry.finalist is not None]
    finalists = (load(paths.FINALISTS / str(number)) for number in numbers)
    evaluation = evaluate(finalists, ranking.champion_title, load_rows(paths.TEST))

    store.save(paths.EVALUATION, evaluation)
    paths.METRICS.write_text(json.dumps(tables.metrics(ranking, evaluation), indent=2) + "\n")
    write_csv(paths.LEADERBOARD, tables.leaderboard(ranking, evaluation))
    write_csv(paths.CURVES, tables.curves(ranking))
    write_csv(paths.PREDICTIONS, tables.predicted_against_actual(ranking))


if __name__ == "__main__":
    stage.run(main)
