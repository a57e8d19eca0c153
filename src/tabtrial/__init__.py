"""Which optimizer, normalization and feature set train the best model on your table?"""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from tabtrial.errors import Problem

if TYPE_CHECKING:
    from tabtrial.model.model import Model

__all__ = ["Problem", "load"]
__version__ = "0.1.0"


def load(folder: str | PathLike[str]) -> Model:
    """Open a saved model, such as `models/champion`. Its `predict` takes raw rows."""
    from tabtrial.model.loading import load_model  # Most stages need no model, nor its imports.

    return load_model(Path(folder))
