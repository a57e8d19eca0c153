"""Fit a study's feature sets on each fold's training rows."""

from tabtrial.core import paths
from tabtrial.project.pipeline import Workspace
from tabtrial.split.sets import DevSet
from tabtrial.training.normalize import normalize


def run(work: Workspace, study: str) -> None:
    dev, cache = work.load(paths.SPLIT, DevSet.load), work.cache("normalize", study, paths.SPLIT)
    work.save(paths.FEATURES / study, normalize(work.params, study, dev, cache))
    cache.prune()
