"""What a cell means, in text and in typed formats."""

import io
import uuid
from datetime import date, time
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reading import column, excel, later, plots, read
from tabtrial import Problem
from tabtrial.data.block import block_of_frame
from tabtrial.data.conventions import Spelling
from tabtrial.data.names import label_key
from tabtrial.data.table import truth_of

AMOUNTS = [f"{i}.5" for i in range(20)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["7.4 m", "12 m", "3"], [7.4, 12, 3]),
        (["7kg", "1,200.5 KG", "-"], [7, 1200.5, np.nan]),
        (["-3,5°C", "20 °C", "1,25\u00a0°C"], [-3.5, 20, 1.25]),
        (["1 year", "2 years", "10 years"], [1, 2, 10]),
        (["850 sq ft", "900 sq ft", "1,200.5 sq ft"], [850, 900, 1200.5]),
        (["USD 12", "13 USD", "(USD 2)"], [12, 13, -2]),
        (["-$5", "$-6", "$ 7"], [-5, -6, 7]),
        (["12.3%", "-7 %", "0"], [0.123, -0.07, 0]),
        (["1.5", "2.5 p", "3.5", "4*", "5 [e]", "6"], [1.5, 2.5, 3.5, 4, 5, 6]),
        (["0:49:13", "1 days 00:00:01", "-1 day, 23:00:00", "PT1M"], [2953, 86401, -3600, 60]),
        (["1 day", "2 days", "3 days"], [1, 2, 3]),
        (["26:00:00", "-1 days +23:00:00", "-0:00:30"], [93600, -3600, -30]),
        (["1.5V", "3.25V", "5V"], [1.5, 3.25, 5]),
        (["1.5 p", "2.5 p", "3.5 p", "4.5 e", "5.5"], [1.5, 2.5, 3.5, 4.5, 5.5]),
        (["１２．５", "3.5-", "4"], [12.5, -3.5, 4]),
        (["+012", "-003", "020"], [12, -3, 20]),
    ],
)
def test_dressed_numbers_are_numbers(cells, values):
    np.testing.assert_array_equal(column(*cells).frame.x, values)


@pytest.mark.parametrize(
    "cells",
    [
        ["01", "02", "12"],
        ["001", "020", "105"],
        ["250", "250.0", "250.00", "0250"],
        [str(15 * 10**17 + i) for i in range(3)],
        ["12A", "14A", "12B"],
        ["101A", "102A", "103A"],
        [f"{amount} {unit}" for amount in AMOUNTS for unit in ("m", "cm")],
        [*(f"{amount}k" for amount in AMOUNTS), "900", "800", "700"],
    ],
)
def test_codes_and_unlike_units_keep_their_identity(cells):
    found = column(*cells).frame.x
    assert found.tolist() == cells
    assert len(set(map(label_key, found))) == len(cells)


@pytest.mark.parametrize(
    ("trained", "cell", "message"),
    [
        (["7 m", "8 m"], "70 cm", '"70 cm" is not a number in m'),
        (["$7", "$8"], "€7", r"is not a number in \$"),
        (["7%", "8%"], "12", "Add its percent sign"),
        (["7", "8"], "12%", "had plain numbers"),
        (["7", "8"], "0:01:30", "is not a number"),
        (["7", "8"], pd.Timedelta(90, "s"), "is a duration"),
        (["0:01:30", "0:02:00"], "1.5", "is not a number in h:mm:ss"),
        (["250", "0250"], 250, "the zeros matter"),
        ([str(10**18), str(10**18 + 1)], 1e18, "rounds so long a code"),
    ],
)
def test_a_later_cell_that_may_mean_something_else_is_refused(trained, cell, message):
    schema = column(*trained).schema
    with pytest.raises(Problem, match=message):
        later({"x": cell}, schema.spelling, schema.kinds["x"])


def test_a_code_that_lost_its_zeros_is_still_known():
    spelling = column("02134", "10001").schema.spelling
    assert later({"x": [2134, 10001.0]}, spelling, "category").tolist() == ["02134", "10001"]


def test_a_whole_number_is_one_label_however_it_is_written():
    table = read("x,y\n7,1.0\n7.0,1.0\n8,1\n8,2.0\n", kinds={"x": "category"})
    assert table.frame.to_dict("list") == {"x": list("7788"), "y": ["1.0", "1.0", "1.0", "2.0"]}
    assert truth_of(pd.Series(["2", "1.0", "3"]), ["1.0", "2.0"]).tolist() == [1, 0, -1]
    assert truth_of(pd.Series(["250", "0250", "250.0"]), ["0250", "250"]).tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("cell", "utc"),
    [
        ("2024-01-01 12:00:00 GMT+0200", "10:00"),
        ("2024-01-01 12:00 UTC-5", "17:00"),
        ("2024-01-01T12:00:00 GMT+05:30", "06:30"),
        ("Mon Jan 01 2024 12:00:00 GMT+0100 (Central European Standard Time)", "11:00"),
        ("Mon, 01 Jan 2024 12:00:00 EST", "17:00"),
        ("Mon Jan  1 12:00:00 PST 2024", "20:00"),
        ("Mon Jan 01 12:00:00 +0300 2024", "09:00"),
        ("1/1/24 1:00 PM CET", "12:00"),
        ("2024-01-01 12:00:00 +0100 CET", "11:00"),
        ("2024-01-01 12:00:00 Asia/Tokyo", "03:00"),
        ("2024-01-01T12:00+01:00[Europe/Paris]", "11:00"),
        ("2024Q1", "00:00"),
        ("2024M01", "00:00"),
    ],
)
def test_zones_and_periods(cell, utc):
    assert column(cell, "2024-02-03").frame.x[0] == pd.Timestamp(f"2024-01-01 {utc}")


def test_a_zone_with_several_meanings_is_refused():
    with pytest.raises(Problem, match=r"IST.* offset"):
        column("2024-01-01 12:00 IST", "2024-01-02 12:00 IST")


NOW = date.today().year


@pytest.mark.parametrize("style", ["%d/%m/%y", "%d-%b-%y", "%b %d, %y"])
@pytest.mark.parametrize(
    ("first", "last"), [(NOW - 87, NOW - 25), (NOW - 3, NOW + 6), (NOW - 104, NOW - 30)]
)
def test_two_digit_years_keep_together_and_out_of_the_far_future(style, first, last):
    days = [pd.Timestamp(year, 3, 20) for year in range(first, last + 1)]
    table = column(*(day.strftime(style) for day in days))
    assert table.frame.x.tolist() == days
    for day in (days[0], days[-1]):
        assert later({"x": day.strftime(style)}, table.schema.spelling, "date")[0] == day


@pytest.mark.parametrize("marker", ["***", "..", "[c]", ":"])
@pytest.mark.parametrize("count", [1, 30])
def test_an_unknown_marker_names_the_option_and_the_model_remembers_it(marker, count):
    cells = ["1", *[marker] * count, *AMOUNTS]
    with pytest.raises(Problem, match=r"line 3, .*--missing"):
        column(*cells)
    table = column(*cells, missing=[marker])
    assert table.frame.x.isna().sum() == count
    assert later({"x": marker}, table.schema.spelling, "number").isna().all()


def test_a_numeric_marker_holds_however_the_number_is_stored():
    frame = plots().assign(x=[-999.0, *range(29)])
    for content in (frame, frame.to_csv(index=False), excel(frame)):
        assert read(content, missing=["-999"]).frame.x.isna().tolist() == [True] + [False] * 29


def test_no_message_advises_a_categorical_target():
    with pytest.raises(Problem, match="--missing") as raised:
        column("1", "w", "x", "z", "q", *AMOUNTS, target="x")
    assert "category" not in str(raised.value)


def test_na_is_a_class_among_abbreviations_and_otherwise_by_choice():
    assert column("EU", "NA", "APAC", target="x").frame.x.tolist() == ["EU", "NA", "APAC"]
    assert len(column("EU", "NA", "APAC", target="x", missing=["NA"]).frame) == 2
    words = column("Europe", "NA", "Asia", target="x")
    assert (len(words.frame), "--not-missing NA" in words.remarks[0]) == (2, True)
    assert len(column("Europe", "NA", "Asia", target="x", not_missing=["NA"]).frame) == 3


def test_a_padded_target_that_hardly_repeats_is_a_number():
    assert column(*(f"{7 * i:03}" for i in range(30)), target="x").frame.x.sum() == 3045


def test_a_rare_class_is_named():
    [remark] = column(*["yes", "no"] * 9, "yse", target="x").remarks
    assert remark == 'The class "yse" has only 1 row. If it is a typo for "yes", fix it.'


def test_stored_numbers_have_no_decimal_mark_to_misread():
    frame = pd.DataFrame({"x": [1.125, "2,5", 2.25, "1.000"], "y": range(4)})
    for content in (frame, excel(frame)):
        assert read(content, decimal=",").frame.x.tolist() == [1.125, 2.5, 2.25, 1000]


def test_a_percentage_means_the_same_from_a_sheet_and_from_text():
    sheet, text = read(excel(pd.DataFrame({"x": [0.12, 0.5], "y": [1, 2]}))), column("12%", "50%")
    assert sheet.frame.x.tolist() == text.frame.x.tolist()
    assert later({"x": "12%"}, sheet.schema.spelling, "number")[0] == 0.12
    assert later({"x": 0.12}, text.schema.spelling, "number")[0] == 0.12


def parquet(cells, **options):
    table, stream = pa.table({"x": cells, "y": [1.5, 2.5]}), pa.BufferOutputStream()
    pyarrow.parquet.write_table(table, stream, **options)
    return stream.getvalue().to_pybytes()


ID = uuid.UUID(int=7)


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (pd.to_timedelta([90, 1], "s").as_unit("ns"), 90),
        (pd.to_timedelta([90, 1], "s").as_unit("ms"), 90),
        ([time(0, 1, 30), time(2)], 90),
        (pd.period_range("2020-03", periods=2, freq="M"), pd.Timestamp("2020-03-01")),
        (pd.Categorical([10, 20]), "10"),
        (pd.array([15 * 10**17 + 1, None], "Int64"), "1500000000000000001"),
        ([Decimal("1.15"), Decimal("2.00")], 1.15),
        (pd.interval_range(0, 2), "(0, 1]"),
        ([ID, ID], str(ID)),
        ([b"oak", b"elm"], "oak"),
        (pd.date_range("2020-01-01", periods=2, tz="Etc/GMT-1"), pd.Timestamp("2019-12-31 23:00")),
    ],
    ids=range(11),
)
def test_typed_cells_stay_typed(cells, first):
    frame = pd.DataFrame({"x": cells, "y": [1.5, 2.5]})
    assert read(frame).frame.x[0] == read(frame.to_parquet()).frame.x[0] == first


def test_spark_s_timestamps_keep_their_year():
    cells = pa.array(np.array(["9999-12-31", "1500-01-01"], "datetime64[us]"))
    found = read(parquet(cells, use_deprecated_int96_timestamps=True)).frame.x
    assert found.dt.year.tolist() == [9999, 1500]


def test_a_binary_column_is_left_out_and_named():
    table = read(parquet([b"\x01\xff", b"\x00"]))
    assert (list(table.frame), table.left_out) == (["y"], {"x": "binary"})


ROWS = [{"id": 15 * 10**17 + 1, "town": "Ash", "x": 1.5}, {"id": None, "town": "Elm", "x": 2}]


@pytest.mark.parametrize(
    "table",
    [
        ROWS,
        ROWS[0],
        {name: [row[name] for row in ROWS] for name in ROWS[0]},
        pa.Table.from_pylist(ROWS),
        pl.DataFrame(ROWS),
        pl.DataFrame(ROWS).cast({"town": pl.Categorical}),
    ],
    ids=["rows", "row", "columns", "arrow", "polars", "polars categorical"],
)
def test_any_table_of_python_s_is_a_frame(table):
    block, rows = block_of_frame(table), 1 if table is ROWS[0] else 2
    assert block.cells.num_rows == rows
    assert block.where(np.arange(rows) == 0).cells.to_pylist() == ROWS[:1]


def test_polars_lists_of_text_are_labels():
    assert (
        read(pl.DataFrame({"x": [["a"]] * 3, "y": [1, None, 2]})).frame.x.tolist() == ["['a']"] * 2
    )


def test_what_is_no_table_is_named():
    with pytest.raises(Problem, match="this dict is not a table"):
        block_of_frame({"a": [1, 2], "b": [1]})


@pytest.mark.parametrize(
    ("cell", "kind", "value"),
    [
        ("12%", "number", 12),
        ("20/03/45", "date", pd.Timestamp("2045-03-20")),
        ("0250", "category", "250"),
    ],
)
def test_a_model_of_format_1_gets_cells_as_it_learned_them(cell, kind, value):
    assert later(f"x,z\n{cell},1\n", Spelling(separator=","), kind)[0] == value


@pytest.mark.parametrize(
    ("cell", "kind"),
    [
        (pd.Timedelta(1, "s"), "number"),
        (pd.Period("2020-01"), "number"),
        ("2024-01-01 12:00 GMT+0200", "date"),
        ("12%", "number"),
        (1.125, "number"),
    ],
)
def test_a_model_of_format_1_refuses_what_it_may_have_learned_otherwise(cell, kind):
    with pytest.raises(Problem, match='column "x": this model has format 1'):
        later(pd.DataFrame({"x": [cell]}), Spelling(decimal=","), kind)


CELLS = {
    "float64": st.integers(-(10**9), 10**9).map(lambda whole: whole / 1000),
    "Int64": st.integers(-(10**12), 10**12),
    "boolean": st.booleans(),
    "str": st.sampled_from(["oak", "elm, old", "007", "한", "12A"]).map("k{}".format),
    "datetime64[us]": st.integers(0, 4 * 10**9).map(lambda s: pd.Timestamp(s, unit="s")),
    "timedelta64[us]": st.integers(0, 10**6).map(lambda s: pd.Timedelta(s, "s")),
}


@st.composite
def typed_columns(draw):
    dtype = draw(st.sampled_from(list(CELLS)))
    cells = [draw(CELLS[dtype]), *draw(st.lists(st.none() | CELLS[dtype], min_size=2, max_size=7))]
    return pd.DataFrame({"x": pd.Series(cells, dtype=dtype), "y": np.arange(len(cells)) + 0.5})


def sheet(frame):
    """Through openpyxl itself, since pandas writes a duration as a bare number of days."""
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]:
        book.active.append(row)
    book.save(stream)
    return stream.getvalue()


@given(typed_columns())
@settings(max_examples=60)
def test_a_table_has_the_same_values_in_every_format(frame):
    expected = read(frame).frame
    for content in (frame.to_csv(index=False), frame.to_parquet(), sheet(frame)):
        pd.testing.assert_frame_equal(read(content).frame, expected, check_exact=True)


@given(typed_columns(), st.booleans())
@settings(max_examples=40)
def test_a_row_s_values_never_depend_on_its_neighbours(frame, as_category):
    schema = read(frame, kinds={"x": "category"} if as_category else {}).schema
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    # pandas turns whole numbers into floats where one is missing.
    together = later(pd.DataFrame(rows), schema.spelling, schema.kinds["x"])
    alone = [later(row, schema.spelling, schema.kinds["x"])[0] for row in rows]
    assert list(map(str, together)) == list(map(str, alone))
