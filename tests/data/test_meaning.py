"""Labels, times and survey files are read as they are meant."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from reading import assert_same, column, later, plots, read, saved
from tabtrial.core.errors import Problem


def labels(table):
    return sorted(table.frame.x.dropna().unique())


@pytest.mark.parametrize(
    "spellings",
    [["AA", "Aa", "aa"], ["B/B", "B/b", "b/b"], ["hid", "hId", "hed", "hEd", "had", "hAd"]],
)
def test_letter_case_is_kept_where_it_shows_a_pattern(spellings):
    table = column(*spellings * 12)
    assert labels(table) == sorted(spellings)
    assert "--ignore-case x" in table.collisions["x"].remark("x")
    again = later(pd.DataFrame({"x": spellings}), table.schema.spelling, "category")
    assert again.tolist() == spellings


@pytest.mark.parametrize(
    "cells",
    [
        ["Approved", "APPROVED", "Denied"] * 12,
        ["NY", "CA"] * 20 + ["ny"],
        ["McDonald", "MCDONALD", "Smith"] * 12,
    ],
)
def test_other_spellings_merge_and_the_merge_is_named(cells):
    table = column(*cells)
    assert len(labels(table)) == 2
    assert f'"{cells[0]}"' in table.collisions["x"].remark("x")
    assert "--case-sensitive x" in table.collisions["x"].remark("x")


def test_the_user_settles_letter_case_either_way():
    assert len(labels(column(*["Yes", "YES", "Maybe"] * 12, case_sensitive=["x"]))) == 3
    assert len(labels(column(*["AA", "Aa", "aa", "bb"] * 12, ignore_case=["x"]))) == 2


def test_a_target_whose_case_is_unclear_is_asked_about():
    frame = plots(60).assign(y=np.resize(["Co", "CO", "Fe"], 60))
    with pytest.raises(Problem, match=r"--ignore-case y or --case-sensitive y"):
        read(frame)
    assert read(frame, case_sensitive=["y"]).frame.y.nunique() == 3


@pytest.mark.parametrize(
    ("cells", "minutes"),
    [
        (["22:20", "05:50", "9:25"], [1340, 350, 565]),
        (["7:05 PM", "12:30 am", "11:00 a.m."], [1145, 30, 660]),
        (["2h 50m", "19h", "5m"], [170, 1140, 5]),
    ],
)
def test_times_of_day_and_durations_are_numbers(cells, minutes):
    assert (column(*cells * 3).frame.x[:3] / 60).tolist() == minutes


def test_a_bound_lies_just_beyond_its_number():
    table = column(*map(str, range(2, 21)), ">20", "<1", "<=2", ">2.5")
    assert table.frame.x[-4:].tolist() == [20.5, 0.5, 2, 2.55]
    assert ">20" in table.remarks[0]


def test_bands_stay_a_category_and_a_bound_is_no_target():
    assert column(*["<=50K", ">50K"] * 9).schema.kinds["x"] == "category"
    assert column(*["<1", "1-5", "6-10", ">10"] * 9).schema.kinds["x"] == "category"
    with pytest.raises(Problem, match=r'line 32, column "y".*>20'):
        read(plots().to_csv(index=False) + "rye,3.5,400,>20\n")


def test_a_far_repeated_sentinel_is_a_gap_now_and_later():
    table = column(*np.linspace(-5, 30, 40), -999, -999)
    assert table.frame.x.isna().sum() == 2
    assert "--not-missing" in table.remarks[0]
    assert later("x\n-999\n", table.schema.spelling, "number").isna().all()


def test_a_sentinel_that_is_alone_near_or_overruled_is_a_value():
    near, far = np.linspace(-2000, 3000, 40), np.linspace(-5, 30, 40)
    for table in (
        column(*far, -999),
        column(*near, -999, -999),
        column(*far, -999, -999, not_missing=["-999"]),
    ):
        assert table.frame.x.min() <= -999
        assert table.frame.x.notna().all()


def test_a_run_of_compact_dates_is_dates_under_any_name():
    days = pd.date_range("2021-01-01", periods=400)
    assert column(*days.strftime("%Y%m%d")).frame.x.tolist() == days.tolist()


def test_a_number_with_a_few_value_labels_stays_a_number():
    ages = np.append(np.arange(20, 60), [999, 999])
    frame = pd.DataFrame({"x": ages, "sex": ages % 2, "y": np.sqrt(np.arange(42))})
    named = {"x": {999: "refused"}, "sex": {0: "male", 1: "female"}}
    table = read(saved(frame, "to_stata", write_index=False, value_labels=named))
    np.testing.assert_array_equal(table.frame.x, [*ages[:-2], np.nan, np.nan])
    assert set(table.frame.sex) == {"male", "female"}


def test_arff_dates_follow_the_declared_format():
    head = '@relation r\n@attribute x date "dd/MM/yyyy"\n@attribute y numeric\n@data\n'
    table = read(head + "".join(f"0{day}/02/2020,{day}.5\n" for day in range(1, 10)))
    assert table.frame.x.tolist() == pd.date_range("2020-02-01", periods=9).tolist()


def test_formulas_that_were_never_computed_are_named():
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["area", "twice", "y"])
    for row in range(2, 30):
        book.active.append([row, f"=A{row}*2", row**0.5])
    book.save(stream)
    with pytest.raises(Problem, match=r"twice.*formula.*save"):
        read(stream.getvalue())


def test_a_shifted_row_is_named_and_no_marker_is_advised():
    content = plots().assign(soil="clay").to_csv(index=False).splitlines()
    content.insert(12, "12.5,450,7.5,clay,")
    with pytest.raises(Problem, match=r"line 13.*shifted") as refusal:
        read("\n".join(content))
    assert "--missing" not in str(refusal.value)


def test_no_marker_is_advised_that_would_blank_another_column():
    frame = plots().assign(plan=np.resize(["Free", "Free", "Free", "Paid"], 30))
    frame["area"] = ["Free", *plots().area[1:]]
    with pytest.raises(Problem, match='would blank "plan"') as refusal:
        read(frame.to_csv(index=False))
    assert "--missing" not in str(refusal.value)


@pytest.mark.parametrize("as_file", [True, False])
def test_an_edge_row_named_total_is_judged_by_its_values(as_file):
    def with_last(*values):
        frame = plots()
        frame.loc[len(frame)] = ["Total", *values]
        return read(frame.to_csv(index=False) if as_file else frame)

    numbers = plots().drop(columns="crop")
    assert_same(with_last(*numbers.sum().round(1)), plots())
    assert len(with_last(12.5, 450, 7.25).frame) == 31
    with pytest.raises(Problem, match=r'"Total".*neither'):
        with_last(*numbers.sum() * 3)


def test_a_named_or_dated_index_is_a_column():
    days = pd.date_range("2020-01-01", periods=30)
    assert read(plots().set_index("crop")).schema.kinds["crop"] == "category"
    assert read(plots().set_index(days)).frame["index"].tolist() == days.tolist()
    assert list(read(plots().sample(frac=1, random_state=0)).frame) == list(plots())
