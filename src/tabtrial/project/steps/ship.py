"""Train the tested champion again on every row, and save it for use."""

from contextlib import closing

from tabtrial.core import paths
from tabtrial.data.table import RawTable
from tabtrial.evaluation.evaluate import with_test_scores
from tabtrial.evaluation.ranking import Evaluation, Ranking, Shipment
from tabtrial.evaluation.ship import require_monotone, ship
from tabtrial.project.pipeline import Workspace
from tabtrial.serving.loading import load_own_model
from tabtrial.split.sets import DevSet, TestSet
from tabtrial.training.runner import open_runner


def run(work: Workspace) -> Shipment:
    tested = work.load(paths.FINALISTS / "0", load_own_model)
    ranking, raw = work.load(paths.RANKING, Ranking.load), work.load(paths.RAW, RawTable.load)
    dev, test = work.load(paths.SPLIT, DevSet.load), work.load(paths.TEST, TestSet.load)
    with closing(open_runner()) as runner:
        champion, shipment = ship(tested, ranking, work.params, raw, (dev, test), runner)
    require_monotone(champion, dev.rows.frame)
    evaluation = work.load(paths.EVALUATION, Evaluation.load)
    work.save(paths.CHAMPION, with_test_scores(champion, evaluation))
    work.save(paths.SHIPMENT, shipment)
    return shipment
