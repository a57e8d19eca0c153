"""The unit of work: a few fits of one recipe on one pool of rows. It runs here or on a worker."""

from collections.abc import Hashable
from dataclasses import dataclass

from tabtrial.core.store import Array
from tabtrial.models.fold_data import FitSpec, FoldData
from tabtrial.models.members import Member
from tabtrial.training.recipe import Recipe


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    fits: tuple[FitSpec, ...]

    def program(self, data: FoldData) -> Hashable:
        """Jobs for which this is equal mostly share what they compile."""
        return self.recipe.family.program(self.recipe.settings, data)


def make_jobs(recipe: Recipe, data: FoldData, fits: list[FitSpec]) -> list[Job]:
    width = recipe.family.together(recipe.settings, data)
    return [Job(recipe, tuple(fits[i : i + width])) for i in range(0, len(fits), width)]


@dataclass(frozen=True)
class Result:
    """What a fit leaves, unless it only served a search or diverged."""

    member: Member
    predicted: Array  # On all the fold's validation rows.
    length: int | None  # At which early stopping kept it.


@dataclass(frozen=True)
class Outcome:
    score: float  # On the scored validation rows; NaN if it diverged.
    curve: Array  # (evaluations, 3): the step, and the training and validation scores.
    result: Result | None
    seconds: float
