"""`tabtrial upgrade`: bring the project in this folder to the installed release.

All changes are worked out first, then made together or not at all.
"""

import io
import json
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.version import Version
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from tabtrial import __version__
from tabtrial.core import paths
from tabtrial.core.errors import Problem
from tabtrial.project.cli.pin import pinned
from tabtrial.project.cli.project import require_git, run_in
from tabtrial.project.cli.release_files import (
    IGNORE_LISTS,
    PYTHON_VERSION,
    blob_id,
    files_in,
    pipeline_files,
    record_of,
    with_plain_line_ends,
    write_files,
)
from tabtrial.project.cli.upgrade_params import upgrade_params

_FIRST_RECORD = Path(__file__).with_name("first_release.json")  # Its projects have none.
_OWN_LIBRARY = "stages/tabtrial"  # Where that release put its copy.


@dataclass
class UpgradePlan:
    files: dict[str, bytes | None] = field(default_factory=dict)  # None removes the file.
    clashes: list[str] = field(default_factory=list)  # Edited files that cannot stay as they are.
    notes: list[str] = field(default_factory=list)


def upgrade_project(set_aside: bool) -> None:
    _require_project()
    plan = UpgradePlan()
    _renew_pipeline(plan, _originals())
    _settle_clashes(plan, set_aside)
    _renew_pin(plan)
    _hand_the_champion_to_ship(plan)
    plan.files[paths.PARAMS.name], notes = upgrade_params(paths.PARAMS.read_bytes())
    plan.files |= record_of(pipeline_files())  # Last, so that a killed upgrade starts over.

    changes = {name: text for name, text in plan.files.items() if not _holds(name, text)}
    if not changes:
        print(f"This project is already at tabtrial {__version__}.")
        return
    # A queued or --temp experiment sees only the files that Git knows.
    _apply(changes, [name for name, text in plan.files.items() if text is not None])
    print(f"Upgraded this project to tabtrial {__version__}.", *plan.notes, *notes, sep="\n")
    print("Next, see the changes with `git status`, run `make repro` or `dvc repro`, and commit.")


def _require_project() -> None:
    if not all(path.exists() for path in (paths.PARAMS, paths.STAGES / "stage.py")):
        raise Problem("This folder is no tabtrial project. Run this where its params.yaml is.")
    if Path("src/tabtrial/project").is_dir():
        raise Problem("This is tabtrial's own repository. Update it with `git pull`.")
    require_git()


def _originals() -> dict[str, str]:
    """Git's id for each file, as the project's release gave it."""
    try:
        record = json.loads((paths.RECORD if paths.RECORD.exists() else _FIRST_RECORD).read_bytes())
        version, files = Version(record["version"]), dict(record["files"])
    except ValueError, KeyError, TypeError:
        raise Problem(f"{paths.RECORD} is damaged. Restore it from Git's history.") from None
    if version > Version(__version__):
        raise Problem(
            f"This project is at tabtrial {version}, and {__version__} is running. "
            f"Install the newer one: pip install -r {paths.REQUIREMENTS}"
        )
    return files


def _renew_pipeline(plan: UpgradePlan, originals: dict[str, str]) -> None:
    new = pipeline_files()
    for name in sorted({*new, *originals, *files_in(Path(), _OWN_LIBRARY)}):
        present, original = _read(name), originals.get(name)
        if present is None or blob_id(present) == original:
            plan.files[name] = new.get(name)
        elif name in new and blob_id(new[name]) in (original, blob_id(present)):
            plan.files[name] = present  # This release brings nothing that the edited file lacks.
        elif name == "LICENSE":
            plan.files[name] = present  # It has become the user's own.
        elif name == PYTHON_VERSION:
            plan.files[name] = new[name]
            before, now = (text.decode(errors="replace").strip() for text in (present, new[name]))
            plan.notes.append(f"{name} said {before}. It now says {now}, as this release needs.")
        elif name in IGNORE_LISTS:
            plan.files[name] = _with_missing_lines(present, new[name])
        elif name in new and (merged := _merged(present, original, new[name])):
            plan.files[name] = merged
            plan.notes.append(f"{name}: your edits are merged into the new file. Check them.")
        else:
            plan.files[name] = new.get(name)
            plan.clashes.append(name)


def _with_missing_lines(present: bytes, new: bytes) -> bytes:
    lines = present.splitlines()
    missing = [line for line in new.splitlines() if line not in lines]
    return b"\n".join([*lines, *missing, b""]) if missing else present


def _merged(present: bytes, original_id: str | None, new: bytes) -> bytes | None:
    """The user's edits on top of the new file, unless they clash or need the old library."""
    if original_id is None:
        return None
    original = subprocess.run(["git", "cat-file", "blob", original_id], capture_output=True)
    if original.returncode:
        return None
    sides = {"yours": present, "original": original.stdout, "new": new}
    with TemporaryDirectory() as scratch:
        write_files(Path(scratch), {side: with_plain_line_ends(sides[side]) for side in sides})
        merge = subprocess.run(
            ["git", "merge-file", "-p", *sides], cwd=scratch, capture_output=True
        )
    return None if merge.returncode or _OWN_LIBRARY.encode() in merge.stdout else merge.stdout


def _settle_clashes(plan: UpgradePlan, set_aside: bool) -> None:
    if not plan.clashes:
        return
    folder = next(folder for folder in _places_aside() if not folder.exists())
    names = ", ".join(plan.clashes)
    if not set_aside:
        raise Problem(
            f"Your edits to {names} cannot be carried into this release, so nothing was changed. "
            f"Run `tabtrial upgrade --set-aside` to move your versions to {folder}/."
        )
    # These are written first, so that a kill cannot fall between a file's removal and its copy.
    plan.files = {f"{folder}/{name}": _read(name) for name in plan.clashes} | plan.files
    plan.notes.append(
        f"Your versions of {names} are now in {folder}/, and no longer run. "
        f"Your own optimizers and models go in {paths.PLUGINS}."
    )


def _places_aside() -> Iterator[Path]:
    yield paths.SET_ASIDE
    yield from (Path(f"{paths.SET_ASIDE}-{number}") for number in count(2))


def _renew_pin(plan: UpgradePlan) -> None:
    requirements = (_read(paths.REQUIREMENTS.name) or b"").decode(errors="replace")
    pin = pinned(requirements)
    for wheel in paths.VENDOR.glob("tabtrial-*.whl"):
        if wheel.as_posix() in pin:  # Its name says what it holds, however that was compressed.
            del pin[wheel.as_posix()]
        elif wheel.name in requirements:
            plan.files[wheel.as_posix()] = None
    plan.files |= pin


def _hand_the_champion_to_ship(plan: UpgradePlan) -> None:
    """`choose` once wrote it. Without this, DVC could not pull or restore it until the next run."""
    yaml, text = YAML(), io.BytesIO()
    try:
        lock = yaml.load(paths.DVC_LOCK)
        outputs = lock["stages"]["choose"]["outs"]
    except FileNotFoundError, YAMLError, KeyError, TypeError:  # It has not run that far.
        return
    for output in list(outputs):
        if output["path"] == paths.CHAMPION.as_posix():
            outputs.remove(output)
            lock["stages"]["ship"] = {"cmd": "python stages/ship.py", "outs": [output]}
            yaml.dump(lock, text)
            plan.files[paths.DVC_LOCK.name] = text.getvalue()


def _apply(changes: dict[str, bytes | None], for_git: list[str]) -> None:
    before = {name: _read(name) for name in changes}
    try:
        for name, text in changes.items():
            _put(name, text)
        if unknown := run_in(Path(), "git", "ls-files", "-z", "--others", "--", *for_git):
            run_in(Path(), "git", "add", "--force", "--", *unknown.split("\0")[:-1])
    except BaseException:
        for name, text in reversed(before.items()):
            if _read(name) != text:
                _put(name, text)
        raise
    shutil.rmtree(_OWN_LIBRARY, ignore_errors=True)  # Only Python's caches are left in it.


def _put(name: str, text: bytes | None) -> None:
    path = Path(name)
    if text is None:
        path.unlink(missing_ok=True)
        return
    path = path.resolve()  # A link stays a link.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.draft")
    try:
        draft.write_bytes(text)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _read(name: str) -> bytes | None:
    return Path(name).read_bytes() if Path(name).is_file() else None


def _holds(name: str, text: bytes | None) -> bool:
    present = _read(name)
    if present is None or text is None:
        return present is text
    return blob_id(present) == blob_id(text)
