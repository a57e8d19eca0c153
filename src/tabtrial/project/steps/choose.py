"""Rank the variants and pick the champion, on validation rows alone."""

from contextlib import closing

from tabtrial.core import paths
from tabtrial.evaluation.assemble import refitted
from tabtrial.evaluation.choose import choose
from tabtrial.project.pipeline import Workspace
from tabtrial.split.sets import DevSet
from tabtrial.training.runner import open_runner
from tabtrial.training.trained import TrainedStudy


def run(work: Workspace) -> None:
    params, dev = work.params, work.load(paths.SPLIT, DevSet.load)
    studies = [work.load(paths.STUDIES / name, TrainedStudy.load) for name in params.studies]
    ranking, finalists = choose(params, studies, dev)
    if params.tests_a_refit:
        with closing(open_runner()) as runner:
            refits = refitted(finalists, ranking, params, dev.rows, dev.folds, runner)
        finalists = [refit or model for refit, model in zip(refits, finalists, strict=True)]
    work.save(paths.RANKING, ranking)
    for number, model in enumerate(finalists):
        work.save(paths.FINALISTS / str(number), model)
