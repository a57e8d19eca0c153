"""How soon Ctrl-C is answered: in the long stages on 200,000 rows, and in a long prediction.

python benchmarks/interrupt.py
"""

import os
import signal
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from common import ROOT, launch, run, show
from predict import million_rows
from scale import generate


def answer_time(command: list[object], folder: Path, begun: str, delay: float) -> float:
    """Interrupt as a terminal would, `delay` seconds after the command has printed `begun`."""
    with launch(*command, cwd=folder) as process:
        if begun:
            next(line for line in process.stdout if begun in line)
        time.sleep(delay)
        start = time.perf_counter()
        os.killpg(process.pid, signal.SIGINT)
        printed = process.stdout.read()  # Until every process that shares it has ended.
        seconds = time.perf_counter() - start
    if "Interrupted" not in printed:
        sys.exit(f"{command} was not interrupted:\n{printed}")
    return seconds


def main(scratch: Path) -> None:
    table, new, project = scratch / "table.csv", scratch / "new.csv", scratch / "project"
    generate(table, rows=200_000)
    million_rows(new)
    run("tabtrial", "init", project, "--data", table, "--target", "y")
    repro = ["dvc", "repro", "train@best"]
    predict = ["tabtrial", "predict", new, "--output", scratch / "out.csv"]
    cases = {
        "`normalize`": (repro, project, "stages/normalize.py", (1, 2, 3)),
        "`train`": (repro, project, "stages/train.py", (3, 10, 20)),
        "`predict`": (predict, ROOT, "", (2, 5, 10)),
    }
    rows = [
        [name, *(f"{answer_time(*how, delay):.2f} s" for delay in delays)]
        for name, (*how, delays) in cases.items()
    ]
    show(["Ctrl-C in", "early", "later", "latest"], rows)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
