"""Score the finalists on the test rows."""

from tabtrial.core import paths
from tabtrial.evaluation.evaluate import evaluate
from tabtrial.evaluation.ranking import Evaluation, Ranking
from tabtrial.project.pipeline import Workspace
from tabtrial.serving.loading import load_own_model
from tabtrial.split.sets import TestSet


def run(work: Workspace) -> tuple[Ranking, Evaluation]:
    ranking, test = work.load(paths.RANKING, Ranking.load), work.load(paths.TEST, TestSet.load)
    numbers = [entry.finalist for entry in ranking.entries if entry.finalist is not None]
    finalists = (work.load(paths.FINALISTS / str(number), load_own_model) for number in numbers)
    work.save(paths.EVALUATION, evaluation := evaluate(finalists, ranking, test))
    return ranking, evaluation
