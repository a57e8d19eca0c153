import bz2
import gzip
import io
import json
import lzma
import os
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from reading import assert_same, excel, plots, read, saved
from tabtrial import Problem
from tabtrial.data.sources import checksum_of

PLOTS = plots()
CSV = PLOTS.to_csv(index=False).encode()
ARFF = (
    "% Plots\n\n@RELATION plots\n@attribute crop {rye,oats,maize}\n@attribute 'area' integer\n"
    "@attribute rain numeric\n@attribute y real\n@data\n" + PLOTS.to_csv(index=False, header=False)
)


def zipped(content):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("plots", content)
    return stream.getvalue()


FORMATS = {
    "records": PLOTS.to_json(orient="records", indent=1).encode(),
    "lines": PLOTS.to_json(orient="records", lines=True).encode(),
    "columns": PLOTS.to_json().encode(),
    "split": PLOTS.to_json(orient="split").encode(),
    "wrapped": json.dumps({"count": 30, "rows": PLOTS.to_dict("records")}).encode(),
    "paged": json.dumps([{"page": 1}, PLOTS.to_dict("records")]).encode(),
    "arff": ARFF.encode(),
    "stata": saved(PLOTS, "to_stata", write_index=False),
    "new stata": saved(PLOTS, "to_stata", write_index=False, version=118),
    "feather": saved(PLOTS, "to_feather"),
    "parquet": PLOTS.to_parquet(),
    "excel": excel(PLOTS),
    "csv": CSV,
}
PACKINGS = [gzip.compress, bz2.compress, lzma.compress, pa.Codec("zstd").compress, zipped]


@pytest.mark.parametrize("content", FORMATS.values(), ids=FORMATS)
def test_each_format_gives_the_same_table_however_it_is_packed(content):
    for pack in [bytes, *PACKINGS]:
        assert_same(read(bytes(pack(content))), PLOTS)


@pytest.mark.parametrize("name", ["records", "lines", "stata", "feather", "excel"])
def test_a_file_cut_short_is_refused(name):
    with pytest.raises(Problem, match=r"cut short|not valid"):
        read(FORMATS[name][:-41])


@pytest.mark.parametrize("pack", PACKINGS)
def test_an_archive_cut_short_is_refused(pack):
    with pytest.raises(Problem, match="cut short"):
        read(bytes(pack(CSV))[:-20])


def test_spss_gives_its_value_labels(tmp_path):
    coded = PLOTS.assign(crop=pd.factorize(PLOTS.crop)[0])
    labels = {"crop": dict(enumerate(PLOTS.crop[:3]))}
    pyreadstat.write_sav(coded, tmp_path / "plots.sav", variable_value_labels=labels)
    assert_same(read(tmp_path / "plots.sav"), PLOTS)


def test_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "arff", None)
    with pytest.raises(Problem, match=r"tabtrial\[formats\]"):
        read(ARFF)


def test_json_keeps_long_ids_beside_gaps_and_flattens_objects():
    table = read('{"id": 1500000000000000001, "at": {"x": 1}, "y": 1}\n{"y": 2, "at": {"x": 3}}\n')
    assert (table.frame["id"][0], table.frame["at.x"].tolist()) == ("1500000000000000001", [1, 3])


def test_a_folder_of_parts_is_one_table(tmp_path):
    frame = PLOTS.assign(county=["01"] * 10 + ["02"] * 20)
    frame.to_parquet(tmp_path, partition_cols=["county"])
    before = checksum_of(tmp_path)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".part.crc").write_text("x")
    assert_same(read(tmp_path), frame)
    assert checksum_of(tmp_path) == before

    (tmp_path / "more.csv").write_bytes(CSV)
    assert checksum_of(tmp_path) != before
    with pytest.raises(Problem, match=r"more\.csv is not one"):
        read(tmp_path)


def test_a_zip_method_that_python_lacks_is_named():
    content = bytearray(zipped(CSV))
    content[content.index(b"PK\x01\x02") + 10] = 9  # Deflate64, as Windows packs large files.
    with pytest.raises(Problem, match=r"method .* Unpack it first"):
        read(bytes(content))


def test_a_damaged_zstd_member_is_named():
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("plots", CSV)
    assert_same(read(stream.getvalue()), PLOTS)
    with pytest.raises(Problem, match="the file is damaged"):
        read(stream.getvalue().replace(b"\x28\xb5\x2f\xfd", b"oops"))


@pytest.fixture
def parts(tmp_path):
    """Half of the rows lie behind a link."""
    for place, rows in {"table/a": PLOTS[:15], "elsewhere": PLOTS[15:]}.items():
        (tmp_path / place).mkdir(parents=True)
        rows.to_parquet(tmp_path / place / "part.parquet", index=False)
    (tmp_path / "table/b").symlink_to(tmp_path / "elsewhere")
    return tmp_path / "table"


def test_a_linked_subfolder_gives_its_rows_and_counts_in_the_checksum(parts):
    assert_same(read(parts), PLOTS)
    before = checksum_of(parts)
    PLOTS[16:].to_parquet(parts / "b/part.parquet", index=False)
    assert checksum_of(parts) != before


@pytest.mark.parametrize(("target", "said"), [("gone", "No such file"), (".", "are one folder")])
def test_a_broken_link_and_a_loop_are_errors(parts, target, said):
    (parts / "c").symlink_to(target)
    with pytest.raises((OSError, Problem), match=said):
        read(parts)


def test_an_unreadable_subfolder_is_an_error(parts, monkeypatch):
    monkeypatch.chdir(parts)
    (parts / "b").unlink()
    (parts / "a").chmod(0)
    user = os.geteuid()
    os.seteuid(user or 65534)  # Nothing is unreadable to root.
    try:
        with pytest.raises(PermissionError, match="'a'"):
            checksum_of(Path())
    finally:
        os.seteuid(user)
