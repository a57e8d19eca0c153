"""Rank the variants and pick the champion, on validation rows alone."""

from contextlib import closing

import stage

from tabtrial.config.params import load_params
from tabtrial.core import paths, store
from tabtrial.evaluation.choose import choose
from tabtrial.split.saved import load_dev
from tabtrial.training.runner import LocalRunner, open_runner
from tabtrial.training.trained import TrainedStudy


def main() -> None:
    params, dev = load_params(), load_dev(paths.SPLIT)
    studies = [store.load(paths.STUDIES / name, TrainedStudy) for name in params.studies]
    with closing(open_runner() if params.refits else LocalRunner()) as runner:
        choice = choose(params, studies, dev, runner)
    store.save(paths.RANKING, choice.ranking)
    for number, model in enumerate(choice.finalists):
        store.save(paths.FINALISTS / str(number), model)


if __name__ == "__main__":
    stage.run(main)
