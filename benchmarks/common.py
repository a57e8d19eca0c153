"""What the benchmarks share: running commands, making projects, and plain Keras as the peer."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tabulate import tabulate

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "TF_ENABLE_ONEDNN_OPTS": "0",
}


@dataclass(frozen=True)
class Ran:
    seconds: float
    megabytes: float  # The peak of the largest single process.
    output: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes / 1024:.2f} GB"


def run(*command: object, cwd: Path | None = None, env: dict[str, str] | None = None) -> Ran:
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)),
        cwd=cwd,
        env=ENVIRONMENT | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{output}")
    return Ran(time.perf_counter() - start, usage.ru_maxrss / 1024, output)


def fastest(times: int, *command: object, cwd: Path | None = None) -> Ran:
    return min((run(*command, cwd=cwd) for _ in range(times)), key=lambda ran: ran.seconds)


# Stands in for `python` on the path, so that stages are timed inside a real `dvc repro`.
_TIMED_PYTHON = """#!{python} -IS
import os, sys, time
start = time.perf_counter()
stage = os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ)
_, status, usage = os.wait4(stage, 0)
print("timed", sys.argv[1], time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


def repro(project: Path) -> dict[str, Ran]:
    """One `dvc repro`, by stage, all studies together. What is left over is DVC's own time."""
    with TemporaryDirectory() as folder:
        Path(folder, "python").write_text(_TIMED_PYTHON.format(python=sys.executable))
        Path(folder, "python").chmod(0o700)
        path = f"{folder}{os.pathsep}{ENVIRONMENT['PATH']}"
        whole = run("dvc", "repro", cwd=project, env={"PATH": path})
    stages: dict[str, list[Ran]] = {}
    for name, *figures in re.findall(r"^timed stages/(\w+)\.py (\S+) (\S+)$", whole.output, re.M):
        stages.setdefault(name, []).append(Ran(*map(float, figures)))
    return {"`dvc repro`": whole} | {name: together(runs) for name, runs in stages.items()}


def together(runs: Sequence[Ran]) -> Ran:
    return Ran(sum(ran.seconds for ran in runs), max(ran.megabytes for ran in runs))


def show(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n{tabulate(rows, header, 'github', disable_numparse=True)}", flush=True)


def practice_data(name: str) -> Path | None:
    """A file or folder of the public tables that the repository does not hold."""
    if folder := os.environ.get("TABTRIAL_DATA"):
        return Path(folder, name).resolve()
    print(f"Skipping {name}: set TABTRIAL_DATA to the folder that docs/accuracy.md describes.")
    return None


def keras_network(
    inputs: int, hidden: Sequence[int], last: str | None = None, dropout: float = 0, **dense: Any
) -> Any:
    import keras

    activation = dense.pop("activation", "relu")
    layers = []
    for units in hidden:
        layers += [keras.layers.Dense(units, activation, **dense)]
        layers += [keras.layers.Dropout(dropout)] if dropout else []
    return keras.Sequential([keras.Input((inputs,)), *layers, keras.layers.Dense(1, last, **dense)])


def load_study(params_file: Path, study: str) -> Any:
    """A bundled study's settings and its normalized folds, as the train stage gets them."""
    from tabtrial.data.fetch import read_table
    from tabtrial.features.prepare import prepare
    from tabtrial.params.project import load_params
    from tabtrial.splitting.split import split_table
    from tabtrial.training.normalize import normalize

    params = load_params(params_file)
    table, origin = read_table(params.data, [ROOT / params.data.source])
    parts = split_table(table.frame, origin, params.data, params.split)
    return params.studies[study], prepare(normalize(params, study, parts.known, {}), parts.known)
