"""Check params.yaml, and note what DVC cannot see: the sources, and the code of each stage."""

import json
import shutil
from pathlib import Path

import stage

from tabtrial import paths
from tabtrial.data.sources import checksum_of, is_url, local_path
from tabtrial.digests import Tracer
from tabtrial.params.project import Params, check_params, load_params

WITHOUT_DIGEST = ("check", "track", "stage")  # Two always run, and the third is no stage.
RUN_MODELS = ("choose", "evaluate", "ship")


def main() -> None:
    params = load_params()
    check_params(params)
    local = [local_path(source) for source, _ in params.data.sources if not is_url(source)]
    write(paths.CHECKSUMS, [checksum_of(path) for path in local])
    write_digests(params)

    # DVC forgets the outputs of a study that was removed or renamed.
    for folder in (*paths.FEATURES.glob("*/"), *paths.STUDIES.glob("*/")):
        if folder.name not in params.studies:
            shutil.rmtree(folder)


def write_digests(params: Params) -> None:
    tracer = Tracer()
    needs = {
        name: {need for recipe in study.recipes(name) for need in recipe.needs}
        for name, study in params.studies.items()
    }
    for name, own in needs.items():
        write(paths.DIGESTS / f"train/{name}.json", tracer.uses("train", *own).digest())
    for script in paths.STAGES.glob("[!.]*.py"):
        if script.stem not in ("train", *WITHOUT_DIGEST):
            needed = set().union(*needs.values()) if script.stem in RUN_MODELS else set()
            write(paths.DIGESTS / f"{script.stem}.json", tracer.uses(script.stem, *needed).digest())


def write(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2) + "\n", newline="\n")


if __name__ == "__main__":
    stage.run(main)
