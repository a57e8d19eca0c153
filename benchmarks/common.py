"""What the benchmarks share: running commands, making projects, and plain Keras as the peer."""

import itertools
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import requests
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
    megabytes: float  # The peak of all its processes together, with shared pages counted once.
    output: str = ""
    stages: dict[str, float] = field(default_factory=dict)  # Of a DVC command: their seconds.

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes / 1024:.2f} GB"


def launch(
    *command: object, cwd: Path | None = None, env: dict[str, str] | None = None
) -> subprocess.Popen[str]:
    """In a process group of its own, with all that it prints in `stdout`, as it prints it."""
    return subprocess.Popen(
        list(map(str, command)),
        cwd=cwd,
        env=ENVIRONMENT | {"PYTHONUNBUFFERED": "1"} | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        process_group=0,
    )


def run(*command: object, cwd: Path | None = None, env: dict[str, str] | None = None) -> Ran:
    start, is_over = time.perf_counter(), threading.Event()
    process = launch(*command, cwd=cwd, env=env)
    with ThreadPoolExecutor(1) as watcher:
        peak = watcher.submit(_peak_bytes, process.pid, is_over)
        try:
            lines = [(time.perf_counter(), line) for line in process.stdout]
            _, status, usage = os.wait4(process.pid, 0)
            end = time.perf_counter()
        finally:
            is_over.set()
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    output = "".join(line for _, line in lines)
    if status:
        sys.exit(f"{command} failed:\n{output}")
    megabytes = max(peak.result() / 2**20, usage.ru_maxrss / 1024)
    return Ran(end - start, megabytes, output, _stage_times(lines, end))


def _peak_bytes(group: int, is_over: threading.Event) -> int:
    """A stage may run in a process that is no child of the command's, so watch its group."""

    def used(process: int) -> int:
        with suppress(OSError, psutil.Error):
            return (
                psutil.Process(process).memory_full_info().pss
                if os.getpgid(process) == group
                else 0
            )
        return 0

    peak = 0
    while not is_over.wait(0.5):
        peak = max(peak, sum(map(used, psutil.pids())))
    return peak


def _stage_times(lines: list[tuple[float, str]], end: float) -> dict[str, float]:
    """All studies together, each with DVC's own work after it."""
    starts = [(at, m[1]) for at, line in lines if (m := re.match(r"Running stage '(\w+)", line))]
    seconds = Counter[str]()
    for (start, name), (stop, _) in itertools.pairwise([*starts, (end, "")]):
        seconds[name] += stop - start
    return dict(seconds)


def fastest(times: int, *command: object, **options: Any) -> Ran:
    return min((run(*command, **options) for _ in range(times)), key=lambda ran: ran.seconds)


def disk_used(folder: Path) -> float:
    """In GB."""
    return sum(path.stat().st_size for path in folder.rglob("*")) / 2**30


@contextmanager
def served(project: Path, env: dict[str, str] | None = None) -> Iterator[str]:
    """The address at which MLflow serves the project's champion."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    model, quiet = f"models:/{project.name}@champion", subprocess.DEVNULL
    server = subprocess.Popen(
        ["mlflow", "models", "serve", "-m", model, "--env-manager", "local", "--port", str(port)],
        cwd=project,
        env=ENVIRONMENT | (env or {}),
        stdout=quiet,
        stderr=quiet,
        process_group=0,
    )
    try:
        while server.poll() is None:
            with suppress(requests.ConnectionError):
                requests.get(f"http://127.0.0.1:{port}/health", timeout=60)
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/invocations"
    finally:
        for process in [*psutil.Process(server.pid).children(recursive=True), server]:
            process.kill()


def together(runs: Sequence[Ran]) -> Ran:
    return Ran(sum(ran.seconds for ran in runs), max(ran.megabytes for ran in runs))


def show(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n{tabulate(rows, header, 'github', disable_numparse=True)}", flush=True)


def summary(ratios: list[float]) -> list[str]:
    """The geometric mean, the median, the wins and the worst of our errors over another's."""
    return [
        f"{np.exp(np.mean(np.log(ratios))):.3f}",
        f"{np.median(ratios):.3f}",
        f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)}",
        f"{max(ratios):.3f}",
    ]


SUMMARY = ["geometric mean", "median", "wins", "worst"]


def remembered(name: str, key: str, measure: Callable[[], Any]) -> Any:
    """So that a long benchmark can resume. Delete benchmarks/.NAME.json to measure afresh."""
    file = Path(__file__).with_name(f".{name}.json")
    known = json.loads(file.read_text()) if file.exists() else {}
    if key not in known:
        known[key] = measure()
        file.write_text(json.dumps(known))
    return known[key]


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
    from tabtrial.config.params import load_params
    from tabtrial.core.cache import Cache
    from tabtrial.data.fetch import read_table
    from tabtrial.split.split import split_table
    from tabtrial.training.normalize import normalize

    params = load_params(params_file)
    table, origin = read_table(params.data, [ROOT / params.data.source])
    parts = split_table(table.frame, origin, params.data, params.split)
    return params.studies[study], normalize(params, study, parts.dev, Cache()), parts.dev


def data_of(normalized: Any, dev: Any, features: str) -> Any:
    """What a family would train on."""
    one = next(one for one in normalized.sets if one.features.name == features)
    chain = normalized.normalize_target
    return normalized.fold_data(
        dev, one.features.fitted, one.inputs(dev), normalized.task.objective, chain
    )
