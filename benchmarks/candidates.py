"""Train each recipe of candidates.yaml once on each practice table, and keep its predictions.

    python benchmarks/candidates.py screen|survivors

`screen` trains every recipe on 15 tables, and `survivors` those that the file names on all of them.
A run resumes from benchmarks/.candidates/. `portfolio.py` chooses from what is kept there.
"""

import hashlib
import multiprocessing
import sys
import time
import warnings
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from tables import ASSORTED, CORPUS, PRACTICE, Table
from tabtrial.auto.decide import decide
from tabtrial.auto.portfolio import for_size
from tabtrial.config.params import parse_params
from tabtrial.core.cache import Cache
from tabtrial.core.imports import resolve
from tabtrial.core.machine import confine_threads, cores
from tabtrial.core.store import Array, Record
from tabtrial.core.tensorflow_setup import set_up_tensorflow
from tabtrial.data.block import FRAME
from tabtrial.data.fetch import read_frames
from tabtrial.features.feature_set import FeatureUnion
from tabtrial.models.fold_data import FitSpec
from tabtrial.models.member import Stacked
from tabtrial.models.task import Task
from tabtrial.split.sets import DevSet
from tabtrial.split.splitter import Fold
from tabtrial.training.early_stopping import stopped_by_other_folds
from tabtrial.training.jobs import make_jobs, run_job
from tabtrial.training.normalize import fit_sets, plain_task
from tabtrial.training.recipe import Recipe, layer

CANDIDATES = YAML(typ="safe").load(Path(__file__).with_name("candidates.yaml"))
KEPT_IN = Path(__file__).with_name(".candidates")
FOLDS = 5
_REFITS = 2
GIVEN_ROWS = {"small": 900, "medium": 3000, "large": 10_000}  # At most, by size.
_HELD_OUT = 0.3, 5000  # At least this share of the rows, and at most so many.
_IN_THE_ARENA = ("blood", "splice", "winequality-white")
TABLES = {t.name: t for t in (*PRACTICE, *ASSORTED, *CORPUS) if t.name not in _IN_THE_ARENA}


class Diverged(Exception):
    pass


class Answers(Record):
    """What a table's predictions are scored against."""

    task: Task
    inputs: int
    folds: list[Array]  # The targets of each one's validation rows.
    held_out: Array


class Trained(Record):
    """One recipe on one table. Its times are CPU-seconds."""

    out_of_fold: list[Array]  # (rows, outputs), for each fold.
    held_out: Array  # (fits, rows, outputs): by the folds' fits, and then by the refits.
    length: int | None
    compiling: float
    fit: float  # Of one fold.
    refit: float
    predicting: float  # A million rows through one refit.


@dataclass(frozen=True)
class Trial:
    """A table, cut to one of the sizes."""

    name: str
    size: str

    @property
    def folder(self) -> Path:
        return KEPT_IN / f"{self.name}.{self.size}"

    def settings(self, recipe: str) -> dict[str, Any]:
        settings = for_size(CANDIDATES["recipes"][recipe], self.size)
        if TABLES[self.name].has_classes:
            settings.pop("normalize_target", None)
            if "model" in settings:
                settings["model"] = settings["model"].replace("Regressor", "Classifier")
        return settings

    def place_of(self, recipe: str) -> Path:
        """By its settings, so that a changed recipe is trained again."""
        spelt = repr(sorted(self.settings(recipe).items()))
        return self.folder / hashlib.sha256(spelt.encode()).hexdigest()[:12]


def trials(*stages: str) -> list[Trial]:
    tables = (CANDIDATES["tables"][stage] for stage in stages)
    return [Trial(name, size) for own in tables for size in own for name in own[size]]


class Bench:
    """A trial's rows as `tabtrial.fit` would use them, and rows that it would never see."""

    def __init__(self, table: Table, size: str) -> None:
        frame = table.read().sample(frac=1, random_state=0)
        given = min(GIVEN_ROWS[size], round(len(frame) * (1 - _HELD_OUT[0])))
        rows, held_out = frame[:given], frame[given : given + _HELD_OUT[1]]
        if table.has_classes:
            held_out = held_out[held_out[table.target].isin(rows[table.target])]
        options = {"source": FRAME, "target": table.target, "task": table.task}
        read = partial(read_frames, frame=rows, test_frame=held_out)
        split = {"folds": FOLDS + 1}
        decided = decide(options | {"independent": True, "copies": "apart"}, read, split)
        left_out = [
            name for name in decided.plan.parts.dev.folds.table.kinds if name in decided.dropped
        ]
        located = {"geography": "coordinates" in decided.data}
        sets = {n: own | located | {"drop": left_out} for n, own in CANDIDATES["features"].items()}
        self.params = parse_params(
            {
                "data": decided.data | options,
                "split": decided.plan.split,
                "features": sets,
                "studies": {"all": {"features": list(sets)}},
            }
        )
        self.dev, self.held_out = _with_refit(decided.plan.parts.dev), decided.plan.parts.test.rows
        self.task = plain_task(self.params, self.dev)
        self._sets: dict[str, Any] = {}

    def answers(self) -> Answers:
        return Answers(
            task=self.task,
            inputs=self._features("auto")[1].shape[1],
            folds=[self.dev.rows.target[fold.validation] for fold in self.dev.folds.folds[:FOLDS]],
            held_out=self.held_out.target,
        )

    def train(self, settings: dict[str, Any]) -> Trained:
        recipe = Recipe.of(layer(settings))
        normalized, x, fitted, held_out = self._features(recipe.features)
        chain = recipe.target_chain(normalized.normalize_target)
        data = normalized.fold_data(self.dev, fitted, x, recipe.objective(self.task), chain)

        def timed(specs: list[FitSpec]) -> tuple[list[Any], float]:
            start = time.process_time()
            fits = [fit for job in make_jobs(recipe, data, specs) for fit in run_job(job, data)]
            return fits, (time.process_time() - start) / len(fits)

        for path in recipe.needs:
            resolve(path)
        is_compiled = "tensorflow" in recipe.needs
        compiling = timed([FitSpec(recipe.rate, 0, 0, length=1)])[1] if is_compiled else 0
        fits, fit = timed([FitSpec(recipe.rate, 0, fold) for fold in range(FOLDS)])
        fits = stopped_by_other_folds(fits, data)
        lengths = [one.length for one in fits if one.length]
        length = round(np.quantile(lengths, 0.75)) if lengths else None
        refits, refit = timed(
            [FitSpec(recipe.rate, s, FOLDS, length=length) for s in range(_REFITS)]
        )
        if not all(one.member for one in fits + refits):
            raise Diverged

        predicted = []
        for member in (one.member for one in fits + refits):
            stacked, start = Stacked([member], self.task), time.process_time()
            predicted += [*stacked.clip(stacked.predict_unclipped([held_out[member.fold]]))]
        return Trained(
            out_of_fold=[np.float32(one.predicted) for one in fits],
            held_out=np.float32(predicted),
            length=length,
            compiling=compiling,
            fit=fit,
            refit=refit,
            predicting=(time.process_time() - start) * 1e6 / len(self.held_out),
        )

    def _features(self, name: str) -> Any:
        if name not in self._sets:
            normalized = fit_sets(self.params, [(name, None)], self.dev, self.task, Cache())
            [own] = normalized.sets
            held_out = FeatureUnion(own.features.fitted).transform(self.held_out.frame)
            self._sets[name] = normalized, own.inputs(self.dev), own.features.fitted, held_out
        return self._sets[name]


def _with_refit(dev: DevSet) -> DevSet:
    """The last fold's rows stand for a project's test rows: only the refit learns from them."""
    *folds, last = dev.folds.folds
    folds = [
        Fold(train=np.setdiff1d(f.train, last.validation), validation=f.validation) for f in folds
    ]
    refit = Fold(train=np.arange(len(dev.rows)), validation=folds[0].validation)
    return replace(dev, folds=dev.folds.model_copy(update={"folds": [*folds, refit]}))


def train_all(job: tuple[Trial, list[str]]) -> str:
    trial, recipes = job
    warnings.simplefilter("ignore")
    set_up_tensorflow()
    start, bench = time.process_time(), Bench(TABLES[trial.name], trial.size)
    bench.answers().save(trial.folder / "answers")
    for recipe in (one for one in recipes if not trial.place_of(one).exists()):
        try:
            bench.train(trial.settings(recipe)).save(trial.place_of(recipe))
        except Diverged:
            print(f"{trial.name}: {recipe} diverged.", flush=True)
    return f"{trial.folder.name}: {time.process_time() - start:.0f} CPU-seconds"


def main(stage: str) -> None:
    recipes = CANDIDATES["recipes" if stage == "screen" else "survivors"]
    chosen = trials("screen") if stage == "screen" else trials("screen", "survivors")
    jobs = [(one, [name for name in recipes if not one.place_of(name).exists()]) for one in chosen]
    confine_threads()
    with multiprocessing.get_context("spawn").Pool(cores(), maxtasksperchild=1) as pool:
        for said in pool.imap_unordered(train_all, [job for job in jobs if job[1]]):
            print(said, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
