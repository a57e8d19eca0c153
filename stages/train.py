"""Train all of a study's variants; save their weights, curves and validation predictions."""

import json
from contextlib import closing

import stage

from tabtrial import paths, store
from tabtrial.features.inputs import Prepared
from tabtrial.params.grid import recipes
from tabtrial.params.project import load_params
from tabtrial.preload import preload
from tabtrial.training.runner import open_runner
from tabtrial.training.studies import train_study


def warm_up() -> None:
    studies = load_params().studies.items()
    preload({path for study in studies for recipe in recipes(*study) for path in recipe.needs})


def main(name: str) -> None:
    study, prepared = load_params().studies[name], store.load(paths.FEATURES / name, Prepared)
    warm_up()
    with closing(open_runner()) as runner:
        done = train_study(name, study, prepared, runner)
    store.save(paths.STUDIES / name, done.study)

    timings = paths.timings(store.digest(paths.STUDIES / name))
    timings.parent.mkdir(parents=True, exist_ok=True)
    timings.write_text(json.dumps(done.seconds))
    variants = done.study.variants
    stopped = sum(bool(variant.stopped) for variant in variants)
    diverged = sum(variant.fitted is None for variant in variants) - stopped
    raced = f" Stopped in the race: {stopped}." if study.race else ""
    print(f"Variants: {len(variants):,}. Fits: {done.fits:,}. Diverged: {diverged}.{raced}")
    for note in done.study.notes:
        print(note)


if __name__ == "__main__":
    stage.run(main)
