"""Train all of a study's variants; save their weights, curves and validation predictions."""

import json
import os
from contextlib import closing

import stage

from tabtrial import paths, store
from tabtrial.features.prepare import Prepared
from tabtrial.params.project import load_params
from tabtrial.training.runner import open_runner
from tabtrial.training.studies import train_study


def main(name: str) -> None:
    # TensorFlow then looks for the old Keras, which is absent, and starts two seconds sooner.
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    study, prepared = load_params().studies[name], store.load(paths.FEATURES / name, Prepared)
    with closing(open_runner(os.environ.get("TABTRIAL_SCHEDULER"))) as runner:
        done = train_study(name, study, prepared, runner)
    store.save(paths.STUDIES / name, done.study)

    timings = paths.timings(store.digest(paths.STUDIES / name))
    timings.parent.mkdir(parents=True, exist_ok=True)
    timings.write_text(json.dumps(done.seconds))
    diverged = sum(variant.fitted is None for variant in done.study.variants)
    print(f"Variants: {len(done.study.variants):,}. Fits: {done.fits:,}. Diverged: {diverged}.")


if __name__ == "__main__":
    stage.run(main)
