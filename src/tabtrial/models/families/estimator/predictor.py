"""A fitted estimator, saved by skops: no pickle, and it says which code it needs."""

import inspect
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from tabtrial.core.imports import blame, is_plugin, plugins, resolve
from tabtrial.core.store import Array
from tabtrial.models.families.estimator.archive import repeatable
from tabtrial.models.families.estimator.migrations import migrated
from tabtrial.models.objectives.cross_entropy import NEVER, log_odds
from tabtrial.models.predictor import Predictor

WELL_KNOWN = ("sklearn", "lightgbm", "catboost", "xgboost")
_CONTAINERS = ("collections.OrderedDict", "collections.defaultdict", "numpy.dtype")
_NO_PART_OF_A_MODEL = ("externals", "datasets", "tests", "_testing", "__main__")


@dataclass(frozen=True)
class Live:
    path: str
    estimator: Any
    classes: int
    present: list[int]  # The classes that it saw, in the order of its own labels.
    names: list[str] | None = None  # Of its inputs, if it needs them in a DataFrame.

    def table(self, rows: Array) -> Any:
        rows = np.ascontiguousarray(rows, float)
        return resolve("pandas").DataFrame(rows, columns=self.names) if self.names else rows

    def outputs(self, x: Array) -> Array:
        rows = self.table(x.T)
        with blame(self.path), self._threads.limit(limits=1, user_api="openmp"):
            if not self.classes:
                return np.reshape(self.estimator.predict(rows), (len(rows), 1))
            odds = np.full((len(rows), self.classes), NEVER)
            odds[:, self.present] = self._log_odds(rows).reshape(len(rows), len(self.present))
        return odds

    @cached_property
    def _threads(self) -> ThreadpoolController:
        """Once OpenMP's threads have started, a forked process hangs in them."""
        return ThreadpoolController()

    def _log_odds(self, rows: Array) -> Array:
        if hasattr(self.estimator, "predict_proba"):
            return log_odds(self.estimator.predict_proba(rows))
        if hasattr(self.estimator, "decision_function"):
            margins = self.estimator.decision_function(rows)
            return np.column_stack([0 * margins, margins]) if margins.ndim == 1 else margins
        return log_odds(np.eye(len(self.present))[self.estimator.predict(rows).astype(int)])


class Estimator(Predictor):
    kind: str = "estimator"
    path: str
    inputs: int
    classes: int
    present: list[int]
    names: list[str] | None = None
    saved: Array  # The bytes of skops's format.

    @cached_property
    def _archive(self) -> bytes:
        with blame(f"Opening the saved {self.path}"):
            return migrated(self.saved.tobytes())

    @cached_property
    def _types(self) -> list[str]:
        """Those that skops does not trust by itself."""
        with blame("skops"):
            return list(resolve("skops.io").get_untrusted_types(data=self._archive))

    @cached_property
    def _loaded(self) -> Live:
        if any(map(is_plugin, self._types)):
            plugins()
        with blame(f"Opening the saved {self.path}"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*older version of XGBoost")
            estimator = resolve("skops.io").loads(self._archive, trusted=self._types)
        return Live(self.path, estimator, self.classes, self.present, self.names)

    @property
    def width(self) -> int:
        return self.inputs

    @property
    def needs(self) -> tuple[str, ...]:
        return ("sklearn", "skops", *(name for name in self._types if name not in _CONTAINERS))

    def foreign_code(self) -> set[str]:
        return {name for name in self._types if not _is_well_known(name)}

    def outputs(self, x: Array) -> Array:
        return self._loaded.outputs(x)


def _is_well_known(name: str) -> bool:
    """A class that such a library defines. A function could do anything with what it is handed."""
    package, *inside = name.split(".")
    if package not in WELL_KNOWN or set(inside) & set(_NO_PART_OF_A_MODEL):
        return name in _CONTAINERS
    found = resolve(name)
    return inspect.isclass(found) and found.__module__.split(".")[0] in (package, "_loss")


def save_estimator(live: Live, inputs: int) -> Estimator:
    with blame(f"Saving {live.path} without pickle"):
        saved = repeatable(resolve("skops.io").dumps(live.estimator))
    return Estimator(
        path=live.path,
        inputs=inputs,
        classes=live.classes,
        present=live.present,
        names=live.names,
        saved=np.frombuffer(saved, np.uint8),
    )
