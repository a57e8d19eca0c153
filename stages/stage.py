"""How every stage starts and ends. Each imports this first, to cover its slow imports too."""

import gc
import sys
from collections.abc import Callable
from typing import Any

WRONG_LIBRARY = (
    "This Python lacks the tabtrial that this project pins. "
    "Run `make repro`, or `pip install -r requirements.txt`."
)

try:
    from tabtrial.errors import INTERRUPTED, program
except ImportError:
    sys.exit(WRONG_LIBRARY)


def _one_line(kind: type[BaseException], error: BaseException, trace: Any) -> None:
    if issubclass(kind, KeyboardInterrupt):
        print(INTERRUPTED, file=sys.stderr)
    elif isinstance(error, ImportError) and (error.name or "").startswith("tabtrial"):
        print(
            f"{WRONG_LIBRARY} To keep this one, run `tabtrial upgrade`. ({error})", file=sys.stderr
        )
    else:
        sys.__excepthook__(kind, error, trace)


def run(main: Callable[..., None]) -> None:
    with program():
        main(*sys.argv[1:])


sys.excepthook = _one_line
gc.disable()  # Until `program` starts.
