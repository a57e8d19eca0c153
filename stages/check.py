"""Check params.yaml, and note what DVC cannot see: the sources, and the code of each stage."""

import json
from pathlib import Path
from typing import Any

import stage

from tabtrial.config.file import read_params
from tabtrial.config.params import Params, parse_params
from tabtrial.core import paths
from tabtrial.core.digests import Tracer
from tabtrial.core.imports import is_import_path
from tabtrial.data.sources import checksum_of, is_url, local_path
from tabtrial.project.dvc.retired import remove_retired_studies
from tabtrial.project.dvc.stage_digests import digest_path, settings_digest
from tabtrial.project.pipeline import STEPS
from tabtrial.training.check import check_params, scores_decisions
from tabtrial.training.grid import recipes

WITHOUT_DIGEST = ("check", "track", "stage")  # Two always run, and the third is no stage.


def main() -> None:
    given = read_params(paths.PARAMS)
    params = parse_params(given)
    check_params(params)
    local = [local_path(source) for source, _ in params.data.sources if not is_url(source)]
    write(paths.CHECKSUMS, [checksum_of(path) for path in local])
    write_digests(params, given)
    remove_retired_studies(params.studies)


def write_digests(params: Params, given: dict[str, Any]) -> None:
    tracer = Tracer(all_families=False)
    expanded = {name: recipes(name, study) for name, study in params.studies.items()}
    # DVC cannot depend on an optional section.
    decides = any(scores_decisions(params, own) for own in expanded.values())
    rule = params.champion.model_dump(include={"costs", "threshold"}) if decides else None

    for step in STEPS.values():
        for name in expanded if step.per_study else [""]:
            studies = [expanded[name]] if name else expanded.values()
            code = {path for own in studies for one in own for path in one.code if step.runs_models}
            if is_import_path(metric := params.data.metric or "") and step.scores:
                code.add(metric)
            digest = tracer.uses(step.name, *code).digest() | settings_digest(
                given, step.name, name
            )
            decision = {"decision": rule} if step.name == "normalize" else {}
            write(digest_path(step.name, name), digest | decision)

    for script in paths.STAGES.glob("[!.]*.py"):  # The user's own.
        if script.stem not in (*STEPS, *WITHOUT_DIGEST):
            write(digest_path(script.stem), Tracer().uses(script.stem).digest())


def write(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2) + "\n", newline="\n")


if __name__ == "__main__":
    stage.run(main)
