"""`--effort`: how much time the studies get."""

from dataclasses import dataclass

from tabtrial.core.errors import Problem, suggest


@dataclass(frozen=True)
class Effort:
    name: str
    folds: int  # At most, where the rows are independent.
    length: int  # Of the long network's training, as a multiple of the others'.
    trees: float  # A factor on their number.
    seeds: float  # A factor on their number.
    prototypes: int
    places: int | None  # In the race, if there is one.

    @property
    def is_quick(self) -> bool:
        return self.name == "quick"

    @property
    def is_thorough(self) -> bool:
        return self.name == "thorough"


EFFORTS = {
    effort.name: effort
    for effort in (
        Effort("quick", folds=5, length=1, trees=0.3, seeds=0.25, prototypes=400, places=None),
        Effort("normal", folds=5, length=3, trees=1, seeds=1, prototypes=500, places=4),
        Effort("thorough", folds=10, length=6, trees=4, seeds=1, prototypes=1500, places=6),
    )
}


def effort_named(name: str) -> Effort:
    if name not in EFFORTS:
        raise Problem(f'effort: there is no "{name}". {suggest(str(name), EFFORTS)}')
    return EFFORTS[name]
