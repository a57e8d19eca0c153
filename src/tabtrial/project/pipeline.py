"""The one list of steps. DVC runs each as a stage, on files; `tabtrial.fit` runs them in memory."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from tabtrial.config.params import Params
from tabtrial.core.cache import Cache


class Step(NamedTuple):
    """Its work is `steps/NAME.py`, and its stage's script is `stages/NAME.py`."""

    name: str
    sections: tuple[str, ...] | None  # Those of `params.yaml` that it reads. None for all.
    per_study: bool = False  # Then it reads its own study too.
    runs_models: bool = False
    scores: bool = False  # Then it may call the user's own metric.


STEPS = {
    step.name: step
    for step in (
        Step("fetch", ("data",)),
        Step("split", ("data", "split")),
        Step("normalize", ("data", "features"), per_study=True, scores=True),
        Step("train", (), per_study=True, runs_models=True, scores=True),
        Step("choose", None, runs_models=True, scores=True),
        Step("evaluate", (), runs_models=True, scores=True),
        Step("ship", None, runs_models=True),
        Step("report", None),
    )
}


class Saveable(Protocol):
    def save(self, folder: Path, /) -> None: ...


class Workspace:
    """Where steps find what earlier ones made, by its path in a project. This one is in memory."""

    def __init__(self, params: Params, params_text: str) -> None:
        self.params, self.params_text = params, params_text
        self._saved: dict[Path, Any] = {}
        self._cache = Cache()

    def save(self, path: Path, value: Saveable) -> None:
        self._saved[path] = value

    def load[T](self, path: Path, read: Callable[[Path], T]) -> T:
        return self._saved[path]

    def cache(self, step: str, study: str, *inputs: Path) -> Cache:
        """For work that depends on these inputs."""
        return self._cache
