"""Entities and clusters are found, and ordinary features are left alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from generated import (
    SPELLINGS,
    chosen,
    effect,
    entities,
    even,
    plain,
    repeats,
    typed,
    uneven,
    words,
)
from tabtrial.auto.structure.choice import Structure, find_structure
from tabtrial.split.clusters import find_clusters, number_groups


class TestEntities:
    @pytest.mark.parametrize("spelling", SPELLINGS)
    @pytest.mark.parametrize("sizes", ["even", "uneven"])
    def test_are_found_without_a_telling_name(self, rng, spelling, sizes):
        unit = even(80, 10) if sizes == "even" else uneven(rng, 80, 800)
        assert chosen(entities(rng, unit).assign(k=SPELLINGS[spelling](unit))) == {"group": "k"}

    def test_a_few_large_ones_are_found(self, rng):
        unit = even(24, 60)
        assert chosen(entities(rng, unit).assign(k=unit)) == {"group": "k"}

    def test_names_whose_rows_are_alike_in_several_columns(self, rng):
        frame, unit = plain(rng), even(50, 20)
        frame += np.column_stack([effect(rng, unit, 2) for _ in frame])
        assert chosen(frame.assign(k=words(unit))) == {"group": "k"}

    def test_a_name_is_enough_to_be_probed(self, rng):
        frame, unit = plain(rng), rng.integers(12, size=1000)
        frame = frame.assign(site=words(unit), y=frame.y + effect(rng, unit))
        assert chosen(frame) == {"group": "site"}

    def test_many_codes_with_an_effect_need_no_other_mark(self, rng):
        frame, unit = plain(rng), even(100, 10)
        assert chosen(frame.assign(k=unit, y=frame.y + effect(rng, unit, 2))) == {"group": "k"}

    @pytest.mark.parametrize("spelling", ["serial", "code", "words"])
    def test_one_that_fixes_the_target_is_a_group_and_no_giveaway(self, rng, spelling):
        unit = even(100, 6)
        frame = plain(rng, 600).assign(y=repeats(rng, unit).y, k=SPELLINGS[spelling](unit))
        assert chosen(frame) == {"group": "k"}

    def test_numbered_class_by_class(self, rng):
        unit = even(100, 6)
        frame = repeats(rng, unit).assign(k=unit, y=np.where(unit < 50, "sick", "well"))
        assert chosen(frame) == {"group": "k"}

    def test_with_constant_features(self, rng):
        unit = even(100, 6)
        frame = repeats(rng, unit, spread=0).assign(y=effect(rng, unit) + rng.normal(size=600))
        assert chosen(frame.assign(k=words(unit))) == {"group": "k"}

    def test_with_some_ids_missing(self, rng):
        unit = even(80, 10)
        ids = np.where(rng.random(800) < 0.1, np.nan, unit)
        assert chosen(entities(rng, unit).assign(k=ids)) == {"group": "k"}

    def test_giveaways_and_row_numbers_do_not_hide_them(self, rng):
        unit = even(80, 10)
        frame = entities(rng, unit).assign(k=unit, row=np.arange(800), part=rng.normal(size=800))
        assert chosen(frame.assign(rest=frame.y - frame.part, copy=frame.y * 2)) == {"group": "k"}

    def test_the_outer_of_nested_ones_is_chosen(self, rng):
        visit = even(300, 3)
        frame = entities(rng, visit // 5).assign(visit_id=visit, patient=visit // 5)
        assert chosen(frame) == {"group": "patient"}

    def test_one_without_an_effect_is_probed_and_rejected(self, rng):
        unit = even(80, 10)
        found = find_structure(typed(entities(rng, unit, 0).assign(user_id=unit)), "y")
        assert found == Structure(evidence=found.evidence)
        assert "user_id puts the rows in 80 groups, but" in found.evidence


class TestFeaturesStay:
    @pytest.mark.parametrize("name", ["k", "age"])
    @pytest.mark.parametrize(
        "shape", [np.sqrt, lambda x: 3 * np.sin(x / 6), lambda x: 5 * (x > 50)]
    )
    def test_a_quantity_with_repeated_values(self, rng, name, shape):
        frame, value = plain(rng), rng.integers(18, 90, 1000)
        frame = frame.assign(**{name: value}, twice=2.5 * value, y=frame.y / 5 + shape(value))
        assert chosen(frame) == {}

    def test_a_quantity_that_only_one_entity_has(self, rng):
        unit = even(80, 10)
        amount = np.round(rng.lognormal(7, 1, 80))[unit]
        assert "group" not in chosen(entities(rng, unit).assign(k=amount))

    @pytest.mark.parametrize("name", ["postcode", "ZipCode", "Suburb", "car_make", "region_id"])
    def test_a_place_or_a_type(self, rng, name):
        unit = uneven(rng, 60, 1000)
        frame = entities(rng, unit).assign(**{name: 3000 + unit})
        assert chosen(frame.assign(p=effect(rng, unit), q=effect(rng, unit))) == {}

    def test_a_place_without_a_telling_name(self, rng):
        unit = even(60, 15)
        lat, lon = (effect(rng, unit) + rng.normal(0, 0.1, 900) for _ in range(2))
        assert chosen(entities(rng, unit).assign(k=words(unit), lat=lat, lon=lon)) == {}

    @pytest.mark.parametrize("spelling", ["serial", "code", "words"])
    @pytest.mark.parametrize("levels", [5, 15, 30])
    def test_a_category_with_a_strong_effect(self, rng, levels, spelling):
        frame, unit = plain(rng, 1500), rng.integers(levels, size=1500)
        frame = frame.assign(k=SPELLINGS[spelling](unit), y=frame.y + effect(rng, unit, 5))
        assert chosen(frame.assign(alias=words(unit + 100), copy=frame.y * 2)) == {}

    def test_a_few_ids_that_every_new_row_will_share(self, rng):
        frame, unit = plain(rng), rng.integers(20, size=1000)
        assert chosen(frame.assign(agent_id=unit, y=frame.y + effect(rng, unit))) == {}

    def test_a_category_with_a_parent(self, rng):
        frame, unit = plain(rng), rng.integers(20, size=1000)
        frame = frame.assign(k=words(unit), up=words(unit // 4), y=frame.y + effect(rng, unit))
        assert chosen(frame) == {}

    def test_classes_that_lie_far_apart_are_no_clusters(self, rng):
        unit = rng.integers(26, size=1000)
        assert chosen(repeats(rng, unit).assign(y=words(unit))) == {}

    def test_sorted_rows_that_are_equal_by_chance(self, rng):
        frame = pd.DataFrame(rng.binomial(80, 0.5, (6000, 3)) // 2, columns=["p", "q", "r"])
        frame = frame.assign(y=np.sin(frame.p * frame.q + frame.r)).sort_values(["p", "q", "r"])
        assert chosen(frame) == {}

    def test_a_grid_of_settings(self, rng):
        grid = pd.MultiIndex.from_product([range(4), range(5), range(6), range(8)])
        frame = grid.to_frame(index=False).add_prefix("x")
        assert chosen(frame.assign(y=np.sin(frame.x0 * frame.x1) + frame.x2 * frame.x3)) == {}

    @pytest.mark.parametrize("columns", [3, 12])
    def test_points_along_a_curve(self, rng, columns):
        along = rng.random(600)
        frame = pd.DataFrame({f"x{power}": along**power for power in range(1, columns + 1)})
        assert chosen(frame.assign(y=np.sin(20 * along))) == {}


class TestClusters:
    @pytest.mark.parametrize("spelling", ["{}_{}", "S{}-rep{}", "M{}r{}"])
    def test_the_stems_of_an_id(self, rng, spelling):
        unit = even(60, 8)
        ids = [spelling.format(number, row % 8) for row, number in enumerate(unit)]
        frame = repeats(rng, unit, spread=0.5).assign(k=ids)
        assert chosen(frame) == {"clusters": ["k"]}
        assert (find_clusters(typed(frame)[["k"]]) == unit).all()

    @pytest.mark.parametrize(("columns", "spread"), [(4, 0.01), (10, 0.1), (60, 0.5)])
    @pytest.mark.parametrize("sizes", ["pairs", "even", "uneven"])
    def test_near_duplicates(self, rng, columns, spread, sizes):
        unit = {"pairs": even(300, 2), "even": even(60, 12), "uneven": uneven(rng, 100, 700)}[sizes]
        unit = rng.permutation(unit)
        frame = repeats(rng, unit, columns, spread)
        assert chosen(frame) == {"clusters": list(frame)[:-1]}
        assert adjusted_rand_score(unit, find_clusters(frame.drop(columns="y"))) > 0.95

    def test_attributes_that_repeat_together(self, rng):
        unit = rng.permutation(even(80, 10))
        frame = entities(rng, unit).assign(p=effect(rng, unit), q=effect(rng, unit))
        assert chosen(frame) == {"clusters": ["h", "p", "q"]}

    def test_near_duplicates_among_other_columns(self, rng):
        frame = repeats(rng, even(80, 10), 3, 0.01).join(plain(rng, 800).drop(columns="y"))
        assert chosen(frame) == {"clusters": ["m0", "m1", "m2"]}

    def test_subjects_in_runs_whose_id_was_dropped(self, rng):
        unit, frame = even(30, 30), plain(rng, 900)
        age, sex = rng.integers(20, 80, 30)[unit], rng.choice(["f", "m"], 30)[unit]
        frame = frame.assign(age=age, sex=sex, y=frame.y + effect(rng, unit))
        assert chosen(frame) == {"clusters": ["age", "sex"]}

    def test_a_large_table_is_clustered_whole(self, rng):
        unit = rng.permutation(even(8000, 5))
        frame = repeats(rng, unit, 6, 0.005)
        assert chosen(frame) == {"clusters": list(frame)[:-1]}
        assert adjusted_rand_score(unit, find_clusters(frame.drop(columns="y"))) > 0.99

    def test_gaps_and_outliers_leave_the_other_rows_clustered(self, rng):
        unit = even(60, 10)
        frame = repeats(rng, unit).drop(columns="y").assign(constant=1.0, empty=np.nan)
        frame.iloc[0, 0], frame.iloc[1, 1] = 1e15, np.nan
        assert adjusted_rand_score(unit[2:], find_clusters(frame)[2:]) > 0.95

    def test_independent_rows_stay_apart_and_copies_together(self, rng):
        frame = plain(rng, 500)
        assert list(find_clusters(pd.concat([frame, frame[:2]]))) == [*range(500), 0, 1]

    def test_a_row_without_an_id_is_a_group_of_its_own(self):
        assert list(number_groups(pd.Series([7, None, 3, 7, None]))) == [0, 1, 2, 0, 3]


@pytest.mark.parametrize(("name", "found"), [("shop", {}), ("site", {"group": "site"})])
def test_a_few_shops_stay_a_feature_though_as_many_sites_are_held_out(rng, name, found):
    unit = rng.integers(12, size=3000)
    frame = plain(rng, len(unit)).assign(**{name: [f"s{number}" for number in unit]})
    assert chosen(frame.assign(y=frame.y + effect(rng, unit, 0.7))) == found
