"""Fit a study's feature sets on each fold's training rows."""

import stage

from tabtrial.config.params import load_params
from tabtrial.core import paths, store
from tabtrial.features.saved import SavedSets
from tabtrial.project.dvc.stage_digests import code_digest
from tabtrial.split.saved import load_dev
from tabtrial.training.normalize import normalize


def main(study: str) -> None:
    circumstances = store.digest_of_files(paths.SPLIT) + code_digest("normalize", study)
    sets = SavedSets(paths.FITTED_SETS, circumstances)
    sets.save(paths.FEATURES / study, normalize(load_params(), study, load_dev(paths.SPLIT), sets))


if __name__ == "__main__":
    stage.run(main)
