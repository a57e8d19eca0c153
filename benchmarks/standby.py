"""What the standby processes are worth: the same DVC commands with them and without.

python benchmarks/standby.py
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from common import run, show
from release import CHANGE

if __name__ == "__main__":
    found = {}
    for switch in ("0", "1"):
        with TemporaryDirectory() as scratch:
            run("tabtrial", "init", project := Path(scratch, "p"), "--example", "california")
            options = {"cwd": project, "env": {"TABTRIAL_STANDBY": switch}}
            found[switch] = {
                "first `dvc repro`": run("dvc", "repro", **options),
                "`dvc exp run`": run("dvc", "exp", "run", "-S", CHANGE, **options),
            }
    rows = [
        [work, without, found["1"][work], f"{without.seconds / found['1'][work].seconds:.2f}"]
        for work, without in found["0"].items()
    ]
    show(["California", "without", "with", "times as fast"], rows)
