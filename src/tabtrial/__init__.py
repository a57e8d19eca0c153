"""Which optimizer, normalization and feature set train the best model on your table?"""

from collections.abc import Iterable
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tabtrial.core.errors import Problem, UnlikeTraining

if TYPE_CHECKING:
    from tabtrial.evaluation.checkup import evaluate
    from tabtrial.models.families.network.optimizer import Optimizer
    from tabtrial.project.fitting import fit
    from tabtrial.serving.model import Model

__all__ = ["Optimizer", "Problem", "UnlikeTraining", "evaluate", "fit", "load"]
__version__ = "0.3.0"

# Imported when first used: most stages need none.
_HOMES = {
    "Optimizer": "tabtrial.models.families.network.optimizer",
    "fit": "tabtrial.project.fitting",
    "evaluate": "tabtrial.evaluation.checkup",
}


def load(folder: str | PathLike[str], trust: Iterable[str] | bool = ()) -> Model:
    """Open a saved model, such as `models/champion`. Its `predict` takes raw rows.

    No code from the folder is run. A model that needs code beyond tabtrial and well-known
    libraries is refused, unless `trust` lists that code's import paths.
    """
    return import_module("tabtrial.serving.loading").load_model(Path(folder), trust)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tabtrial' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
