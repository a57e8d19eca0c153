"""Rank the variants and pick the champion, on validation rows alone."""

import stage

from tabtrial import paths, store
from tabtrial.data.table import load_rows
from tabtrial.model.members import spare_scikit_learn
from tabtrial.params.project import load_params
from tabtrial.results.choose import choose
from tabtrial.splitting.split import Folds
from tabtrial.training.trained import TrainedStudy


def main() -> None:
    spare_scikit_learn()
    params = load_params()
    studies = [store.load(paths.STUDIES / name, TrainedStudy) for name in params.studies]
    choice = choose(params, studies, load_rows(paths.SPLIT), store.load(paths.SPLIT, Folds))
    store.save(paths.RANKING, choice.ranking)
    for number, model in enumerate(choice.finalists):
        store.save(paths.FINALISTS / str(number), model)


if __name__ == "__main__":
    stage.run(main)
