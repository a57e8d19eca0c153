import numpy as np
import pytest
from sklearn import metrics

from tabtrial import Problem
from tabtrial.scoring.blend import blend_shares
from tabtrial.scoring.calibration import fit_residuals, fit_temperature, temper
from tabtrial.scoring.compare import compare, gather_evidence
from tabtrial.scoring.metrics import Task

RMSE = Task(metric="rmse")


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_regression_metrics_agree_with_scikit_learn(random):
    truth, predicted = random.normal(size=(2, 200))
    assert RMSE.scores(truth, predicted[:, None]) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(truth, predicted),
            "mae": metrics.mean_absolute_error(truth, predicted),
            "r2": metrics.r2_score(truth, predicted),
            "mse": metrics.mean_squared_error(truth, predicted),
        }
    )


@pytest.mark.parametrize("classes", [2, 4])
def test_class_metrics_agree_with_scikit_learn_with_ties(random, classes):
    truth, odds = random.integers(classes, size=200), random.integers(1, 4, (200, classes))
    predicted = odds / odds.sum(axis=1, keepdims=True)
    ranked = predicted[:, 1] if classes == 2 else predicted
    assert Task(classes=tuple("abcd"[:classes]), metric="auc").scores(
        1.0 * truth, predicted
    ) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(truth, ranked, multi_class="ovr"),
            "log_loss": metrics.log_loss(truth, predicted),
            "accuracy": metrics.accuracy_score(truth, predicted.argmax(axis=1)),
        }
    )


@pytest.mark.parametrize(("tolerance", "share"), [(3.0, 0.75), ("10%", 0.5), ("rounded", 0.25)])
def test_accuracy_for_numbers(tolerance, share):
    truth, predicted = np.array([10.0, 10, 100, 2]), np.array([[10.4], [12], [105], [3]])
    assert Task(metric="accuracy", tolerance=tolerance).score(truth, predicted) == share


def simulated(random, noise, quality, seed_noise, seeds=5):
    """Each fit errs by the rows' noise, the recipe's own error, and its seed's luck."""
    size = quality + seed_noise * random.normal(size=(seeds, 1))
    errors = (
        noise
        + size * random.normal(size=len(noise))
        + 0.2 * random.normal(size=(seeds, len(noise)))
    )
    fits = [(0 * noise, error[:, None]) for error in errors]
    scores = np.array([[RMSE.score(*fit)] for fit in fits])
    return gather_evidence(scores, np.array([RMSE.influence(*fit) for fit in fits]), True)


def share_called_different(random, qualities, seed_noise, rows=400):
    calls = []
    for noise in random.normal(size=(1000, rows)):
        a, b = (simulated(random, noise, quality, seed_noise) for quality in qualities)
        calls.append(compare(a, b, np.arange(rows)).is_real)
    return np.mean(calls)


@pytest.mark.parametrize(("quality", "seed_noise"), [(0.5, 0), (0.5, 0.05), (0.5, 0.2), (0, 0)])
def test_equal_recipes_are_called_different_about_one_time_in_twenty(random, quality, seed_noise):
    assert 0.01 <= share_called_different(random, (quality, quality), seed_noise) <= 0.07


def test_a_real_gap_is_found(random):
    assert share_called_different(random, (0.4, 0.8), 0.05) > 0.9


def test_one_wild_seed_does_not_hide_a_thousandfold_gap():
    wild, steady = (
        gather_evidence(scores, scores.repeat(50, axis=1), True)
        for scores in (np.array([[0.01]] * 9 + [[0.3]]), np.full((10, 1), 1e-5))
    )
    assert compare(wild, steady, np.arange(50)).low > 0


def test_rows_of_one_group_count_as_one(random):
    a, b = (
        gather_evidence(np.zeros((1, 1)), side.repeat(25)[None], False)
        for side in random.normal(size=(2, 40))
    )
    apart, together = (compare(a, b, np.arange(1000) // size).high for size in (1, 25))
    assert together / apart == pytest.approx(5, rel=0.06)


def test_a_blend_finds_the_known_best_shares_within_its_bound(random):
    errors = [scale * random.normal(size=(5000, 1)) for scale in (1, 2**0.5, 9, 9)]
    assert blend_shares(np.zeros(5000), errors, RMSE, 4) == pytest.approx(
        [2 / 3, 1 / 3, 0, 0], abs=0.05
    )
    assert (
        np.count_nonzero(
            blend_shares(np.zeros(5000), list(random.normal(size=(9, 5000, 1))), RMSE, 3)
        )
        == 3
    )


def test_on_few_rows_a_blend_beats_picking_the_best_on_new_rows(random):
    ratios = []
    for _ in range(30):
        errors = random.normal(size=(2040, 1)) + random.uniform(
            0.4, 0.9, (12, 1, 1)
        ) * random.normal(size=(12, 2040, 1))
        seen, new = errors[:, :40], errors[:, 40:, 0]
        shares = blend_shares(np.zeros(40), list(seen), RMSE, 4)
        ratios.append((shares @ new).std() / new[np.square(seen).sum(axis=(1, 2)).argmin()].std())
    assert np.mean(ratios) < 0.97


def test_overconfidence_is_corrected_and_good_probabilities_are_left_alone(random):
    chance = random.uniform(0.05, 0.95, 5000)
    truth, honest = 1.0 * (random.random(5000) < chance), np.column_stack([1 - chance, chance])
    assert fit_temperature(truth, honest) == 1
    assert fit_temperature(truth, temper(honest, 0.5)) == pytest.approx(2, rel=0.1)


def test_intervals_cover_small_and_large_predictions_alike(random):
    predicted = random.uniform(1, 10, (2, 20_000))
    truth = predicted * (1 + 0.2 * random.normal(size=predicted.shape))
    lower, upper = fit_residuals(truth[0], predicted[0]).bounds(predicted[1], 0.9)
    inside = (lower <= truth[1]) & (truth[1] <= upper)
    assert [inside[predicted[1] < 4.6].mean(), inside[predicted[1] > 4.6].mean()] == pytest.approx(
        [0.9, 0.9], abs=0.015
    )


def test_too_few_rows_vouch_for_no_interval():
    with pytest.raises(Problem, match="5 validation rows cannot vouch"):
        fit_residuals(np.arange(5.0), np.zeros(5)).bounds(np.zeros(1), 0.9)
