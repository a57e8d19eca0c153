"""Fit a study's feature sets on the training rows, and apply them to each fold."""

import stage

from tabtrial import paths, store
from tabtrial.params.project import load_params
from tabtrial.splitting.saved import load_known
from tabtrial.training.normalize import normalize


def main(study: str) -> None:
    store.save(paths.FEATURES / study, normalize(load_params(), study, load_known(paths.SPLIT)))


if __name__ == "__main__":
    stage.run(main)
