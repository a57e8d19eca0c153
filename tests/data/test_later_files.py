"""A cell means at prediction what it meant in training."""

import pandas as pd
import pytest

from reading import column, later
from tabtrial.core.errors import Problem

DAYS = pd.date_range("2024-01-01", periods=60)


def spelling_of(*cells):
    return column(*cells).schema.spelling


def rows(*cells):
    return pd.DataFrame({"x": cells})


def test_the_order_of_a_date_holds_or_the_batch_is_refused():
    learned = spelling_of(*DAYS.strftime("%d/%m/%Y"))
    assert later(rows("03/04/2024"), learned, "date")[0] == pd.Timestamp("2024-04-03")
    assert later(rows("03/25/2024"), learned, "date")[0] == pd.Timestamp("2024-03-25")
    with pytest.raises(Problem, match=r"03/04/2024.*--month-first"):
        later(rows("03/04/2024", "03/25/2024"), learned, "date")


def test_the_decimal_mark_holds_or_the_batch_is_refused():
    learned = spelling_of(*(f"{n * 431.5:,.1f}" for n in range(30)))
    assert later(rows("1,250"), learned, "number")[0] == 1250
    with pytest.raises(Problem, match=r"1,250.*--decimal"):
        later(rows("1,250", "12,5"), learned, "number")


def test_a_german_export_suits_a_model_that_learned_iso_dates():
    learned = spelling_of(*DAYS.strftime("%Y-%m-%d"))
    found = later(rows("03.04.2024", "25.04.2024"), learned, "date")
    assert found.tolist() == pd.to_datetime(["2024-04-03", "2024-04-25"]).tolist()


@pytest.mark.parametrize(("trained", "asked"), [("+05:00", ""), ("", "+05:00"), ("", "Z")])
def test_times_with_and_without_a_zone_never_mix(trained, asked):
    learned = spelling_of(*DAYS.strftime(f"%Y-%m-%d 10:30:00{trained}"))
    assert later(rows(f"2024-05-01 09:00:00{trained}"), learned, "date").notna().all()
    with pytest.raises(Problem, match="zone"):
        later(rows(f"2024-05-01 09:00:00{asked}"), learned, "date")
    with pytest.raises(Problem, match="zone"):
        column(*DAYS.strftime(f"%Y-%m-%d 10:30:00{trained}"), f"2024-05-01 09:00:00{asked}")


def test_an_excel_serial_is_a_date_where_dates_were():
    learned = spelling_of(*DAYS.strftime("%Y-%m-%d"))
    for content in (rows(45292), "x\n45292\n"):
        assert later(content, learned, "date")[0] == pd.Timestamp("2024-01-01")
