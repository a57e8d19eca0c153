"""Generated tables whose right split is known by construction."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from tabtrial.splitting.clusters import find_clusters, number_groups
from tabtrial.splitting.shuffled import held_units
from tabtrial.starting.structure import Structure, find_structure

START = pd.Timestamp("2021-01-04")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def typed(frame):
    """As the reader types a table."""
    texts = frame.select_dtypes(["str", "object"])
    numbers = frame.select_dtypes(["number", "bool"])
    return frame.astype(dict.fromkeys(texts, "category") | dict.fromkeys(numbers, float))


def chosen(frame, **options):
    """Only what was picked, so that a random split is {}."""
    found = vars(find_structure(typed(frame), "y", **options))
    assert "could not be examined" not in found["evidence"]
    return {key: value for key, value in found.items() if value and key != "evidence"}


def plain(rng, rows=1000):
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return frame.assign(y=frame.a + 0.5 * frame.b + rng.normal(0, 0.5, rows))


def effect(rng, unit, size=1.5):
    return rng.normal(0, size, unit.max() + 1)[unit]


def entities(rng, unit, size=1.5):
    """Each entity has a height and an effect of its own."""
    frame = plain(rng, len(unit))
    return frame.assign(h=effect(rng, unit), y=frame.y + effect(rng, unit, size))


def repeats(rng, unit, columns=5, spread=0.03):
    """Each row measures its entity again. The class is a coin toss for each entity."""
    values = rng.normal(size=(unit.max() + 1, columns))[unit]
    frame = pd.DataFrame(values + rng.normal(0, spread, values.shape)).add_prefix("m")
    return frame.assign(y=rng.choice(["no", "yes"], unit.max() + 1)[unit])


def even(groups, rows):
    return np.repeat(np.arange(groups), rows)


def uneven(rng, groups, rows):
    weights = 1 / np.arange(3, groups + 3)
    return rng.choice(groups, rows, p=weights / weights.sum())


def words(unit):
    return ["".join("abcdefghij"[int(digit)] for digit in f"{number:03}") for number in unit]


def days(numbers):
    return START + pd.to_timedelta(numbers, "D")


def drifting(rng, moment, size=4.0):
    frame = plain(rng, len(moment))
    return frame.assign(y=frame.y + size * (moment - moment.min()) / np.ptp(moment))


def panel(rng, stores=20, weeks=50):
    store, week = even(stores, weeks), np.tile(np.arange(weeks), stores)
    return entities(rng, store).assign(k=store + 1, when=days(7 * week))


SPELLINGS = {
    "serial": lambda unit: unit + 1,
    "sparse": lambda unit: 100_000 + unit * 7919 % 899_999,
    "code": lambda unit: [f"K-{number:04}" for number in unit],
    "words": words,
    "19 digits": lambda unit: [str(1_500_000_000_000_000_000 + int(number)) for number in unit],
    "19 digits as a number": lambda unit: 1e18 + unit * 7.919e15,
}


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


class TestTime:
    @pytest.mark.parametrize("step", ["h", "D", "B", "W", "MS"])
    def test_a_row_for_each_date_needs_no_drift(self, rng, step):
        frame = plain(rng, 400).assign(when=pd.date_range(START, periods=400, freq=step))
        assert chosen(frame.sample(frac=1, random_state=0)) == {"time": ["when"]}

    @pytest.mark.parametrize("name", ["hour", "hr"])
    def test_a_row_for_each_date_and_hour(self, rng, name):
        row = np.arange(960)
        frame = plain(rng, 960).assign(when=days(row // 24), **{name: row % 24})
        assert chosen(frame) == {"time": ["when"]}

    @pytest.mark.parametrize("kept", [1, 0.8])
    def test_entities_that_carry_on_are_categories(self, rng, kept):
        frame = panel(rng).sample(frac=kept, random_state=0)
        assert chosen(frame) == {"time": ["when"], "categories": ["k"]}

    def test_a_row_for_each_date_store_and_item(self, rng):
        frame = pd.concat([panel(rng, 5).assign(item=item) for item in range(4)], ignore_index=True)
        assert chosen(frame) == {"time": ["when"], "categories": ["k", "item"]}

    def test_entities_that_fix_the_target_are_groups_though_they_carry_on(self, rng):
        frame = panel(rng, 100, 8).assign(y=repeats(rng, even(100, 8)).y)
        assert chosen(frame) == {"group": "k"}

    @pytest.mark.parametrize(("drift", "expected"), [(0, {}), (4, {"time": ["when"]})])
    @pytest.mark.parametrize("unique", [False, True])
    def test_scattered_dates_order_the_rows_only_with_drift(self, rng, drift, expected, unique):
        day = rng.random(1000) * 300 if unique else rng.integers(300, size=1000)
        assert chosen(drifting(rng, day, drift).assign(when=days(day))) == expected

    def test_drift_in_the_classes(self, rng):
        day = rng.integers(300, size=1500)
        frame = plain(rng, 1500).assign(when=days(day))
        score = frame.a * np.cos(day / 80) + frame.b * np.sin(day / 80)
        assert chosen(frame.assign(y=np.where(score > 0, "up", "down"))) == {"time": ["when"]}

    @pytest.mark.parametrize(("name", "years"), [("DateOfBirth", 5), ("dob", 60), ("k", 60)])
    def test_a_birth_date_orders_nothing(self, rng, name, years):
        day = -rng.integers(365 * years, size=1000)
        assert chosen(drifting(rng, day, 8).assign(**{name: days(day)})) == {}

    @pytest.mark.parametrize("names", [["year", "month", "day"], ["YrSold", "MoSold"]])
    def test_a_date_in_parts(self, rng, names):
        when = pd.date_range(START, periods=200, freq="D" if len(names) == 3 else "MS")
        parts = dict(zip(names, [when.year, when.month, when.day], strict=False))
        assert chosen(plain(rng, 200).assign(**parts)) == {"time": names}

    @pytest.mark.parametrize(
        ("name", "drift", "orders"),
        [("Year", 4, True), ("Year", 0, False), ("YearBuilt", 4, False), ("model_year", 4, False)],
    )
    def test_a_year_alone(self, rng, name, drift, orders):
        year = rng.integers(2010, 2020, 1000)
        frame = drifting(rng, year, drift).assign(**{name: year})
        assert chosen(frame) == ({"time": [name]} if orders else {})

    def test_a_date_written_as_a_number(self, rng):
        numbers = days(np.arange(200)).strftime("%Y%m%d").astype(int)
        assert chosen(plain(rng, 200).assign(date=numbers)) == {"time": ["date"]}

    @pytest.mark.parametrize(("missing", "expected"), [(0.02, {"time": ["when"]}), (0.3, {})])
    def test_a_date_may_be_missing_in_few_rows(self, rng, missing, expected):
        day = np.arange(500)
        when = days(day).where(rng.random(500) > missing)
        assert chosen(drifting(rng, day).assign(when=when)) == expected


class TestTimeAndEntities:
    def visits(self, rng, drift, stay):
        """Each patient comes eight times within `stay` days."""
        unit = even(200, 8)
        day = rng.integers(1001 - stay, size=200)[unit] + rng.integers(stay, size=1600)
        frame = entities(rng, unit, 1).assign(patient=unit, when=days(day))
        return frame.assign(y=frame.y + drift * day / 1000)

    @pytest.mark.parametrize("stay", [20, 1000])
    def test_without_drift_it_is_a_group(self, rng, stay):
        assert chosen(self.visits(rng, 0, stay)) == {"group": "patient"}

    def test_drift_among_entities_that_carry_on(self, rng):
        assert chosen(self.visits(rng, 10, 1000)) == {"time": ["when"], "categories": ["patient"]}

    def test_drift_among_entities_that_come_and_go(self, rng):
        assert chosen(self.visits(rng, 10, 20)) == {"time": ["when"], "group": "patient"}

    def test_a_named_time_still_marks_the_categories(self, rng):
        frame = panel(rng).assign(when=np.tile(np.arange(50), 20))
        assert chosen(frame, time="when") == {"time": ["when"], "categories": ["k"]}

    def test_a_named_group_gains_a_time_only_by_drift(self, rng):
        assert chosen(panel(rng), group="k") == {"group": "k"}
        both = chosen(self.visits(rng, 10, 1000), group="patient")
        assert both == {"time": ["when"], "group": "patient"}

    def test_excluded_columns_are_not_chosen(self, rng):
        assert chosen(panel(rng), exclude=["when"]) == {"group": "k"}
        assert chosen(panel(rng), exclude=["when", "k"]) == {}


class TestHonesty:
    def assert_unread(self, rng, frame, tested):
        unread = tested | held_units(np.arange(len(frame)), 0.2, 0)
        spoiled = frame.assign(y=frame.y.mask(unread, rng.normal(0, 100, len(frame))))
        found = find_structure(typed(frame), "y")
        assert "larger" in found.evidence or "times that" in found.evidence
        assert find_structure(typed(spoiled), "y") == found

    def test_the_target_of_test_groups_is_never_read(self, rng):
        unit = pd.factorize(uneven(rng, 80, 800))[0]
        self.assert_unread(rng, entities(rng, unit).assign(k=unit), held_units(unit, 0.2, 0))

    def test_the_target_of_the_latest_rows_is_never_read(self, rng):
        day = rng.integers(300, size=1000)
        frame = drifting(rng, day).assign(when=days(day))
        self.assert_unread(rng, frame, day >= np.sort(day)[-200])


class TestAnyTable:
    def test_a_wide_one(self, rng):
        unit = even(200, 10)
        noise = pd.DataFrame(rng.integers(100, size=(2000, 500))).add_prefix("n")
        assert chosen(noise.join(entities(rng, unit, 3)).assign(k=unit)) == {"group": "k"}

    def test_a_long_one_is_sampled_by_whole_entities(self, rng):
        unit = rng.permutation(even(50_000, 4))
        assert chosen(entities(rng, unit).assign(k=unit)) == {"group": "k"}

    def test_a_single_class(self, rng):
        unit = even(60, 10)
        assert chosen(repeats(rng, unit).assign(patient=unit, y="no")) == {}

    @given(
        rows=st.sampled_from([1, 5, 20, 45, 70, 150]),
        levels=st.lists(st.sampled_from([1, 2, 9, 30, 1000]), min_size=7, max_size=7),
        missing=st.sampled_from([0, 0, 0.03, 0.5, 1]),
        kept=st.sets(st.sampled_from(["date", "year", "month", "user", "k", "x"])),
        classes=st.booleans(),
        named=st.sampled_from([{}, {}, {"time": "date"}, {"time": "x"}, {"group": "user"}]),
    )
    @pytest.mark.filterwarnings("error")
    def test_nothing_stops_it(self, rows, levels, missing, kept, classes, named):
        rng = np.random.default_rng(rows)
        date, year, month, user, k, x, y = (rng.integers(most, size=rows) for most in levels)
        columns = {"date": days(date), "year": 2000 + year % 30, "month": 1 + month % 12}
        frame = pd.DataFrame(columns | {"user": user, "k": [f"{n}_{n % 3}" for n in k], "x": x / 3})
        frame = frame.mask(rng.random(frame.shape) < missing)[sorted(kept | {*named.values()})]
        found = find_structure(typed(frame.assign(y=words(y) if classes else y)), "y", **named)
        assert {*found.time, *found.clusters, *found.categories, found.group} <= {*frame, None} - {
            "y"
        }
        assert "could not be examined" not in found.evidence
        assert {*named.values()} <= {*found.time, found.group}

    def test_a_probe_that_fails_leaves_what_the_user_named(self, rng, monkeypatch):
        def fail(*_):
            raise np.linalg.LinAlgError

        monkeypatch.setattr("tabtrial.data.screening.useless_or_leaking", fail)
        found = find_structure(typed(panel(rng)), "y", group="k")
        assert found == Structure(group="k", evidence=found.evidence)
        assert "could not be examined" in found.evidence

    def test_scikit_learn_is_not_imported_without_a_candidate(self):
        script = """
import sys, numpy, pandas
from tabtrial.starting.structure import find_structure
frame = pandas.DataFrame(numpy.random.default_rng(0).normal(size=(500, 4)), columns=list("abcy"))
find_structure(frame, "y")
print("sklearn" in sys.modules)"""
        assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize(("name", "found"), [("shop", {}), ("site", {"group": "site"})])
def test_a_few_shops_stay_a_feature_though_as_many_sites_are_held_out(rng, name, found):
    unit = rng.integers(12, size=3000)
    frame = plain(rng, len(unit)).assign(**{name: [f"s{number}" for number in unit]})
    assert chosen(frame.assign(y=frame.y + effect(rng, unit, 0.7))) == found
