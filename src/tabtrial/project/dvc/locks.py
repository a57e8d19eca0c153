"""`make repro` runs this first. DVC rewrites its lock files in place, so a kill or a full disk
can leave one cut short, and DVC then refuses every command."""

import json
from collections.abc import Callable
from pathlib import Path

from dvc.schema import COMPILED_LOCKFILE_SCHEMA
from ruamel.yaml import YAML

from tabtrial.core import paths

_SCRATCH = Path(".dvc/tmp")
_READERS: dict[Path, Callable[[bytes], object]] = {
    paths.DVC_LOCK: lambda text: COMPILED_LOCKFILE_SCHEMA(YAML(typ="safe").load(text)),
    _SCRATCH / "rwlock": json.loads,
}


def set_damaged_locks_aside() -> None:
    """Nothing is lost with them: DVC takes finished stages from its cache."""
    for path in filter(Path.exists, _READERS):
        text = path.read_bytes()
        try:
            _READERS[path](text)
        except Exception:
            _SCRATCH.mkdir(exist_ok=True)
            aside = path.replace(_SCRATCH / f"{path.name}.damaged")
            print(f"{path} was damaged, and is now {aside}. DVC writes a new one.")


if __name__ == "__main__":
    set_damaged_locks_aside()
