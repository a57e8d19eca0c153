"""Check params.yaml, and note what DVC cannot see: the sources, and the code of each stage."""

import hashlib
import json
import shutil
from pathlib import Path

import stage

from tabtrial import paths
from tabtrial.data.sources import checksum_of, is_url, local_path
from tabtrial.digests import Tracer
from tabtrial.params.grid import needs, recipes
from tabtrial.params.project import Params, check_params, load_params, read_params, scores_decisions

WITHOUT_DIGEST = ("check", "track", "stage")  # Two always run, and the third is no stage.
RUN_MODELS = ("choose", "evaluate", "ship")
READ_ALL_PARAMS = ("choose", "report", "ship")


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
    expanded = {name: recipes(name, study) for name, study in params.studies.items()}
    imported = {name: needs(own) for name, own in expanded.items()}
    for name, own in imported.items():
        unseen = {"order of keys": params.studies[name].key_order}
        write(paths.DIGESTS / f"train/{name}.json", tracer.uses("train", *own).digest() | unseen)

    # DVC compares params without regard to their order, and cannot depend on an optional section.
    decides = any(scores_decisions(params, own) for own in expanded.values())
    rule = params.champion.model_dump(include={"costs", "threshold"}) if decides else None
    whole = hashlib.sha256(repr(read_params(paths.PARAMS)).encode()).hexdigest()[:16]
    more: dict[str, dict[str, object]] = {
        "normalize": {"order of keys": list(params.data.derive), "decision": rule},
        # DVC would copy them all into its lock file, and it reads that after every stage.
        **{name: {"params": whole} for name in READ_ALL_PARAMS},
    }
    for script in paths.STAGES.glob("[!.]*.py"):
        if script.stem not in ("train", *WITHOUT_DIGEST):
            needed = set().union(*imported.values()) if script.stem in RUN_MODELS else set()
            digest = tracer.uses(script.stem, *needed).digest()
            write(paths.DIGESTS / f"{script.stem}.json", digest | more.get(script.stem, {}))


def write(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2) + "\n", newline="\n")


if __name__ == "__main__":
    stage.run(main)
