import itertools
import math

import numpy as np
import pandas as pd
import pytest

import tabtrial
from helpers import QUICK, graded, houses, settings, trial
from tabtrial.serving import shapley
from tabtrial.serving.profile import reference_rows

NEW = houses(3, seed=5).drop(columns="price")


def by_definition(model, row, players):
    """Shapley's formula, with each subset's value from the public `predict`."""
    references = reference_rows(model.profile, model.kinds)
    subsets = [s for size in range(len(players) + 1) for s in itertools.combinations(players, size)]
    value = {
        frozenset(subset): model.predict(
            references.assign(**{name: row[name] for player in subset for name in player})
        ).prediction.mean()
        for subset in subsets
    }
    return [
        sum(
            (value[subset | {player}] - value[subset])
            / (len(players) * math.comb(len(players) - 1, len(subset)))
            for subset in value
            if player not in subset
        )
        for player in players
    ]


@pytest.mark.filterwarnings("ignore::tabtrial.UnlikeTraining")
def test_contributions_are_exact_shapley_values_with_a_position_as_one_column():
    study = {"models": {"network": QUICK, "xgboost": {"trees": 20}}}
    features = {"plain": {"columns": ["area", "town", "sold", "lat", "lon"], "geography": True}}
    given = settings(study, {"coordinates": ["lat", "lon"]}, features=features)
    model = trial(houses(), given).champion
    found = model.predict(NEW, explain=True)
    players = [("area",), ("town",), ("sold",), ("lat", "lon")]
    assert list(found)[1:] == ["base", *(f"contribution_{'+'.join(p)}" for p in players)]
    np.testing.assert_allclose(
        found.iloc[1, 2:], by_definition(model, NEW.iloc[1], players), atol=1e-5
    )
    assert found.base[0] == pytest.approx(houses().price.mean(), abs=houses().price.std() / 4)


def test_sampled_orders_come_near_the_exact_values_and_still_add_up(champion_folder, monkeypatch):
    model = tabtrial.load(champion_folder)
    exact = model.predict(NEW, explain=True)
    monkeypatch.setattr(shapley, "_PREDICTIONS", 1000)
    monkeypatch.setattr(shapley, "_coalitions", shapley._coalitions.__wrapped__)
    sampled = model.predict(NEW, explain=True)
    assert 0 < (sampled - exact).abs().max(axis=None) < 0.03 * houses().price.std()
    np.testing.assert_allclose(sampled.iloc[:, 1:].sum(axis=1), sampled.prediction)
    pd.testing.assert_frame_equal(model.predict(NEW[1:2], explain=True), sampled[1:2])


def test_for_classes_they_sum_to_the_predicted_class_s_probability():
    found = trial(graded(houses(), ["a", "b", "c"]), settings()).champion.predict(NEW, explain=True)
    chosen = [found[f"probability_{label}"][i] for i, label in enumerate(found.prediction)]
    np.testing.assert_allclose(found.filter(regex="base|contribution").sum(axis=1), chosen)


def test_an_effect_curve_has_the_slope_of_a_linear_model():
    effect = trial(houses(1000), settings({"model": "linear"})).ranking.effects[0]
    assert effect.column == "area"
    assert np.polyfit(effect.values, effect.means, 1)[0] == pytest.approx(2, abs=0.1)
