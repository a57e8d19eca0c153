"""Times are found, alone and among entities."""

import numpy as np
import pandas as pd
import pytest

from generated import (
    START,
    chosen,
    days,
    drifting,
    entities,
    even,
    panel,
    plain,
    repeats,
)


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
