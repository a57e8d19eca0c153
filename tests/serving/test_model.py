import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tabtrial
from helpers import QUICK, graded, houses, settings, trial
from tabtrial import Problem
from tabtrial.serving.model import FORMAT

NEW = houses(700, seed=5).drop(columns="price")


@pytest.fixture
def model(champion_folder):
    return tabtrial.load(champion_folder)


def test_order_extra_columns_letter_case_and_text_cells_do_not_matter(model):
    messy = NEW.astype("str").assign(extra=1).rename(columns=str.upper).iloc[:, ::-1]
    pd.testing.assert_frame_equal(model.predict(messy), model.predict(NEW))


def test_a_row_s_prediction_does_not_depend_on_the_other_rows(model):
    together = model.predict(NEW)
    for rows in ([0], [699, 3], list(range(300, 600))):
        pd.testing.assert_frame_equal(model.predict(NEW.loc[rows]), together.loc[rows], rtol=1e-5)


def test_unknown_and_missing_values_still_predict(model):
    odd = pd.DataFrame(
        [dict.fromkeys(NEW), NEW.iloc[1].to_dict() | {"town": "Oak", "rooms": 0, "area": 1e300}]
    )
    with pytest.warns(tabtrial.UnlikeTraining, match="area"):
        assert np.isfinite(model.predict(odd).prediction).all()
    assert model.predict(NEW[:0]).shape == (0, 1)


def test_a_missing_column_and_a_bad_cell_are_named(model):
    with pytest.raises(Problem, match=r'missing column "area"\. Did you mean "arae"'):
        model.predict(NEW.rename(columns={"area": "arae"}))
    with pytest.raises(Problem, match='row 2, column "rooms": "many" is not a number'):
        model.predict(NEW[:3].assign(rooms=[1, 2, "many"]))


@pytest.mark.parametrize(
    "labels",
    [["No", "Yes"], [0, 1], [False, True], ["01", "02"], [0.5, 2.0], ["낮음", "<b>", "=x"]],
)
def test_labels_come_back_as_the_user_wrote_them(labels):
    frame = graded(houses(), labels)
    answer = trial(
        frame, settings({"model": "linear"}, data={"task": "classification"})
    ).champion.predict(frame)
    assert (answer.prediction == frame.price).mean() > 0.8
    assert np.allclose(answer.iloc[:, 1:].sum(axis=1), 1)
    assert len(answer.columns) == 1 + len(labels)


def test_with_folds_a_model_is_the_mean_of_its_fold_models():
    result = trial(houses(), settings(QUICK, split={"folds": 3}))
    folds = [result.tested.model_copy(update={"parts": [part]}) for part in result.tested.parts]
    assert len(folds) == 3
    np.testing.assert_allclose(sum(fold.predict(NEW) for fold in folds), result.tested.predict(NEW))


@pytest.mark.parametrize("file", ["model.json", "arrays.npz"])
@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda p: p.write_bytes(p.read_bytes()[:99]),
        lambda p: p.write_bytes(p.read_bytes().replace(b"6", b"7")),
    ],
    ids=["missing", "cut", "altered"],
)
def test_a_damaged_folder_is_refused_by_name(champion_folder, tmp_path, file, damage):
    damage(shutil.copytree(champion_folder, tmp_path / "copy") / file)
    with pytest.raises(Problem, match=r"copy: model\.json or arrays\.npz is missing or damaged"):
        tabtrial.load(tmp_path / "copy")


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(Problem, match=f"has format {FORMAT + 1}.*Upgrade"):
        tabtrial.load(tmp_path)


def test_a_model_folder_cannot_run_code(model, tmp_path):
    mark = tmp_path / "ran"
    model.model_copy(update={"derive": {"ratio": f"open({str(mark)!r}, 'w')"}}).save(tmp_path)
    with pytest.raises(Problem, match="cannot read"):
        tabtrial.load(tmp_path).predict(NEW)
    assert not mark.exists()

    arrays = dict(np.load(tmp_path / "arrays.npz"))
    np.savez(tmp_path / "arrays.npz", **arrays | {"0": np.array([print], object)})
    with pytest.raises(Problem, match="damaged"):
        tabtrial.load(tmp_path)


@pytest.mark.parametrize("version", [*range(1, FORMAT + 1), "2-text"])
def test_a_model_saved_in_any_format_still_gives_its_predictions(version):
    """Between them, the folders hold every kind of encoder and member. Never make one again."""
    folder = Path(__file__).with_name(f"format-{version}")
    rows = pd.read_csv(folder / "rows.csv")
    found = tabtrial.load(folder).predict(rows, interval=0.9)
    np.testing.assert_allclose(found, rows[["prediction", "lower", "upper"]], rtol=1e-4)
