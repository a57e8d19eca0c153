"""Import the slow libraries for a program of ours, without the parts that it will not use.

Never for a caller's own process, which may want those parts.
"""

import importlib
import os
import sys
from collections.abc import Collection

from tabtrial.core.imports import is_import_path


def preload(needs: Collection[str]) -> None:
    """`needs` are import paths. Code that is not ours may use any part of anything."""
    if "keras" in needs or any(map(is_import_path, needs)):
        return
    if "tensorflow" in needs:
        os.environ["TF_USE_LEGACY_KERAS"] = "1"  # It looks for the old Keras, which is absent.
        importlib.import_module("tensorflow")
    if "xgboost" in needs and "sklearn" not in sys.modules:
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("xgboost")
        finally:
            del sys.modules["sklearn"]
