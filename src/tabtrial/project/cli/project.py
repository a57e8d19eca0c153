"""Lay out a new project: the pipeline and its pin, in a Git and DVC repository."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tabtrial.core import paths
from tabtrial.core.errors import Problem
from tabtrial.project.cli.pin import pinned
from tabtrial.project.cli.release_files import (
    PIPELINE,
    files_in,
    pipeline_files,
    record_of,
    write_files,
)

_README = """\
# {name}

A tabtrial project. `params.yaml` says what to compare, and `requirements.txt` pins the
library that does it.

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
    require_git()


def require_git() -> None:
    if not shutil.which("git"):
        raise Problem("Git is not installed, and a project is a Git repository. Install it.")


def create_project(
    folder: Path,
    name: str,
    params: str,
    sources: Mapping[str, Path],
    code: Mapping[str, bytes] = {},
) -> None:
    """`sources` are copied to their keys in the project, and put under DVC's control.

    `code` is the user's own files, by their paths.
    """
    with _whole_or_not_at_all(folder):
        pipeline = pipeline_files()
        given = pipeline | record_of(pipeline) | pinned()
        write_files(folder, {**code} | given | files_in(PIPELINE, ".dvc/.gitignore", ".dvc/config"))
        (folder / "README.md").write_text(_README.format(name=name), "utf-8")
        (folder / paths.PARAMS).write_text(params, "utf-8")

        (folder / paths.SOURCES).mkdir(parents=True)
        (folder / paths.SOURCES / ".gitignore").touch()  # Git keeps no empty folder.
        for file, source in sources.items():
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, folder / file)
        run_in(folder, "git", "init", "--quiet")
        if tables := [file for file in sources if not file.endswith("README.md")]:
            run_in(folder, sys.executable, "-m", "dvc", "add", "--quiet", *tables)
        for key, stand_in in (("user.name", "tabtrial"), ("user.email", "tabtrial@localhost")):
            # DVC's experiments are commits too, so the project needs an author for good.
            if subprocess.run(["git", "config", key], cwd=folder, capture_output=True).returncode:
                run_in(folder, "git", "config", key, stand_in)
                print(f"Git has no {key}, so this project's is {stand_in} until you set it.")
        run_in(folder, "git", "add", "--all")
        run_in(folder, "git", "add", "--force", *given)  # The user's Git may ignore every wheel.
        run_in(folder, "git", "commit", "--quiet", "--message", "Start a tabtrial project")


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


def run_in(folder: Path, *command: str) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).split())[:300]
        raise Problem(f"`{' '.join(command)[:60]}` failed: {said} Fix that, then try again.")
    return done.stdout
