"""Save the champion for use. One that was refitted learns from the test rows too."""

from contextlib import closing

import stage

from tabtrial.config.params import load_params
from tabtrial.core import paths, store
from tabtrial.data.table import Origin, load_rows
from tabtrial.evaluation.evaluate import with_test_scores
from tabtrial.evaluation.ranking import Evaluation, Ranking
from tabtrial.evaluation.ship import ship
from tabtrial.serving.loading import load_model
from tabtrial.split.saved import load_test
from tabtrial.split.split import Folds
from tabtrial.training.runner import open_runner


def main() -> None:
    params, champion = load_params(), load_model(paths.FINALISTS / "0", trust=True)
    if params.refits:
        ranking, folds = store.load(paths.RANKING, Ranking), store.load(paths.SPLIT, Folds)
        table = load_rows(paths.RAW), store.load(paths.RAW, Origin)
        with closing(open_runner()) as runner:
            champion = ship(
                champion, ranking, params, table, folds, load_test(paths.TEST).rows, runner
            )
    with_test_scores(champion, store.load(paths.EVALUATION, Evaluation)).save(paths.CHAMPION)


if __name__ == "__main__":
    stage.run(main)
