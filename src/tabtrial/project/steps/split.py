"""Set the test rows aside, and cut the rest into folds."""

from tabtrial.core import paths
from tabtrial.data.table import RawTable
from tabtrial.project.pipeline import Workspace
from tabtrial.split.split import TrainTestSplit, split_table


def run(work: Workspace) -> TrainTestSplit:
    raw = work.load(paths.RAW, RawTable.load)
    parts = split_table(raw.frame, raw.origin, work.params.data, work.params.split)
    work.save(paths.SPLIT, parts.dev)
    work.save(paths.TEST, parts.test)
    return parts
