"""What the benchmarks share: running commands, making projects, and plain Keras as the peer."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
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
    output: str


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


def stages(project: Path) -> Iterator[tuple[list[str], Ran]]:
    """Run each stage's script on its own, in order."""
    from tabtrial.params.project import load_params

    studies = load_params(project / "params.yaml").studies
    for name in (
        "check",
        "fetch",
        "split",
        "normalize",
        "train",
        "choose",
        "evaluate",
        "report",
        "track",
    ):
        for study in [[study] for study in studies] if name in ("normalize", "train") else [[]]:
            yield [name, *study], run("python", f"stages/{name}.py", *study, cwd=project)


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
    from tabtrial.data.split import split_table
    from tabtrial.features.prepare import prepare
    from tabtrial.params.project import load_params

    params = load_params(params_file)
    table, _ = read_table(params.data, [ROOT / params.data.source])
    parts = split_table(table.frame, table.schema, params.split)
    return params.studies[study], prepare(params, study, parts.rows, parts.folds)
