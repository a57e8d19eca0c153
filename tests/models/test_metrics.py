import numpy as np
import pytest
from sklearn import metrics

from tabtrial import Problem
from tabtrial.core.rows import Blocks, Targets, independent
from tabtrial.evaluation import calibration
from tabtrial.evaluation.calibration import fit_temperature
from tabtrial.models.task import Task
from tabtrial.serving.uncertainty import apply_temperature
from tabtrial.training.blend import EnsembleSelection

RMSE = Task(metric="rmse")


def blend_shares(truth, predictions, task, most):
    return EnsembleSelection(task, independent(truth), predictions, [""] * len(predictions)).shares(
        most
    )


def fit_residuals(truth, predicted):
    return calibration.fit_residuals(
        independent(truth), predicted, Blocks(number=np.arange(len(truth)))
    )


def weighted(target, rng):
    return Targets(target=1.0 * target, weight=rng.exponential(size=len(target)), unit=target)


def test_regression_metrics_agree_with_scikit_learn(rng):
    target, predicted = rng.normal(size=(2, 200))
    truth = weighted(target, rng)
    peers = {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
        "mse": metrics.mean_squared_error,
    }
    assert RMSE.scores(truth, predicted[:, None]) == pytest.approx(
        {name: peer(target, predicted, sample_weight=truth.weight) for name, peer in peers.items()}
    )


@pytest.mark.parametrize("classes", [2, 4])
def test_class_metrics_agree_with_scikit_learn_with_ties(rng, classes):
    target, odds = rng.integers(classes, size=200), rng.integers(1, 4, (200, classes))
    truth, predicted = weighted(target, rng), odds / odds.sum(axis=1, keepdims=True)
    costs = (1.0, 1.7, 0.9, 1.3)[:classes]
    ranked, said = (
        predicted[:, 1] if classes == 2 else predicted,
        (predicted * costs).argmax(axis=1),
    )
    weights, mean = {"sample_weight": truth.weight}, "binary" if classes == 2 else "macro"
    expected = {
        "auc": metrics.roc_auc_score(target, ranked, multi_class="ovr", **weights),
        "log_loss": metrics.log_loss(target, predicted, **weights),
        "accuracy": metrics.accuracy_score(target, said, **weights),
        "average_precision": metrics.average_precision_score(target, ranked, **weights),
        "f1": metrics.f1_score(target, said, average=mean, **weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(target, said, **weights),
        "cost": np.average((said != target) * np.take(costs, target), weights=truth.weight),
    }
    if classes == 2:
        expected["precision"] = metrics.precision_score(target, said, **weights)
        expected["recall"] = metrics.recall_score(target, said, **weights)
    task = Task(classes=tuple("abcd"[:classes]), metric="average_precision", costs=costs)
    assert task.scores(truth, predicted) == pytest.approx(expected)


@pytest.mark.parametrize(
    "metric", ["log_loss", "auc", "average_precision", "f1", "balanced_accuracy"]
)
def test_a_row_s_pull_is_what_a_little_more_of_its_weight_does_to_the_score(rng, metric):
    chance = rng.random(60)
    truth, predicted = weighted(rng.random(60) < chance, rng), np.c_[1 - chance, chance]
    task = Task(classes=("a", "b"), metric=metric)
    nudged = [
        truth.model_copy(update={"weight": truth.weight * (1 + 1e-6 * row)}) for row in np.eye(60)
    ]
    slopes = [(task.score(one, predicted) - task.score(truth, predicted)) / 1e-6 for one in nudged]
    np.testing.assert_allclose(task.influence(truth, predicted) / 60, slopes, atol=1e-6)


def test_a_fitted_threshold_has_the_best_f1_on_scikit_learn_s_curve(rng):
    chance = rng.beta(1, 12, 2000)
    truth, predicted = independent(1.0 * (rng.random(2000) >= chance)), np.c_[chance, 1 - chance]
    task = Task(classes=("fraud", "ok"), metric="f1", positive=0, threshold="f1")
    precision, recall, _ = metrics.precision_recall_curve(truth.target == 0, chance)
    best = np.max(2 * precision * recall / (precision + recall + 1e-12))
    assert task.settled(truth, predicted).score(truth, predicted) == pytest.approx(best)
    assert task.score(truth, predicted) == pytest.approx(best)


@pytest.mark.parametrize(("tolerance", "share"), [(3.0, 0.75), ("10%", 0.5), ("rounded", 0.25)])
def test_accuracy_for_numbers(tolerance, share):
    truth, predicted = np.array([10.0, 10, 100, 2]), np.array([[10.4], [12], [105], [3]])
    assert (
        Task(metric="accuracy", tolerance=tolerance).score(independent(truth), predicted) == share
    )


def test_a_blend_finds_the_known_best_shares_within_its_bound(rng):
    errors = [scale * rng.normal(size=(5000, 1)) for scale in (1, 2**0.5, 9, 9)]
    assert blend_shares(np.zeros(5000), errors, RMSE, 4) == pytest.approx(
        [2 / 3, 1 / 3, 0, 0], abs=0.05
    )
    assert (
        np.count_nonzero(blend_shares(np.zeros(5000), list(rng.normal(size=(9, 5000, 1))), RMSE, 3))
        == 3
    )


def test_on_few_rows_a_blend_beats_picking_the_best_on_new_rows(rng):
    ratios = []
    for _ in range(30):
        errors = rng.normal(size=(2040, 1)) + rng.uniform(0.4, 0.9, (12, 1, 1)) * rng.normal(
            size=(12, 2040, 1)
        )
        seen, new = errors[:, :40], errors[:, 40:, 0]
        shares = blend_shares(np.zeros(40), list(seen), RMSE, 4)
        ratios.append((shares @ new).std() / new[np.square(seen).sum(axis=(1, 2)).argmin()].std())
    assert np.mean(ratios) < 0.97


def test_overconfidence_is_corrected_and_good_probabilities_are_left_alone(rng):
    chance = rng.uniform(0.05, 0.95, 5000)
    truth, honest = 1.0 * (rng.random(5000) < chance), np.column_stack([1 - chance, chance])
    assert fit_temperature(independent(truth), honest) == 1
    assert fit_temperature(independent(truth), apply_temperature(honest, 0.5)) == pytest.approx(
        2, rel=0.1
    )


def test_intervals_cover_small_and_large_predictions_alike(rng):
    predicted = rng.uniform(1, 10, (2, 20_000))
    truth = predicted * (1 + 0.2 * rng.normal(size=predicted.shape))
    lower, upper = fit_residuals(truth[0], predicted[0]).bounds(predicted[1], 0.9)
    inside = (lower <= truth[1]) & (truth[1] <= upper)
    assert [inside[predicted[1] < 4.6].mean(), inside[predicted[1] > 4.6].mean()] == pytest.approx(
        [0.9, 0.9], abs=0.015
    )


def test_too_few_rows_vouch_for_no_interval():
    with pytest.raises(Problem, match="5 validation rows cannot vouch"):
        fit_residuals(np.arange(5.0), np.zeros(5)).bounds(np.zeros(1), 0.9)
