"""Train all of a study's variants; save their weights, curves and validation predictions."""

from contextlib import closing

from tabtrial.core import paths
from tabtrial.project.pipeline import Workspace
from tabtrial.split.sets import DevSet
from tabtrial.training.normalize import Normalized
from tabtrial.training.runner import open_runner
from tabtrial.training.studies import train_study
from tabtrial.training.trained import TrainedStudy
from tabtrial.training.trainer import TrainingLog


def run(work: Workspace, study: str) -> tuple[TrainedStudy, TrainingLog]:
    dev, features = work.load(paths.SPLIT, DevSet.load), paths.FEATURES / study
    normalized = work.load(features, Normalized.load)
    cache = work.cache("train", study, paths.SPLIT, features)
    with closing(open_runner()) as runner:
        trained, log = train_study(
            study, work.params.studies[study], normalized, dev, runner, cache
        )
    work.save(paths.STUDIES / study, trained)
    cache.prune()
    return trained, log
