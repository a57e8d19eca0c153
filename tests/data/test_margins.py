"""What stands around a table is left out and named; what stands in its middle is an error."""

import pandas as pd
import pytest

from reading import assert_same, excel, plots, read
from tabtrial import Problem
from tabtrial.config.data import Reading
from tabtrial.data import text
from tabtrial.data.files import read_blocks

PLOTS = plots()
HEADER, BODY = PLOTS.to_csv(index=False).split("\n", 1)
TABLE = f"{HEADER}\n{BODY}"
SUMS = ",".join(f"{total:.2f}" for total in PLOTS.iloc[:, 1:].sum())
MEANS = ",".join(f"{mean:.2f}" for mean in PLOTS.iloc[:, 1:].mean())
AROUND = {
    "total": (f"{TABLE}Total,{SUMS}\n", "a total: line 32"),
    "total first": (f"{HEADER}\nAll crops,{SUMS}\n{BODY}", "a total: line 2"),
    "total without a label": (f"{TABLE},{SUMS}\n", "a total: line 32"),
    "total under any label": (f"{HEADER}\nWorld,{SUMS}\n{BODY}", "a total: line 2"),
    "total and mean": (f"{TABLE}\nSumme,{SUMS}\nAverage,{MEANS}\n", "and 1 more"),
    "total and note": (f"{TABLE}TOTAL:,{SUMS}\nSource: a survey\n", "a total"),
    "rule and source": (f"{TABLE}______\nSource: a survey, 2024\n", "a note: line 32"),
    "padded notes": (f"{TABLE},,,\nNotes,,,\n1,Provisional,,\n,,,\n", "a note: line 33"),
    "legend": (f"{TABLE}\nSpecial value\n:,not available\np,provisional\n", "and 2 more"),
    "long note": (f"{TABLE}Figures for rye, oats, maize, spelt, and others\n", "a note"),
    "note under the target": (f"{TABLE},,,figures are rounded\n", "a note"),
    "count of rows": (f"{TABLE}(30 rows)\n", "a note"),
    "note with quotes": (f'{TABLE}"Plots" are fields\n', "a note"),
    "units": (f"{HEADER}\n,ha,mm,t\n{BODY}", "units: line 2"),
    "units in brackets": (f"{HEADER}\n[-],[ha],(mm/year),1000 t\n{BODY}", "units"),
    "names and units": (f"{HEADER}\nCrop,Area sown,Rain,Yield\n-,ha,%,t\n{BODY}", "and 1 more"),
    "comments": ('# area, rain, crop, y\n# a "quote\n#\n' * 400 + TABLE, "1,200 lines"),
    "comments between": (TABLE.replace("\noats", '\n# checked,"twice\noats'), "a comment: line 3"),
    "row put out of use": (f"{TABLE}# rye,1,2,3\n", "a comment: line 32"),
    "header as a comment": (f"# by hand\n# {TABLE}", "1 line"),
    "header and units as comments": (f"#{HEADER}\n#-,ha,mm,t\n{BODY}", "line 2"),
    "spaces": ("# the y of crop plots\n# a b y\n" + TABLE.replace(",", "  "), "2 lines"),
}


@pytest.mark.parametrize(("content", "said"), AROUND.values(), ids=AROUND)
def test_what_surrounds_the_table_is_left_out_and_named(content, said):
    table = read(content)
    assert_same(table, PLOTS)
    assert said in " ".join(table.remarks)
    assert table.rows_without_target == 0


@pytest.mark.parametrize("order", [1, -1], ids=["below", "above"])
def test_subtotals_are_left_out(order):
    table = read(f"{HEADER}\n" + "".join([BODY, f"North total,{SUMS}\n"][::order]) * 3)
    assert_same(table, pd.concat([PLOTS] * 3, ignore_index=True))
    assert table.rows_without_target == 0


def test_sheets_and_frames_have_margins_too():
    rows = [[None, "ha", "mm", "t"], *PLOTS.to_numpy(), ["Total", *PLOTS.iloc[:, 1:].sum()]]
    frame = pd.DataFrame([*rows, [None] * 4, [None, None, None, "a guess"]], columns=list(PLOTS))
    assert_same(read(excel(frame, startrow=2, startcol=1)), PLOTS)
    assert_same(read(frame), PLOTS)


@pytest.mark.parametrize("row", ["Source: a survey", "rye,ha,mm,t"])
def test_a_stray_row_in_the_middle_is_an_error(row):
    with pytest.raises(Problem, match="line 32"):
        read(f"{TABLE}{row}\n{BODY}")


@pytest.fixture
def lines(tmp_path):
    def lines(content):
        (tmp_path / "rows").write_text(content)
        blocks = read_blocks(tmp_path / "rows", Reading(), list(PLOTS))
        return [line for block in blocks for line in block.lines]

    return lines


@pytest.mark.parametrize(
    "row",
    ["rye,,,", "spelt,,,", ",,,3", "Average,80,350,2", "#7,1,2,3", "#N/A,,,", "winter rye,,,"],
)
def test_an_unusual_first_or_last_row_is_still_a_row(lines, row):
    assert len(lines(f"{TABLE}{row}\n")) == len(lines(f"{HEADER}\n{row}\n{BODY}")) == 31


def test_rows_that_are_mostly_empty_are_still_rows(lines):
    assert len(lines(HEADER + "\n" + ",,,1.5\n" * 5)) == 5
    assert len(lines(f"{TABLE}a very rare kind of rye,3,,\n")) == 31


def test_total_is_also_an_ordinary_label():
    assert len(read(TABLE.replace("maize", "Total")).frame) == 30


def test_an_empty_record_is_a_row_but_a_blank_line_and_an_empty_tail_are_not(lines, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 1000)
    found = lines(f"{TABLE}\n" + ",,,\n" * 400 + BODY + ",,,\n" * 900 + "Source: a survey\n")
    assert found == [*range(2, 32), *range(33, 463)]
    assert lines('area\n1\n""\n\n  \n2\n') == [2, 3, 6]
