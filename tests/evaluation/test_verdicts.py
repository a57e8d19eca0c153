"""Seeded simulations: how often equal variants are called worse, and a worse one is found."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import expit

from tabtrial.core.rows import Blocks, Targets, independent
from tabtrial.evaluation.comparisons import Gap, against_the_best, compare, interval, tie_margin
from tabtrial.models.evidence import gather_evidence
from tabtrial.models.task import Task
from tabtrial.split.ordered import InTime
from tabtrial.split.shuffled import AtRandom, ByGroup
from tabtrial.training.blend import EnsembleSelection

ROWS = 600
SPLITTERS = {"random": AtRandom(), "group": ByGroup(), "time": InTime()}
TASKS = {
    "rmse": Task(metric="rmse"),
    "log_loss": Task(classes=("a", "b"), metric="log_loss"),
    "auc": Task(classes=("a", "b"), metric="auc"),
}


class World:
    """Validation rows whose errors are independent, shared in unequal groups, or drifting."""

    def __init__(self, random, split, metric, folds):
        self.random, self.split, self.task = random, split, TASKS[metric]
        sizes = random.lognormal(0, 0.8, 40)
        groups = np.sort(random.choice(40, ROWS, p=sizes / sizes.sum()))
        self.unit = groups if split == "group" else np.arange(ROWS)
        self.signal = 1.5 * random.normal(size=ROWS)
        chance = expit(self.signal + 0.5 * self.noise())
        target = (
            1.0 * (random.random(ROWS) < chance)
            if self.task.classes
            else self.signal + self.noise()
        )
        self.truth = Targets(
            target=target, weight=np.ones(ROWS), unit=self.unit, time=np.arange(ROWS)
        )
        self.blocks = SPLITTERS[split].blocks(self.truth)
        self.cuts = np.searchsorted(self.unit, np.linspace(0, self.unit.max() + 1, folds + 1))[1:-1]

    def noise(self):
        own = self.random.normal(size=ROWS + 50)
        if self.split == "time":
            return lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], own)[50:]
        return 0.8 * self.random.normal(size=ROWS)[self.unit] + 0.6 * own[50:]

    def predictions(self, error):
        said = (self.signal + error)[:, None]
        return np.hstack([expit(-said), expit(said)]) if self.task.classes else said

    def evidence(self, size, seeds):
        own = size * self.noise()
        fits = [self.predictions(own + 0.1 * self.random.normal(size=ROWS)) for _ in range(seeds)]
        folds = [self.truth.take(rows) for rows in np.split(np.arange(ROWS), self.cuts)]
        return gather_evidence(self.task, folds, [np.split(fit, self.cuts) for fit in fits])

    def called_worse(self, sizes, seeds):
        variants = [self.evidence(size, seeds) for size in sizes]
        best = min(variants, key=lambda variant: self.task.signed_loss(variant.score))
        gaps = iter(against_the_best(best, [v for v in variants if v is not best], self.blocks))
        return [variant is not best and next(gaps).is_real for variant in variants]


def contests(sizes, split, metric, folds, runs):
    """(runs, variants): who was called worse. Folds get one seed, and a holdout two."""
    random = np.random.default_rng(0)
    worlds = (World(random, split, metric, folds) for _ in range(runs))
    return np.array([world.called_worse(sizes, 1 + (folds == 1)) for world in worlds])


@pytest.mark.parametrize("folds", [1, 5])
@pytest.mark.parametrize("metric", TASKS)
@pytest.mark.parametrize("split", SPLITTERS)
def test_the_level_holds_over_the_whole_comparison_and_keeps_its_power(split, metric, folds):
    alarms, found = [], []
    for count, runs in {2: 60, 9: 20, 22: 10}.items():
        alarms += list(contests([0.5] * count, split, metric, folds, runs).any(axis=1))
        found += list(contests([0.5] * (count - 1) + [3], split, metric, folds, 8)[:, -1])
    assert np.mean(found) >= (0.9 if split == "random" else 0.5)  # Few blocks tell less.
    assert np.mean(alarms) <= 0.1  # At a true 5%, 90 runs pass this 98 times in 100.


@pytest.mark.parametrize(("count", "runs"), [(2, 600), (22, 150)])
@pytest.mark.parametrize("split", SPLITTERS)
def test_false_alarms_are_about_one_in_twenty(split, count, runs):
    share = contests([0.5] * count, split, "rmse", 1, runs).any(axis=1).mean()
    assert (0.01 if count == 2 else 0) <= share <= 0.08


@pytest.mark.parametrize("split", SPLITTERS)
def test_a_score_s_interval_holds_the_true_score(split):
    worlds = [World(random, split, "rmse", 1) for random in np.random.default_rng(0).spawn(400)]
    intervals = [interval(world.evidence(0.5, 1), world.blocks) for world in worlds]
    assert 0.9 <= np.mean([low < np.sqrt(1.26) < high for low, high in intervals]) <= 0.99


@pytest.mark.parametrize("split", SPLITTERS)
def test_a_blend_of_noise_shows_no_skill_on_validation_rows(split):
    honest, flattered = [], []
    for random in np.random.default_rng(0).spawn(12):
        world = World(random, split, "auc", 1)
        noise = [world.predictions(0.3 * world.noise() - world.signal) for _ in range(12)]
        blender = EnsembleSelection(world.task, world.truth, noise, [""] * 12)
        honest.append(world.task.score(world.truth, blender.cross_fitted(4, world.blocks)))
        flattered.append(world.task.score(world.truth, np.tensordot(blender.shares(4), noise, 1)))
    assert np.mean(honest) < 0.515 < 0.53 < np.mean(flattered)


@pytest.mark.parametrize("luck", [0.05, 0.2])
def test_the_luck_of_seeds_is_no_difference(luck):
    random, task, alarms = np.random.default_rng(0), TASKS["rmse"], []
    for noise in random.normal(size=(500, 400)):
        a, b = (
            gather_evidence(
                task,
                [independent(noise)],
                [[size * random.normal(size=(400, 1))] for size in sizes],
            )
            for sizes in random.normal(0.5, luck, (2, 5))
        )
        alarms.append(compare(a, b, Blocks(number=np.arange(400))).is_real)
    assert 0.01 <= np.mean(alarms) <= 0.07


def test_one_wild_seed_does_not_hide_a_thousandfold_gap():
    truth, task = independent(np.zeros(50)), TASKS["rmse"]
    wild, steady = (
        gather_evidence(task, [truth], [[np.full((50, 1), error)] for error in errors])
        for errors in ([0.01] * 9 + [0.3], [1e-5] * 10)
    )
    assert compare(wild, steady, Blocks(number=np.arange(50))).low > 0


def test_a_tie_rules_out_a_gap_that_matters():
    gaps = [Gap(1, -1, 4), Gap(38, -2, 80), Gap(1, 0.5, 2)]
    assert [gap.verdict(1, 5) for gap in gaps] == ["tied", "unclear", "worse"]
    assert Gap(-0.01, -0.03, 0.01).verdict(-1, tie_margin([], 0.2)) == "unclear"  # An AUC of 0.8.
    assert Gap(10, -10, 30).to_settle(1, 5) == 4
    close, worse = Gap(1, -1, 3), Gap(2, 1, 3)
    assert close.verdict(1, tie_margin([close, worse], 100)) == "unclear"


def test_folds_count_by_their_rows_and_not_at_all_where_the_metric_is_undefined():
    folds = [independent(np.zeros(90)), independent(np.zeros(10))]
    fits = [np.full((90, 1), 1), np.full((10, 1), 11)]
    assert gather_evidence(TASKS["rmse"], folds, [fits]).score == pytest.approx(2)
    folds = [independent(np.array([0.0, 1])), independent(np.zeros(2))]
    assert gather_evidence(TASKS["auc"], folds, [[np.eye(2)] * 2]).score == 1


@pytest.mark.parametrize("metric", ["rmse", "r2"])
def test_rounding_alone_is_no_real_gap(metric):
    task, truth = Task(metric=metric), independent(np.random.default_rng(0).normal(size=30))
    a, b = (gather_evidence(task, [truth], [[np.full((30, 1), guess)]]) for guess in (1, 1 + 1e-14))
    assert a.score != b.score
    assert not compare(a, b, AtRandom().blocks(truth)).is_real
