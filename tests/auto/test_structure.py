"""The search for structure reads no test row's target, and no table stops it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from generated import (
    chosen,
    days,
    drifting,
    entities,
    even,
    panel,
    repeats,
    typed,
    uneven,
    words,
)
from tabtrial.auto.structure.choice import Structure, find_structure
from tabtrial.split.shuffled import held_units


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
        picked = {*found.time, *found.clusters, *found.categories, found.group}
        assert picked <= {*frame, None}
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
from tabtrial.auto.structure import find_structure
frame = pandas.DataFrame(numpy.random.default_rng(0).normal(size=(500, 4)), columns=list("abcy"))
find_structure(frame, "y")
print("sklearn" in sys.modules)"""
        assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
