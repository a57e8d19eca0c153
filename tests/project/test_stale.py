"""Through real DVC: no work of the user's is lost, and no result outlives its settings."""

import shutil
import sys
from pathlib import Path

import pytest

from projects import Project
from tabtrial.config.study import Study
from tabtrial.training.grid import grid

FOREST = {"features": "plain", "model": "sklearn.ensemble.RandomForestRegressor"}
EDITS_WHILE_IT_TRAINS = """
from pathlib import Path
from sklearn.linear_model import Ridge

class Meddler(Ridge):
    def fit(self, x, y):
        if Path("edit").exists():
            name, before, after = Path("edit").read_text().split("|")
            Path("edit").unlink()
            Path(name).write_text(Path(name).read_text().replace(before, after))
        return super().fit(x, y)
"""


@pytest.mark.xdist_group("finished")
def test_only_what_a_retired_study_wrote_is_removed(finished, tmp_path):
    project = finished.copy(tmp_path / "copy")
    own = ["data/features/mine/notes.txt", "models/studies/networks/notes.txt"]
    for path in (project.folder / name for name in own):
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    shutil.copytree(*(project.folder / "models/studies" / name for name in ("networks", "backup")))
    with project.params() as params:
        del params["studies"]["networks"]
    project.repro("check")

    def held(folder):
        return sorted(path.name for path in (project.folder / folder).iterdir())

    assert held("data/features") == ["mine", "simple"]
    assert held("data/features/mine") == held("models/studies/networks") == ["notes.txt"]
    assert held("models/studies/backup") == ["arrays.npz", "notes.txt", "trainedstudy.json"]
    assert "data/features/mine is no study's, so it is left alone" in project.output


def test_a_count_that_becomes_a_share_trains_again(tmp_path):
    study = FOREST | {"settings": {"max_features": 1, "n_estimators": 5}}
    project, errors = Project.make(tmp_path / "houses", forest=study), []
    for value in (1, 1.0):
        with project.params() as params:
            params["studies"]["forest"]["settings"]["max_features"] = value
        assert "train@forest" in project.repro("evaluate")
        errors.append(project.leaderboard.validation_rmse[0])
    assert errors[1] < 0.8 * errors[0]


def test_a_count_and_a_share_are_two_variants_however_deep_they_stand():
    values = [{"a": [1]}, {"a": [1.0]}]
    study = FOREST | {"vary": {"settings.max_features": values}}
    assert len(grid("forest", Study.model_validate(study))) == 2


@pytest.mark.parametrize(
    "edit", ["params.yaml|alpha: 1|alpha: 900", "plugins.py|fit(x, y)|fit(x, y / 2)"]
)
@pytest.mark.slow
def test_an_edit_during_training_fails_the_stage_and_the_next_run_uses_it(edit, tmp_path):
    study = {"features": "few", "model": "plugins.Meddler", "settings": {"alpha": 1}}
    project = Project.make(tmp_path / "houses", mine=study)
    (project.folder / "plugins.py").write_text(EDITS_WHILE_IT_TRAINS)
    (project.folder / "edit").write_text(edit)
    project.repro("train", fails=True)
    assert f"{edit.partition('|')[0]} changed after the stage check read it" in project.output
    assert "train@mine" not in (project.folder / "dvc.lock").read_text()
    assert "train@mine" in project.repro("train")


@pytest.mark.xdist_group("finished")
@pytest.mark.parametrize(
    ("name", "kept"), [("dvc.lock", 0), ("dvc.lock", 25), (".dvc/tmp/rwlock", 0)]
)
@pytest.mark.slow
def test_make_recovers_from_a_lock_file_that_was_cut_short(name, kept, finished, tmp_path):
    project = finished.copy(tmp_path / "copy")
    (project.folder / name).write_bytes((project.folder / name).read_bytes()[:kept])
    project.run("dvc", "repro", fails=True)
    here = Path(sys.executable).parent
    printed = project.run("make", "--assume-old=setup", "repro", f"BIN={here}")
    assert (f"{name} was damaged" in printed, "Running stage 'train" in printed) == (True, False)
    assert project.results == finished.results
