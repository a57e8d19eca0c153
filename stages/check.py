"""Check params.yaml, and note the local sources' checksums so that DVC sees an edited table."""

import json
import shutil

import stage

from tabtrial import paths
from tabtrial.data.sources import checksum_of, is_url, local_path
from tabtrial.params.project import load_params


def main() -> None:
    params = load_params()
    local = [local_path(source) for source, _ in params.data.sources if not is_url(source)]
    paths.CHECKSUMS.parent.mkdir(exist_ok=True)
    paths.CHECKSUMS.write_text(json.dumps([checksum_of(path) for path in local]) + "\n")

    # DVC forgets the outputs of a study that was removed or renamed.
    for folder in (*paths.FEATURES.glob("*/"), *paths.STUDIES.glob("*/")):
        if folder.name not in params.studies:
            shutil.rmtree(folder)


if __name__ == "__main__":
    stage.run(main)
