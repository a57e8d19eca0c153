"""Draw the page, and its figures by file name."""

from tabtrial.core import paths
from tabtrial.data.table import RawTable
from tabtrial.evaluation.ranking import Evaluation, Ranking, Shipment
from tabtrial.project.pipeline import Workspace
from tabtrial.report.page import Material, build_report
from tabtrial.split.sets import DevSet, TestSet


def run(work: Workspace) -> tuple[str, dict[str, bytes]]:
    material = Material(
        params=work.params,
        params_text=work.params_text,
        origin=work.load(paths.RAW, RawTable.load).origin,
        dev=work.load(paths.SPLIT, DevSet.load),
        test=work.load(paths.TEST, TestSet.load).rows.frame,
        ranking=work.load(paths.RANKING, Ranking.load),
        evaluation=work.load(paths.EVALUATION, Evaluation.load),
        shipment=work.load(paths.SHIPMENT, Shipment.load),
    )
    return build_report(material)
