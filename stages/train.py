"""Train all of a study's variants; save their weights, curves and validation predictions."""

import json
from collections import Counter
from contextlib import closing

import stage

from tabtrial.config.file import read_params
from tabtrial.config.params import load_params
from tabtrial.core import paths, store
from tabtrial.core.imports import names_code, preload
from tabtrial.features.prepare import prepare
from tabtrial.features.saved import load_normalized
from tabtrial.project.dvc.stage_digests import code_digest
from tabtrial.split.saved import load_dev
from tabtrial.training.grid import needs, recipes
from tabtrial.training.memo import Memo
from tabtrial.training.runner import open_runner
from tabtrial.training.studies import Done, train_study


def warm_up() -> None:
    """Users' code must not run in a standby: a thread that it starts would not survive a fork."""
    if not names_code(read_params(paths.PARAMS)["studies"]):
        studies = load_params().studies.items()
        preload(needs(one for study in studies for one in recipes(*study)))


def main(name: str) -> None:
    study, features = load_params().studies[name], paths.FEATURES / name
    preload(needs(recipes(name, study)))
    prepared = prepare(load_normalized(features), load_dev(paths.SPLIT))
    circumstances = store.digest_of_files(paths.SPLIT, features) + code_digest("train", name)
    memo = Memo(paths.last_trained(name), circumstances)
    with closing(open_runner()) as runner:
        done = train_study(name, study, prepared, runner, memo)
    store.save(paths.STUDIES / name, done.study)
    memo.save()

    timings = paths.timings(store.digest(paths.STUDIES / name))
    timings.parent.mkdir(parents=True, exist_ok=True)
    timings.write_text(json.dumps(done.seconds))
    print(account(done), *done.study.notes, sep="\n")


def account(done: Done) -> str:
    variants = done.study.variants
    stopped = Counter(bool(one.stopped) for one in variants if one.fitted is None)
    said = f"Variants: {len(variants):,}. Fits: {done.fits:,}. Diverged: {stopped[False]}."
    more = {"Stopped in the race": stopped[True], "Unchanged, so not trained again": done.recalled}
    return " ".join([said, *(f"{what}: {count}." for what, count in more.items() if count)])


if __name__ == "__main__":
    stage.run(main)
