"""What a transformer is, and what it may learn from."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from tabtrial.core.store import Array, Record
from tabtrial.features.plan import FeaturePlan
from tabtrial.features.view import View
from tabtrial.split.sets import DevSet
from tabtrial.split.splitter import Fold

FEWEST_ROWS = 3  # No label, word or mean target is stored for fewer.
_SIGNAL_CLASSES = 8


class FeatureName(NamedTuple):
    """One input of a model."""

    name: str
    columns: tuple[str, ...]  # Those that it comes from: the table's, or derived ones.


class Transformer(Record):
    """Turns one column, or a position, into inputs. An instance is fitted, and is saved as it is.

    Inputs are (inputs, rows) arrays, and never NaN. A new kind is a file in `transformers/`.
    """

    kind: str
    order: ClassVar[int] = 100  # Where its inputs stand among the others'.

    @classmethod
    def fit(cls, training: TrainingRows) -> list[Self]:
        """One for each of the feature set's columns that it suits."""
        raise NotImplementedError

    @classmethod
    def fit_transform(cls, training: TrainingRows) -> tuple[list[Self], Array | None]:
        """A kind that reads targets writes this in place of `fit`, and cross-fits the training
        rows' inputs. None says that `transform` gives them, which is quicker than storing them."""
        return cls.fit(training), None

    def transform(self, view: View) -> Array:
        raise NotImplementedError

    @property
    def feature_names(self) -> list[FeatureName]:
        raise NotImplementedError

    @property
    def direction(self) -> int | None:
        """1 if its inputs never fall as its one column rises, -1 if they never rise, and 0 if they
        stay the same. None if they may do both."""
        return None

    def for_all_folds(self, everything: TrainingRows) -> Self | None:
        """What ships in its place, if it stores means of targets: one table, from all folds' rows.

        A table for each fold would give rows away. A label's sum over four rows in one fold, less
        its sum over three of them in another, is the fourth row's target.
        """
        return None

    @classmethod
    def together(cls, sets: Sequence[Sequence[Self]]) -> Callable[[View], list[Array]]:
        """A function that gives the inputs of each of `sets`. A kind may do all in one pass."""
        return lambda view: [np.concatenate([one.transform(view) for one in own]) for own in sets]

    @classmethod
    def estimated_inputs(cls, frame: pd.DataFrame, kinds: Mapping[str, str], located: bool) -> int:
        """About how many it will give, to size a job before it starts."""
        return 0


class TrainingRows:
    """The rows `among` of the development set, and the feature set that is fitted on them."""

    def __init__(self, plan: FeaturePlan, dev: DevSet, among: Array) -> None:
        self.plan, self.dev, self.among = plan, dev, among
        self.rows = dev.rows.take(among).as_rates()
        self.frame, self.view = self.rows.frame, View(self.rows.frame)

    def fitted[T: Transformer](self, kind: type[T]) -> tuple[list[T], Array | None]:
        """`kind.fit_transform`, once. One kind may build on another."""
        return self.view.once(kind, lambda: kind.fit_transform(self))

    def once[T](self, key: Hashable, work: Callable[[], T]) -> T:
        """For what is the same in every feature set that is fitted on these rows."""
        return self.dev.once((key, hash(self.among.tobytes())), work)

    @cached_property
    def inner(self) -> list[Fold]:
        """For cross-fitting: a row's inputs draw only on targets known if it were held out."""
        return self.dev.folds.splitter.inner(self.rows.truth)

    def signal(self, most_classes: int = _SIGNAL_CLASSES) -> Array:
        """(rows, k): the standardized target, or a 0/1 column for each of the commonest classes."""
        target, classes = self.rows.target, self.dev.folds.classes
        if not classes:
            return np.asarray((target - target.mean()) / (target.std() or 1))[:, None]
        # All folds follow the same classes.
        common = np.argsort(-np.bincount(self.dev.rows.target.astype(int)), kind="stable")
        return np.asarray(target[:, None] == common[: min(len(classes) - 1, most_classes)], float)

    def keeps_case(self, column: str) -> bool | None:
        return self.dev.folds.table.spelling.keeps_case.get(column)


def storable(level: Array, unit: Array, levels: int) -> Array:
    """The levels that enough rows hold, of more than one unit; the commonest first."""
    counts, last = np.bincount(level, minlength=levels), np.zeros(levels, unit.dtype)
    last[level] = unit
    is_shared = np.bincount(level, unit != last[level], levels) > 0
    by_count = np.argsort(-counts, kind="stable")
    return by_count[((counts >= FEWEST_ROWS) & is_shared)[by_count]]
