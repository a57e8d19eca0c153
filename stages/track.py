"""Mirror the result into MLflow, once, and show the ranking."""

import os
import shlex
import sys

import stage

from tabtrial.core import paths
from tabtrial.project.tracking.track import NotTracked, track, warm_up  # noqa: F401  For its standby.

NEXT = f"""\
Next:
  {paths.REPORT!s:26}the findings, in a browser
  {paths.LEADERBOARD!s:26}every variant
  make ui                   every run, in MLflow
  tabtrial predict FILE     the champion's predictions
  dvc exp run -S KEY=VALUE  an experiment; `make experiments` lists them"""


def main() -> None:
    try:
        print(track())
    except NotTracked as fault:  # If this stage failed, DVC would not keep the experiment.
        name = os.environ.get("DVC_EXP_NAME")
        again = f"dvc exp apply {shlex.quote(name)} && dvc repro" if name else "dvc repro"
        print(f"WARNING: {fault} It is kept. Mend that, then run `{again}`.", file=sys.stderr)
    print("", *(path.read_text("utf-8") for path in (paths.SUMMARY, paths.SHIPPED)), sep="\n")
    print(f"\n{NEXT}")


if __name__ == "__main__":
    stage.run(main)
