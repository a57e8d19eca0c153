"""What a run with some recipes would give, worked out from `candidates.py`'s predictions."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from candidates import CANDIDATES, FOLDS, Answers, Trained, Trial
from tabtrial.core.rows import Targets
from tabtrial.core.store import Array
from tabtrial.training.blend import EnsembleSelection
from tabtrial.training.race import judged_folds, winners
from tabtrial.training.refit import REFITS

_COMPILED_FOR = ("hidden", "optimizer", "embedding", "periodic", "ensemble", "batch_size")
_THINNING = 6  # A sixth of the blend's resamples.


@dataclass(frozen=True)
class Lineup:
    """The study `best`, and the champion's settings."""

    recipes: tuple[str, ...]
    race: int | None
    blend: int


@dataclass(frozen=True)
class Outcome:
    error: float  # Of the model that would ship, on the held-out rows.
    seconds: float  # CPU-seconds of `best` and of the refit.


def _targets(values: Array) -> Targets:
    return Targets(target=values, weight=np.ones(len(values)), unit=np.arange(len(values)))


class Replay:
    def __init__(self, trial: Trial) -> None:
        self.trial, self._answers = trial, Answers.load(trial.folder / "answers")
        places = {name: trial.place_of(name) for name in CANDIDATES["survivors"]}
        self.trained = {name: Trained.load(one) for name, one in places.items() if one.exists()}
        self.outcome, self._shares = cache(self._outcome), cache(self._blended)

    def _outcome(self, lineup: Lineup) -> Outcome:
        entered = [name for name in lineup.recipes if name in self.trained]
        finished, judged = self._raced(entered, lineup.race)
        # The variants of `compare` are trained anyway, and may join the blend.
        rivals = tuple(sorted({*finished, *CANDIDATES["compared"]} & set(self.trained)))
        shares = self._shares(rivals, lineup.blend)
        refits = {name: math.ceil(share * REFITS - 1e-9) for name, share in shares.items()}
        shipped = sum(
            share * self.trained[name].held_out[FOLDS:][: refits[name]].mean(axis=0)
            for name, share in shares.items()
        )
        seconds = self._compiling(entered) + self._compiling(list(shares))
        seconds += sum(self.trained[n].fit * (FOLDS if n in finished else judged) for n in entered)
        seconds += sum(self.trained[name].refit * count for name, count in refits.items())
        return Outcome(self._answers.task.score(_targets(self._answers.held_out), shipped), seconds)

    def _raced(self, entered: list[str], places: int | None) -> tuple[list[str], int]:
        """Those that finish, and how many folds the others trained on."""
        if places is None or len(entered) <= places:
            return entered, FOLDS
        judged = judged_folds(list(map(len, self._answers.folds)))
        best = winners(*self._evidence(entered, judged), places, _THINNING)
        return [entered[i] for i in best], judged

    def _blended(self, rivals: tuple[str, ...], most: int) -> dict[str, float]:
        shares = EnsembleSelection(*self._evidence(rivals, FOLDS)).shares(most, thinning=_THINNING)
        return {name: share for name, share in zip(rivals, shares, strict=True) if share}

    def _evidence(self, names: list[str] | tuple[str, ...], folds: int) -> tuple:
        """What the race and the blend go by, from the last folds."""
        truth = _targets(np.concatenate(self._answers.folds[-folds:]))
        predictions = [np.concatenate(self.trained[name].out_of_fold[-folds:]) for name in names]
        methods = [self.trial.settings(name).get("model", "network") for name in names]
        return self._answers.task, truth, predictions, methods

    def _compiling(self, names: list[str]) -> float:
        """Networks of one shape share a program, so only the first of them paid for it."""

        def program(name: str) -> str:
            return repr([self.trial.settings(name).get(key) for key in _COMPILED_FOR])

        return sum(
            max(one.compiling for name, one in self.trained.items() if program(name) == needed)
            for needed in set(map(program, names))
        )
