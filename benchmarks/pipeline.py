"""Time the default project as users run it, and each of its stages, with peak memory."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

from common import fastest, run, show, stages


def default_project(folder: Path, only: str | None) -> None:
    run("tabtrial", "init", folder, "--example", "california")
    if only:
        params = YAML().load(folder / "params.yaml")
        params["studies"] = {only: params["studies"][only]}
        YAML().dump(params, folder / "params.yaml")
    first = run("dvc", "repro", cwd=folder)
    idle = fastest(3, "dvc", "repro", cwd=folder)
    rows = [["first `dvc repro`", first], ["`dvc repro` with nothing to do", idle]]
    if not only:
        change = "studies.compare.optimizers.adam.learning_rate=0.05"
        rows.append(
            ["`dvc exp run` on `compare`", run("dvc", "exp", "run", "-S", change, cwd=folder)]
        )
        (folder / "mlflow.db").unlink()  # Or tracking would have nothing to do.
        rows += [["@".join(words), ran] for words, ran in stages(folder)]
    show(
        [f"California, {only or 'all studies'}", "time", "peak memory"],
        [[name, f"{ran.seconds:.1f} s", f"{ran.megabytes:,.0f} MB"] for name, ran in rows],
    )


if __name__ == "__main__":
    for only in sys.argv[1:] or ["compare", None]:
        with TemporaryDirectory() as scratch:
            default_project(Path(scratch), only)
