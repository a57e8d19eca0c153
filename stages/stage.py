"""How every stage starts and ends. Each imports this first, to cover its slow imports too."""

import gc
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

WRONG_LIBRARY = (
    "This Python lacks the tabtrial that this project pins. "
    "Run `make repro`, or `pip install -r requirements.txt`."
)

try:
    from tabtrial.core import paths
    from tabtrial.core.errors import INTERRUPTED, program
    from tabtrial.core.machine import confine_threads
    from tabtrial.core.tensorflow_setup import set_up_tensorflow
    from tabtrial.project.dvc import standby
    from tabtrial.project.dvc.process import end_with_dvc
except ImportError:
    sys.exit(WRONG_LIBRARY)

# The stages of each group share a standby, which imports their libraries ahead of need.
TABLES = ("fetch", "split", "normalize")
MODELS = ("train", "choose", "evaluate", "ship")
REPORT, TRACK = ("report",), ("track",)
START = {
    **dict.fromkeys(TABLES, (MODELS, TABLES)),
    "train": (MODELS,),
    "choose": (TRACK, REPORT),
}
DISMISS = {"train": (TABLES,), "track": (TABLES, MODELS, REPORT, TRACK)}


def run(main: Callable[..., None]) -> None:
    from tabtrial.project.dvc.stage_digests import (
        unedited,  # Slow to import, so not before the handover.
    )

    name, arguments = Path(sys.argv[0]).stem, sys.argv[1:]
    with program():
        _look_ahead(name)
        end_with_dvc()
        with unedited(name, *arguments):
            main(*arguments)


def _look_ahead(stage: str) -> None:
    if stage == "check" and _is_work_likely():
        stage = "fetch"
    for groups, act in ((START, standby.start), (DISMISS, standby.dismiss)):
        for group in groups.get(stage, ()):
            act([paths.STAGES / f"{name}.py" for name in group])


def _is_work_likely() -> bool:
    ranked = paths.RANKING.stat().st_mtime if paths.RANKING.exists() else 0
    return paths.PARAMS.exists() and paths.PARAMS.stat().st_mtime > ranked


def _one_line(kind: type[BaseException], error: BaseException, trace: Any) -> None:
    if issubclass(kind, KeyboardInterrupt):
        print(INTERRUPTED, file=sys.stderr)
    elif isinstance(error, ImportError) and (error.name or "").startswith("tabtrial"):
        print(
            f"{WRONG_LIBRARY} To keep this one, run `tabtrial upgrade`. ({error})", file=sys.stderr
        )
    else:
        sys.__excepthook__(kind, error, trace)


sys.excepthook = _one_line
gc.disable()  # Until `program` starts.
standby.hand_over()
confine_threads()
set_up_tensorflow()
