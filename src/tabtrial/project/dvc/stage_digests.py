"""A hash of the settings that each stage reads, and a guard against edits to them during a run.

DVC compares parameters with `==`, so 1, 1.0 and true are alike to it, and so are keys in any order.
It also records them only when a stage has ended. Each digest therefore holds a hash of its own.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tabtrial.config.file import read_params
from tabtrial.core import paths
from tabtrial.core.digests import hash_of
from tabtrial.core.errors import Problem
from tabtrial.project.pipeline import STEPS

SETTINGS = "params.yaml"  # The hash's key in a digest.


def digest_path(stage: str, study: str = "") -> Path:
    is_per_study = stage in STEPS and STEPS[stage].per_study
    return paths.DIGESTS / (f"{stage}/{study}.json" if is_per_study else f"{stage}.json")


def settings_digest(given: dict[str, Any], stage: str, study: str = "") -> dict[str, str]:
    """The entry for a stage's digest, if it reads settings. `given` is `params.yaml` as written."""
    if (step := STEPS.get(stage)) is None or (step.sections == () and not step.per_study):
        return {}
    read: object = given
    if step.sections is not None:
        studies = given.get("studies") if step.per_study else None
        read = [*map(given.get, step.sections), (studies or {}).get(study)]
    return {SETTINGS: hashlib.sha256(repr(read).encode()).hexdigest()[:16]}


def code_digest(stage: str, study: str) -> str:
    """All of a stage's digest but its settings."""
    return repr(json.loads(digest_path(stage, study).read_bytes()) | {SETTINGS: None})


@contextmanager
def unedited(stage: str, study: str = "", *_: str) -> Iterator[None]:
    """Fail, so that DVC records nothing, unless the stage ran on the files that `check` saw."""
    stage = "ship" if stage == "track" else stage  # It has no digest, and logs what ship made.
    _require_as_checked(stage, study)
    yield
    _require_as_checked(stage, study)


def _require_as_checked(stage: str, study: str) -> None:
    if not (path := digest_path(stage, study)).exists():
        return
    checked = json.loads(path.read_bytes())
    scripts = [name for name in checked if name.endswith(".py")]
    now = {name: Path(name).is_file() and hash_of(Path(name)) for name in scripts}
    if SETTINGS in checked:
        given = read_params(paths.PARAMS)
        now |= settings_digest(given if isinstance(given, dict) else {}, stage, study)
    for name in now:
        if now[name] != checked[name]:
            raise Problem(
                f"{name} changed after the stage check read it, so this result is not kept. "
                "Run `dvc repro` again."
            )
