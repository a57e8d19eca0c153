"""Lay out a new project: a copy of the pipeline, in a Git and DVC repository."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import tabtrial
from tabtrial import paths
from tabtrial.errors import Problem

LIBRARY = Path(tabtrial.__file__).parent
# A wheel installs the pipeline's other files beside the library; a checkout has them above it.
PIPELINE = LIBRARY.with_name("tabtrial_pipeline")
if not PIPELINE.is_dir():
    PIPELINE = LIBRARY.parents[1]

_FILES = (
    *(".dvc/.gitignore", ".dvc/config", ".dvcignore", ".gitignore", "dvc.yaml"),
    *("LICENSE", "Makefile", "pyproject.toml", "requirements.lock"),
)
_README = """\
# {name}

A tabtrial project. `params.yaml` says what to compare, and `stages/` holds the code that does it.

```
dvc repro                  # train and compare; `make repro` first sets up a .venv
dvc exp run -S KEY=VALUE   # try a change; `make experiments` lists the results
tabtrial predict FILE      # predict with models/champion
```

The findings are in `reports/report.html`, and `make ui` shows every run in MLflow.
"""


def require_room(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Problem(f"{folder}: it already holds files. Choose a new or an empty folder.")
    if not shutil.which("git"):
        raise Problem("Git is not installed, and a project is a Git repository. Install it.")


def create_project(folder: Path, name: str, params: str, sources: Mapping[str, Path]) -> None:
    """`sources` are copied to their keys in the project, and put under DVC's control."""
    with _whole_or_not_at_all(folder):
        clutter = shutil.ignore_patterns("__pycache__", "tabtrial")
        shutil.copytree(PIPELINE / "stages", folder / "stages", ignore=clutter)
        (folder / ".dvc").mkdir()
        for file in _FILES:
            shutil.copyfile(PIPELINE / file, folder / file)
        (folder / "README.md").write_text(_README.format(name=name), "utf-8")
        (folder / paths.PARAMS).write_text(params, "utf-8")

        (folder / paths.SOURCES).mkdir(parents=True)
        (folder / paths.SOURCES / ".gitignore").touch()  # Git keeps no empty folder.
        for file, source in sources.items():
            shutil.copyfile(source, folder / file)
        _run(folder, "git", "init", "--quiet")
        if tables := [file for file in sources if not file.endswith("README.md")]:
            _run(folder, sys.executable, "-m", "dvc", "add", "--quiet", *tables)
        for key, stand_in in (("user.name", "tabtrial"), ("user.email", "tabtrial@localhost")):
            # DVC's experiments are commits too, so the project needs an author for good.
            if subprocess.run(["git", "config", key], cwd=folder, capture_output=True).returncode:
                _run(folder, "git", "config", key, stand_in)
                print(f"Git has no {key}, so this project's is {stand_in} until you set it.")
        _run(folder, "git", "add", "--all")
        _run(folder, "git", "commit", "--quiet", "--message", "Start a tabtrial project")


@contextmanager
def _whole_or_not_at_all(folder: Path) -> Iterator[None]:
    require_room(folder)
    new = [path for path in (folder.resolve(), *folder.resolve().parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        for path in new[-1:] or list(folder.iterdir()):
            path.unlink() if path.is_file() else shutil.rmtree(path, ignore_errors=True)
        raise


def _run(folder: Path, *command: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).split())[:300]
        raise Problem(f"`{' '.join(command)}` failed: {said} Fix that, then run init again.")
