import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabtrial import Problem
from tabtrial.config.data import Data
from tabtrial.core import limits
from tabtrial.data import text
from tabtrial.data.files import read_whole
from tabtrial.data.table import type_table

CLEAN = """\
town,area,sold,garden,price
Ash,1250.5,2024-01-31,yes,10
"Birch, Upper",,2024-02-01,no,20.25
Ash,-3,2023-12-05,yes,1300
"""
EXPECTED = pd.DataFrame(
    {
        "town": ["Ash", "Birch, Upper", "Ash"],
        "area": [1250.5, np.nan, -3],
        "sold": pd.to_datetime(["2024-01-31", "2024-02-01", "2023-12-05"]),
        "garden": [1.0, 0, 1],
        "price": [10, 20.25, 1300],
    }
)


def separated(separator):
    return CLEAN.replace(",", separator).replace(f"Birch{separator}", "Birch,")


def dated(*dates):
    return (
        CLEAN.replace("2024-01-31", dates[0])
        .replace("2024-02-01", dates[1])
        .replace("2023-12-05", dates[2])
    )


@pytest.fixture
def read(tmp_path):
    def read(content, target="price", **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        data = Data(source="table", target=target, **options)
        return type_table(read_whole(path, data, [target], "table.csv"), data)

    return read


def assert_clean(table):
    found = table.frame.set_axis(EXPECTED.columns, axis=1).astype({"town": "str"})
    pd.testing.assert_frame_equal(found, EXPECTED, check_dtype=False)


SAVED = {
    "clean": CLEAN,
    "semicolons": separated(";"),
    "tabs": separated("\t"),
    "pipes": separated("|"),
    "runs of spaces": separated("   ").replace("      ", "  NA "),
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "title": "House price list, 2024\n\n" + CLEAN,
    "padded title": "price,,,,\nExported,2024-03-01,,,\n,,,,\n" + CLEAN,
    "separator hint": "sep=;\n" + separated(";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n   \n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "some trailing separators": CLEAN.replace("10\n", "10,\n"),
    "padding": separated(" , ").replace("\n", " \n"),
    "decimal commas": separated(";").replace(".", ","),
    "thousands": CLEAN.replace("1250.5", '"1,250.5"').replace("1300", '"1,300"'),
    "european thousands": separated(";")
    .replace(".", ",")
    .replace("1250", "1.250")
    .replace("1300", "1.300"),
    "spaced thousands": CLEAN.replace("1250", "1\u202f250"),
    "currency": CLEAN.replace(",10\n", ",$10\n").replace(",-3", ",(3)"),
    "names in capitals": CLEAN.replace("price", " PRICE "),
    "labels in capitals": CLEAN.replace("Ash,-3", "ASH,-3").replace("yes", "TRUE"),
    "day first": dated("31/01/2024", "1/2/2024", "05/12/2023"),
    "month first": dated("1/31/24", "2/1/24", "12/5/23"),
    "dates in words": dated("31 Jan 2024", '"February 1, 2024"', "05-Dec-2023"),
    "dates with times": dated("2024/01/31 00:00", "2024-02-01T00:00:00Z", "2023-12-05 12:00 AM"),
    "a note below": CLEAN + "Source: the land registry,,,,\n",
    "gzip": gzip.compress(CLEAN.encode()),
} | {
    f"missing as {word!r}": CLEAN.replace(",,", f",{word},")
    for word in ("NA", "?", "n/a", " ", "-", "None")
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, content):
    assert_clean(read(content))


def test_a_file_without_a_header_gets_numbered_columns(read):
    table = read(CLEAN.partition("\n")[2], "column_5")
    assert list(table.frame) == [f"column_{i}" for i in range(1, 6)]
    assert_clean(table)


def test_parquet_excel_and_zip_read_like_text(read, tmp_path):
    assert_clean(read(EXPECTED.to_parquet()))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["houses"]}).to_excel(book, sheet_name="Notes")
        EXPECTED.to_excel(book, sheet_name="Rows", index=False, startrow=2, startcol=1)
        book.sheets["Rows"]["B1"] = "Sales of 2024"
    assert_clean(read((tmp_path / "book.xlsx").read_bytes()))
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in ("README.txt", "__MACOSX/._rows.csv", "rows.csv"):
            archive.writestr(name, CLEAN if name == "rows.csv" else "no table")
    assert_clean(read((tmp_path / "all.zip").read_bytes()))


def test_cntk_text(read):
    table = read("|x 1.5 2 |y 3\n|# a comment\n|y 6\t|x 4\t5\n|x 7 8 |y 9\n", "y")
    assert table.frame.to_dict("list") == {"x_1": [1.5, 4, 7], "x_2": [2, 5, 8], "y": [3, 6, 9]}


@pytest.mark.parametrize(
    ("content", "message", "option", "first"),
    [
        ("a;price\n1,250;1\n2,500;2\n", "--decimal", {"decimal": ","}, 1.25),
        ("a;price\n1.250;1\n2.500;2\n", "--decimal", {"decimal": ","}, 1250),
        (
            "a,price\n01/02/2024,1\n03/04/2024,2\n",
            "--day-first",
            {"day_first": True},
            pd.Timestamp("2024-02-01"),
        ),
        ("a,price\n서울,1\n부산,2\n".encode("cp949"), "--encoding", {"encoding": "cp949"}, "서울"),
        ("a,price\nx,1\ny,2\n".encode("utf-16"), "--encoding", {"encoding": "utf-16"}, "x"),
        (
            "a,price\n1,1\n2,2\nabout 3,3\n4,4\n",
            'line 4, column "a": "about 3"',
            {"kinds": {"a": "category"}},
            "1",
        ),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, content, message, option, first):
    with pytest.raises(Problem, match=message):
        read(content)
    assert read(content, **option).frame["a"][0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no table"),
        ("a,price\n", "has no rows"),
        ("<!DOCTYPE html><p>Sign in", "web page"),
        (CLEAN + "Ash,1,2024-01-01\n", "line 5: this row has 3 cells"),
        (CLEAN + "Ash,1,2024-01-01,no,5,6\n", "line 5: this row has 6 cells"),
        (CLEAN + 'Ash,1,2024-01-01,no,"5\nAsh,1,2024-01-01,no,5\n', "line 5: a quoted cell"),
        (
            CLEAN.replace("2024-01-31", "2024-02-31"),
            'line 2, column "sold": "2024-02-31" is not a date',
        ),
        (CLEAN.replace("1300", "unsold"), 'line 4, column "price": "unsold" is not a number'),
        (gzip.compress(CLEAN.encode())[:-12], "damaged or cut short"),
        (EXPECTED.to_parquet()[:-50], "damaged or cut short"),
        ("|x 1 2 |y 3\n|x 1 |y 3\n", "line 2: each line"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_refused_with_its_place(read, content, message):
    with pytest.raises(Problem, match=message):
        read(content)


def test_labels_among_numbers_make_a_category_and_say_so(read):
    table = read(
        "children,price\n" + "".join(f"{c},{i}\n" for i, c in enumerate(["0", "1", "2", "3+"] * 5))
    )
    assert table.schema.kinds["children"] == "category"
    assert "3+" in table.notes["children"]


def test_rows_without_a_target_are_dropped_and_counted(read):
    table = read(CLEAN + "Ash,1,2024-01-01,no,\nAsh,1,2024-01-01,no,-\n")
    assert (len(table.frame), table.rows_without_target) == (3, 2)


labels = st.text('ab ,;"\n\t한', max_size=6).map(lambda middle: f"x{middle}y")
numbers = st.floats(-1e9, 1e9, allow_subnormal=False).map(lambda x: round(x, 2))


@given(
    st.lists(st.tuples(labels, numbers), min_size=3, max_size=25),
    st.sampled_from(",;\t|"),
    st.integers(200, 400),
)
def test_whatever_pandas_writes_is_read_back_across_blocks(
    tmp_path_factory, rows, separator, block
):
    frame = pd.DataFrame(rows, columns=["label", "amount"]).assign(price=range(len(rows)))
    path = tmp_path_factory.getbasetemp() / "written.csv"
    frame.to_csv(path, sep=separator, index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_CHARACTERS", block)
        found = read_whole(path, Data(source="", target="price"), list(frame)).cells.to_pandas()
    assert found.label.tolist() == frame.label.tolist()
    assert found.amount.astype(float).tolist() == frame.amount.tolist()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_table_past_the_limit_is_refused_from_its_first_block(read, monkeypatch, pack):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 100_000)
    monkeypatch.setattr(limits, "memory", lambda: 10**7)
    rows = pd.DataFrame(np.random.default_rng(0).random((100_000, 2)), columns=["a", "price"])
    content = (
        rows[:20_000].to_csv(index=False)
        + "a,broken,row\n"
        + rows.to_csv(header=False, index=False)
    )
    with pytest.raises(Problem, match=r"about \d+,\d{3} rows of 2 columns would need"):
        read(pack(content.encode()))


@pytest.mark.parametrize(
    ("letters", "kind"), [("yn", "boolean"), ("TF", "boolean"), ("ytn", "category")]
)
def test_letters_are_booleans_only_in_their_pairs(read, letters, kind):
    rows = "".join(f"{letter},{i}\n" for i, letter in enumerate(letters * 2))
    assert read(f"a,price\n{rows}").schema.kinds["a"] == kind
