"""Fit a study's feature sets on the training rows, and apply them to each fold."""

import stage

from tabtrial import paths, store
from tabtrial.data.table import load_rows
from tabtrial.features.prepare import prepare
from tabtrial.params.project import load_params
from tabtrial.splitting.split import Folds


def main(study: str) -> None:
    prepared = prepare(load_params(), study, load_rows(paths.SPLIT), store.load(paths.SPLIT, Folds))
    store.save(paths.FEATURES / study, prepared)


if __name__ == "__main__":
    stage.run(main)
