"""Check params.yaml, and note what DVC cannot see: the sources, and the code of each stage."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import stage

from tabtrial.config.file import read_params
from tabtrial.config.params import Params, check_params, parse_params, scores_decisions
from tabtrial.core import paths
from tabtrial.core.digests import Tracer
from tabtrial.data.sources import checksum_of, is_url, local_path
from tabtrial.project.dvc.retired import remove_retired_studies
from tabtrial.project.dvc.stage_digests import PER_STUDY, digest_path, settings_digest
from tabtrial.training.grid import needs, recipes

WITHOUT_DIGEST = ("check", "track", "stage")  # Two always run, and the third is no stage.
RUN_MODELS = ("choose", "evaluate", "ship")


def main() -> None:
    given = read_params(paths.PARAMS)
    params = parse_params(given)
    check_params(params)
    local = [local_path(source) for source, _ in params.data.sources if not is_url(source)]
    write(paths.CHECKSUMS, [checksum_of(path) for path in local])
    write_digests(params, given)
    remove_retired_studies(params.studies)


def write_digests(params: Params, given: dict[str, Any]) -> None:
    tracer = Tracer()

    def write_digest(name: str, needed: Iterable[str] = (), study: str = "", **more: Any) -> None:
        digest = tracer.uses(name, *needed).digest() | settings_digest(given, name, study)
        write(digest_path(name, study), digest | more)

    expanded = {name: recipes(name, study) for name, study in params.studies.items()}
    # DVC cannot depend on an optional section.
    decides = any(scores_decisions(params, own) for own in expanded.values())
    rule = params.champion.model_dump(include={"costs", "threshold"}) if decides else None
    for study, own in expanded.items():
        write_digest("normalize", study=study, decision=rule)
        write_digest("train", needs(own), study)

    needed_by_all = needs(recipe for own in expanded.values() for recipe in own)
    for script in paths.STAGES.glob("[!.]*.py"):
        if script.stem not in (*PER_STUDY, *WITHOUT_DIGEST):
            write_digest(script.stem, needed_by_all if script.stem in RUN_MODELS else ())


def write(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2) + "\n", newline="\n")


if __name__ == "__main__":
    stage.run(main)
