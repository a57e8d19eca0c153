import io
import uuid

import numpy as np
import pandas as pd
import pytest

import tabtrial
from helpers import graded, houses, settings, trial
from projects import command
from tabtrial.config.data import Reading
from tabtrial.data import text
from tabtrial.data.writing import with_few_digits
from tabtrial.project.cli.predict import predict_file
from tabtrial.serving.answers import PredictOptions

NEW = houses(400, seed=5).drop(columns="price")


@pytest.fixture
def predict(champion_folder, tmp_path):
    def predict(content, *options, model=champion_folder, **more):
        (tmp_path / "new.csv").write_text(content)
        return command(
            "tabtrial", "predict", "new.csv", "--model", model, *options, cwd=tmp_path, **more
        )

    return predict


@pytest.fixture
def predict_here(champion_folder, tmp_path):
    def predict_here(content, name="out.csv", ids=()):
        (tmp_path / "new").write_bytes(content)
        model = tabtrial.load(champion_folder)
        predict_file(tmp_path / "new", model, tmp_path / name, ids, PredictOptions(), Reading())
        return tmp_path / name

    return predict_here


def test_it_prints_what_python_predicts_and_starts_no_tensorflow(predict, champion_folder):
    messy = (
        NEW.assign(ref=[f"{i:04}" for i in NEW.index])
        .iloc[:, ::-1]
        .to_csv(index=False, sep=";", decimal=",")
    )
    found = pd.read_csv(
        io.StringIO(predict(messy, "--id", "ref", "--interval", 0.8)), dtype={"ref": str}
    )
    assert found.pop("ref")[7] == "0007"
    pd.testing.assert_frame_equal(found, tabtrial.load(champion_folder).predict(NEW, 0.8))
    imports = predict(messy, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "pandas" in imports
    assert " tensorflow" not in imports


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_many_blocks_give_every_row_in_order(predict_here, champion_folder, monkeypatch, name):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 2000)
    written = predict_here(NEW.to_csv(header=False, index=False).encode(), name)
    found = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(written)
    np.testing.assert_allclose(found, tabtrial.load(champion_folder).predict(NEW), rtol=2e-6)


def test_a_bad_last_row_leaves_the_old_output_alone(predict, tmp_path):
    (tmp_path / "out.csv").write_text("old")
    content = NEW.to_csv(index=False) + "large,2,Ash,yes,2021-01-01,40,-3,0\n"
    assert 'new.csv, line 402, column "area": "large"' in predict(
        content, "--output", "out.csv", fails=True
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.csv", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "old"
    assert "that is the input file" in predict(content, "--output", "new.csv", fails=True)


def test_a_lone_date_is_read_as_the_training_file_spelt_it(predict, tmp_path):
    frame = graded(houses(), ["1.0", "2.0"]).assign(
        price=lambda f: np.where(f.sold.dt.month < 7, "1.0", "2.0")
    )
    frame = frame[["sold", "price"]].assign(sold=frame.sold.dt.strftime("%d/%m/%Y"))
    trial(frame, settings({"model": "linear"})).champion.save(tmp_path / "model")
    lines = predict("sold\n03/10/2021\n", model=tmp_path / "model").splitlines()
    assert (lines[0], lines[1][:4]) == ("prediction,probability_1.0,probability_2.0", "2.0,")


def test_an_empty_record_gets_its_line_and_units_get_none(predict_here, champion_folder, capsys):
    rows = NEW[:9].drop(index=4).reindex(range(9))
    header, body = rows.to_csv(index=False).split("\n", 1)
    found = predict_here(f"{header}\nm2,count,,,,deg,deg,\n{body}\n,,,,,,,\n".encode())
    expected = tabtrial.load(champion_folder).predict(rows)
    np.testing.assert_allclose(pd.read_csv(found), expected, rtol=2e-7)
    assert "Left out as units: line 2" in capsys.readouterr().err
    assert max(map(len, found.read_text().split()[1:])) <= 10


def test_any_column_passes_through_as_an_id(predict_here):
    ids = {
        "shape": [b"\x01\xff", None],
        "key": [uuid.UUID(int=7)] * 2,
        "band": pd.interval_range(0, 2),
        "code": [12345678912, None],
        "tags": [[1, 2], []],
    }
    content = NEW[:2].assign(**ids).to_parquet()
    found = pd.read_csv(predict_here(content, ids=list(ids)), dtype=str)
    assert list(found.iloc[0, :5]) == [
        *("01ff", str(uuid.UUID(int=7)), "(0, 1]", "12345678912", "[1, 2]")
    ]
    assert (
        pd.read_parquet(predict_here(content, "out.parquet", list(ids)))["shape"][0] == b"\x01\xff"
    )


def test_a_large_offset_keeps_the_digits_that_matter():
    found = with_few_digits(np.array([1e12 + 14.123456, 0.123456789012]), np.array([14.0, 14]))
    assert found.to_pylist() == ["1000000000014.12", "0.12345679"]
