import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error

from helpers import QUICK, houses, predictions_of, settings, trial
from tabtrial import Problem
from tabtrial.data.writing import write_csv
from tabtrial.evaluation import tables
from tabtrial.evaluation.inspection import FoldModel
from tabtrial.evaluation.summary import summary
from tabtrial.report.findings import findings

STUDY = {"models": {"network": QUICK | {"seeds": 3}, "xgboost": {}, "linear": {}, "constant": {}}}


@pytest.fixture(scope="module")
def result():
    study = STUDY | {"optimizers": {"adam": {}, "sgd": {"learning_rate": 1e-4}}}
    return trial(houses(600), settings(study))


def test_the_blend_s_score_comes_from_shares_fitted_on_other_rows(result):
    validation = result.parts.dev.rows.frame.iloc[result.parts.dev.folds.validation]
    found = root_mean_squared_error(validation.price, result.tested.predict(validation).prediction)
    assert result.ranking.champion_title == "blend"
    assert found < result.ranking.champion.score < 1.1 * found  # Its own shares fit these rows.
    assert found < min(entry.model_score for entry in result.ranking.variants)


def test_a_score_is_the_mean_over_fits_and_a_model_their_average(result):
    fitted, prepared = result.variants["plain-adam"], result.studies[0].feature_sets[0].fitted[0]
    validation = result.parts.dev.rows.frame.iloc[result.parts.dev.folds.validation]
    fits = [
        predictions_of(member, prepared, validation, result.ranking.task)
        for member in fitted.members
    ]
    scores = [root_mean_squared_error(validation.price, fit) for fit in fits]
    assert (fitted.evidence.score, fitted.evidence.spread) == pytest.approx(
        (np.mean(scores), np.std(scores, ddof=1))
    )
    np.testing.assert_allclose(fitted.predicted, np.mean(fits, axis=0))


def test_only_finalists_get_a_test_score(result):
    board = tables.leaderboard(result.ranking, result.evaluation).set_index("variant")
    assert board.validation_rmse.is_monotonic_increasing
    assert board.test_rmse.notna()[
        ["blend", "plain-linear", "plain-constant", "plain-xgboost"]
    ].all()
    assert np.isnan(board.test_rmse["plain-sgd"])
    assert board.verdict["plain-sgd"] == "worse"
    assert tables.metrics(result.ranking, result.evaluation)["main"]["sgd"] == {
        "validation_rmse": pytest.approx(board.validation_rmse["plain-sgd"])
    }


def test_intervals_cover_new_rows_on_small_tables():
    stopped = {"early_stopping": {"patience": 50}}
    study = {"models": {"network": QUICK | stopped, "xgboost": stopped, "linear": {}}}
    given = settings(study, split={"test": 1000, "folds": 5})
    coverages = [trial(houses(1120, seed), given).evaluation.coverage for seed in range(6)]
    assert 0.87 < np.mean(coverages) < 0.95


def test_text_never_becomes_a_spreadsheet_formula(tmp_path):
    names = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x", 'a "b", c', "-1.5", "<=50K", "-1e+3"]
    write_csv(tmp_path / "out.csv", pd.DataFrame({"=head": names}))
    found = pd.read_csv(io.StringIO((tmp_path / "out.csv").read_text()), dtype=str)
    assert found["'=head"].tolist() == [f"'{name}" for name in names[:4]] + names[4:]


def test_a_column_holds_one_statistic_and_the_champion_heads_it():
    for seed in range(4):
        result = trial(houses(12, seed), settings(STUDY, split={"folds": 4}))
        champion, folds = result.ranking.entries[0], result.parts.dev.folds.folds
        assert champion.title == result.ranking.champion_title
        errors = result.ranking.predicted[:, 0] - result.ranking.truth.target
        by_fold = np.split(errors, np.cumsum([len(fold.validation) for fold in folds])[:-1])
        assert champion.model_score == pytest.approx(
            np.average([np.sqrt(np.mean(e**2)) for e in by_fold], weights=list(map(len, by_fold)))
        )


def test_a_lucky_trial_is_neither_champion_nor_in_the_blend():
    result = trial(
        houses(), settings(QUICK | {"tune": {"settings": {"seed": [*range(10, 90, 10)]}}})
    )
    assert result.ranking.variants[0].role == "trial"
    assert {title for _, title in result.ranking.champion.mix} <= {
        "main/plain-adam",
        "main/plain-adam tuned",
    }


def test_the_champion_can_be_named():
    result = trial(houses(), settings(STUDY, champion={"variant": "plain-linear"}))
    assert result.champion.name == result.ranking.champion_title == "main/plain-linear"
    with pytest.raises(Problem, match='Did you mean "main/plain-linear"'):
        trial(houses(), settings(STUDY, champion={"variant": "main/plain-liner"}))


def test_a_champion_without_skill_is_called_useless_first(result):
    noise = houses().assign(price=np.random.default_rng(1).normal(size=300))
    useless = trial(noise, settings(STUDY, split={"folds": 5}))
    assert "useless" in findings(useless.ranking, useless.evaluation, useless.shipment)[0]
    assert "useless" not in findings(result.ranking, result.evaluation, result.shipment)[0]


@pytest.mark.parametrize("metric", ["f1", "recall", "average_precision"])
def test_noise_is_useless_under_a_metric_where_a_constant_scores_nothing(metric):
    noise = houses(600).assign(price=np.random.default_rng(1).random(600) < 0.3)
    given = settings({"model": "xgboost", "trees": 20}, {"metric": metric}, split={"folds": 5})
    assert trial(noise, given).ranking.is_useless


def test_test_rows_of_one_new_class_are_named_and_give_no_auc():
    frame = pd.DataFrame({"day": range(200), "price": ["a", "b"] * 80 + ["new"] * 40})
    result = trial(frame, settings({"model": "linear"}, {"metric": "auc"}, split={"time": "day"}))
    said = summary(result.ranking, result.evaluation)
    assert ("40 test rows are of a class that" in said, "give no auc" in said) == (True, True)


def test_a_wide_table_s_important_columns_are_found_with_few_predictions(monkeypatch):
    random, predicted, predict = np.random.default_rng(0), [], FoldModel.predict
    frame = pd.DataFrame(random.normal(size=(1500, 600))).add_prefix("x")
    frame["price"] = 4 * frame.x7 + 2 * frame.x599 + frame.x71 + random.normal(size=1500) / 10
    monkeypatch.setattr(
        FoldModel, "predict", lambda fits, rows: predicted.append(len(rows)) or predict(fits, rows)
    )
    importance = trial(frame, settings({"model": "linear"})).ranking.importance
    assert list(importance)[:3] == ["x7", "x599", "x71"]
    assert sum(predicted) < 0.6 * 600 * 240  # Each column on each validation row.
