"""The files that a release gives to each project, and a project's record of which it was given."""

import hashlib
import json
import tomllib
from pathlib import Path
from typing import Any

from tabtrial import __version__
from tabtrial.core import paths
from tabtrial.core.digests import LIBRARY

# A wheel installs the pipeline's files beside the library; a checkout has them above it.
PACKAGED = "tabtrial_pipeline"
PIPELINE = LIBRARY.with_name(PACKAGED)
if not PIPELINE.is_dir():
    PIPELINE = LIBRARY.parents[1]

IGNORE_LISTS = (".dvcignore", ".gitignore")
PYTHON_VERSION = ".python-version"
_CLUTTER = {"__pycache__", ".DS_Store"}
_FILES = ("dvc.yaml", "Makefile", "requirements.lock", PYTHON_VERSION, *IGNORE_LISTS)


def pyproject() -> dict[str, Any]:
    return tomllib.loads((PIPELINE / "pyproject.toml").read_text("utf-8"))


def files_in(root: Path, *places: str | Path) -> dict[str, bytes]:
    """Each file at or under `places`, by its path from `root`, without caches."""
    found = (path for place in places for path in (root / place, *(root / place).rglob("*")))
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in sorted(found)
        if path.is_file() and not _CLUTTER & set(path.parts)
    }


def pipeline_files() -> dict[str, bytes]:
    """What `init` copies, and `upgrade` renews."""
    return files_in(PIPELINE, paths.STAGES, *_FILES)


def record_of(files: dict[str, bytes]) -> dict[str, bytes]:
    """The file from which a later release can tell the user's edits."""
    record = {
        "version": __version__,
        "files": {name: blob_id(text) for name, text in files.items()},
    }
    return {paths.RECORD.name: f"{json.dumps(record, indent=2)}\n".encode()}


def blob_id(text: bytes) -> str:
    """Git's name for `text`, by which the project's history gives the original back."""
    text = with_plain_line_ends(text)
    return hashlib.sha1(b"blob %d\0%b" % (len(text), text), usedforsecurity=False).hexdigest()


def with_plain_line_ends(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n")


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text)
