"""Time the default project as users run it, and each of its stages, with peak memory."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

from common import fastest, repro, run, show


def default_project(folder: Path, only: str | None) -> None:
    run("tabtrial", "init", folder, "--example", "california")
    if only:
        params = YAML().load(folder / "params.yaml")
        params["studies"] = {only: params["studies"][only]}
        YAML().dump(params, folder / "params.yaml")
    found = repro(folder)
    found["`dvc repro` with nothing to do"] = fastest(3, "dvc", "repro", cwd=folder)
    if not only:
        change = "studies.compare.optimizers.adam.learning_rate=0.05"
        found["`dvc exp run` on `compare`"] = run("dvc", "exp", "run", "-S", change, cwd=folder)
    show([f"California, {only or 'all studies'}", "time, peak memory"], found.items())


if __name__ == "__main__":
    for only in sys.argv[1:] or ["compare", None]:
        with TemporaryDirectory() as scratch:
            default_project(Path(scratch), only)
