"""Intervals of shares cover at their level, also with few rows or few events."""

import itertools

import numpy as np
import pytest
from scipy import stats

import tabtrial
from helpers import houses
from tabtrial.core.rows import Blocks, independent
from tabtrial.evaluation.comparisons import compare, interval
from tabtrial.models.evidence import gather_evidence
from tabtrial.models.task import Task


def flagged(truth, right):
    chosen = np.where(right, truth, 1 - truth)
    return np.column_stack([1 - chosen, chosen]).astype(float)


def evidence(metric, truth, predicted):
    task = Task(classes=("a", "b"), metric=metric)
    return gather_evidence(task, [independent(truth.astype(float))], [[predicted]])


def interval_of(metric, truth, predicted):
    return interval(evidence(metric, truth, predicted), Blocks(number=np.arange(len(truth))))


@pytest.mark.parametrize(
    ("metric", "trials", "rows"), [("accuracy", 40, 40), ("accuracy", 30, 30), ("recall", 10, 200)]
)
def test_a_count_of_hits_gets_the_exact_interval(metric, trials, rows):
    truth = (np.arange(rows) < trials).astype(int)
    for hits in range(trials + 1):
        found = interval_of(metric, truth, flagged(truth, np.arange(rows) < hits))
        exact = stats.binomtest(hits, trials).proportion_ci()
        assert found == pytest.approx(tuple(exact), abs=1e-6)


@pytest.mark.parametrize(("events", "others"), [(10, 190), (10, 30), (20, 20)])
@pytest.mark.parametrize("auc", [0.6, 0.85, 0.95])
def test_the_auc_s_interval_covers_and_is_not_vacuous(rng, events, others, auc):
    truth, found = np.repeat([1, 0], [events, others]), []
    for _ in range(400):
        score = stats.norm.cdf(
            rng.normal(size=len(truth)) + truth * 2**0.5 * stats.norm.ppf(auc) - 1
        )
        found.append(interval_of("auc", truth, np.column_stack([1 - score, score])))
    low, high = np.array(found).T
    assert np.mean((low <= auc) & (auc <= high)) >= 0.93
    hits = round(auc * events)
    assert np.mean(high - low) < np.ptp(stats.binomtest(hits, events).proportion_ci())


def test_groups_of_alike_rows_count_as_fewer_trials(rng):
    group, covered = np.repeat(np.arange(15), 20), []
    for _ in range(400):
        truth, right = rng.integers(2, size=300), rng.random(300) < rng.beta(3, 1, 15)[group]
        low, high = interval(
            evidence("accuracy", truth, flagged(truth, right)), Blocks(number=group)
        )
        covered.append(low <= 0.75 <= high)
    assert np.mean(covered) >= 0.93


def test_discordant_rows_are_no_real_gap_before_mcnemar_s_exact_test_says_so():
    truth, row, agreed = np.arange(100) % 2, np.arange(100), []
    for ours, theirs in itertools.product(range(1, 16), range(8)):
        rights = row >= theirs, (row < theirs) | (row >= theirs + ours)
        a, b = (evidence("accuracy", truth, flagged(truth, right)) for right in rights)
        is_real, p = (
            compare(a, b, Blocks(number=row)).is_real,
            stats.binomtest(ours, ours + theirs).pvalue,
        )
        assert not is_real or p < 0.08
        agreed.append(is_real == (p < 0.05))
    assert np.mean(agreed) > 0.95


def test_with_under_five_groups_there_is_no_interval_and_the_findings_say_why():
    frame, studies = (
        houses().assign(site=np.arange(300) % 15),
        {"main": {"features": "zscore", "model": "linear"}},
    )
    result = tabtrial.fit(frame, "price", group="site", studies=studies)
    for said in (
        result.findings[0],
        repr(result),
        repr(tabtrial.evaluate(frame[frame.site < 3], result.model)),
    ):
        assert "3 groups are too few for an interval" in said
    assert result.model.tested.interval is None
    assert "test rows" in result.findings[0]
