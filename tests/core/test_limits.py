"""Work past a limit is refused before it starts, with the setting to change."""

import gzip
import resource
import zipfile

import openpyxl
import pandas as pd
import pytest

from helpers import QUICK, houses, normalize, settings
from projects import SIMPLE, Project, command
from tabtrial import Problem
from tabtrial.core import limits
from tabtrial.features.derive import sources_of, with_derived


def capped():
    """Four GB of memory, and twenty seconds of a processor."""
    resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)


def endless_rows(path):
    piece = gzip.compress(b"1,2,3,4\n" * 10**6)
    path.write_bytes(gzip.compress(b"a,b,c,y\n") + piece * 1000)


def long_cells(path):
    piece = gzip.compress((b"x" * 50_000 + b",1\n") * 100)
    path.write_bytes(gzip.compress(b"a,y\n") + piece * 1200)


def far_cell(path):
    book = openpyxl.Workbook()
    for row in (["x", "y"], [1, 2], [3, 4]):
        book.active.append(row)
    book.active["XFD1048576"] = 1
    book.save(path)


def far_cell_in_open_document(path):
    content = """<table:table><table:table-row table:number-rows-repeated="1000000"/>
        <table:table-row><table:table-cell table:number-columns-repeated="90"/>
        <table:table-cell office:value-type="float"/></table:table-row></table:table>"""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("content.xml", content)


def large_member(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("table.csv", "w") as member,
    ):
        for _ in range(110):
            member.write(b"0" * 10**7)


def many_columns(path):
    path.write_text(",".join(f"x{i}" for i in range(5000)) + ",y\n" + ("1," * 5000 + "1\n") * 3)


def many_columns_in_parquet(path):
    pd.DataFrame([[1] * 5001, [2] * 5001], columns=[*map(str, range(5000)), "y"]).to_parquet(path)


def one_long_line(path):
    path.write_text("x,y\n" + "1" * 9_000_000)


def many_classes(path):
    path.write_text("x,y\n" + "".join(f"{i % 7},c{i % 1500}\n" for i in range(9000)))


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (endless_rows, "Point data.source at a sample"),
        (long_cells, "Point data.source at a sample"),
        (far_cell, "reaches row 1,048,576 and column 16,384"),
        (far_cell_in_open_document, "reaches row 1,000,001 and column 91"),
        (large_member, "a table of 1.1 GB would need"),
        (many_columns, "5,001 columns are more than the limit of 5,000. Remove"),
        (many_columns_in_parquet, "5,001 columns are more than the limit of 5,000. Remove"),
        (one_long_line, "a line is longer than the limit"),
        (many_classes, "Merge rare classes"),
    ],
)
def test_a_table_past_a_limit_is_refused_under_a_cap(write, message, tmp_path):
    write(table := tmp_path / "table")
    words = ("tabtrial", "init", tmp_path / "new", "--data", table, "--target", "y")
    assert message in command(*words, fails=True, preexec_fn=capped)
    assert not (tmp_path / "new").exists()


def test_derived_columns_may_each_use_the_last_one_twice():
    derive = {f"x{i + 1}": f"x{i} + x{i}" for i in range(40)}
    assert sources_of(derive, {"x0": "number"}, "y")["x40"] == ["x0"]
    assert with_derived(pd.DataFrame({"x0": [1.0]}), derive)["x40"][0] == 2**40


def test_a_large_last_study_is_refused_by_the_first_under_a_cap(tmp_path):
    large = {"features": "plain", "hidden": [2000, 2000], "seeds": 100}
    project = Project.make(tmp_path / "houses", simple=SIMPLE, large=large)
    assert project.repro(fails=True, preexec_fn=capped) == ["fetch", "split", "normalize@simple"]
    assert "studies.large: the 402,600,100 weights of all its fits would need" in project.output


@pytest.mark.parametrize(
    ("study", "split", "message"),
    [
        ({"hidden": [5000, 5000]}, {}, r"main\.hidden: 25,\d+,\d+ weights .* narrower layers"),
        ({"hidden": [100_000]}, {}, "units on 1,072 rows at once .* Lower hidden or batch_size"),
        ({"hidden": [500, 500], "seeds": 50}, {}, "weights of all its fits .* Lower hidden, seeds"),
        ({"leave_out": True}, {"folds": 100}, r"rows \(over all folds\) .* Lower split\.folds"),
        (
            {"seeds": 1000, "vary": {"seed": [*range(20)]}},
            {"folds": 2},
            "predictions .* lower seeds",
        ),
    ],
)
def test_a_study_past_a_limit_names_the_setting(study, split, message, monkeypatch):
    monkeypatch.setattr(limits, "memory", lambda: 3 * 10**7)
    normalize(houses(), settings(QUICK))
    with pytest.raises(Problem, match=message):
        normalize(houses(), settings(QUICK | study, split=split))
