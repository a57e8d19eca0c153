"""How every stage starts and ends. Each imports this first, to cover its slow imports too."""

import gc
import sys
from collections.abc import Callable
from typing import Any

from tabtrial.errors import INTERRUPTED, program


def _no_traceback_for_ctrl_c(kind: type[BaseException], *details: Any) -> None:
    if issubclass(kind, KeyboardInterrupt):
        print(INTERRUPTED, file=sys.stderr)
    else:
        sys.__excepthook__(kind, *details)


def run(main: Callable[..., None]) -> None:
    with program():
        main(*sys.argv[1:])


sys.excepthook = _no_traceback_for_ctrl_c
gc.disable()  # Until `program` starts.
