"""Train all of a study's variants; save their weights, curves and validation predictions."""

import json
from collections import Counter

import stage

from tabtrial.config.file import read_params
from tabtrial.config.params import load_params
from tabtrial.core import paths, store
from tabtrial.core.imports import names_code, preload
from tabtrial.project.dvc.files import ProjectFiles
from tabtrial.project.steps import train
from tabtrial.training.grid import needs, recipes


def warm_up() -> None:
    """Users' code must not run in a standby: a thread that it starts would not survive a fork."""
    if not names_code(read_params(paths.PARAMS)["studies"]):
        studies = load_params().studies.items()
        preload(needs(one for study in studies for one in recipes(*study)))


def main(name: str) -> None:
    work = ProjectFiles()
    preload(needs(recipes(name, work.params.studies[name])))
    study, log = train.run(work, name)

    timings = paths.timings(store.digest(paths.STUDIES / name))
    timings.parent.mkdir(parents=True, exist_ok=True)
    timings.write_text(json.dumps(log.seconds))

    stopped = Counter(bool(one.stopped) for one in study.variants if not one.members)
    said = f"Variants: {len(study.variants):,}. Fits: {log.fits:,}. Diverged: {stopped[False]}."
    more = {"Stopped in the race": stopped[True], "Unchanged, so not trained again": log.recalled}
    print(said, *(f"{what}: {count}." for what, count in more.items() if count))
    for note in study.notes:
        print(note)


if __name__ == "__main__":
    stage.run(main)
