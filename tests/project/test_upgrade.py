"""`tabtrial upgrade`, on projects that earlier releases really made."""

import json
import shutil
import sys

import pytest

from helpers import ROOT, houses
from projects import (
    FIRST_RELEASE,
    NETWORKS,
    SECOND_RELEASE,
    SIMPLE,
    Project,
    champion_run,
    command,
    logged,
    unpack_release,
)
from tabtrial import Problem, __version__
from tabtrial.core.digests import LIBRARY
from tabtrial.project.cli import upgrade
from tabtrial.project.cli.release_files import files_in

pytestmark = pytest.mark.xdist_group("upgrade")
CLI = (sys.executable, "-c", "from tabtrial.project.cli.main import main; main()")
RELEASED_CLI = (sys.executable, "-c", "from tabtrial.cli.main import main; main()")
LOAD = """if True:
    import mlflow, sys
    model = mlflow.pyfunc.load_model(f"models:/houses/{sys.argv[1]}")
    print(model.predict(model.input_example.head(1)).prediction[0])
"""


@pytest.fixture(scope="module")
def made_by_the_release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    unpack_release(FIRST_RELEASE, folder / "release")
    houses().to_csv(table := folder / "houses.csv", index=False)
    made = Project(folder / "houses")
    env = {"PYTHONPATH": str(folder / "release/stages")}
    command(*RELEASED_CLI, "init", made.folder, "--data", table, "--target", "price", env=env)
    return made


@pytest.fixture
def old(made_by_the_release, tmp_path, monkeypatch):
    project = made_by_the_release.copy(tmp_path / "houses")
    monkeypatch.chdir(project.folder)
    return project


def contents(project):
    return {n: text for n, text in files_in(project.folder, ".").items() if n[:5] != ".git/"}


def replace(path, before, after):
    text = path.read_text()
    assert before in text
    path.write_text(text.replace(before, after, 1))


@pytest.mark.slow
def test_an_old_project_runs_on_its_own_copy_and_keeps_everything_when_upgraded(old, tmp_path):
    with old.params() as params:
        params["features"] = {"plain": {"normalize": "zscore"}, "few": {"columns": ["area"]}}
        params["split"] = {"seed": 0}
        params["studies"] = {"networks": NETWORKS, "simple": SIMPLE | {"models": ["linear"]}}
        params["studies"]["simple"]["momentum"] = 0.9
    old.repro()  # This release would refuse that momentum.
    old.run("dvc", "remote", "add", "--default", "shelf", tmp_path / "shelf")
    old.run("dvc", "push")
    old.commit()
    history, [first_run] = old.run("git", "log"), logged(old.store)
    predict = ("tabtrial", "predict", "data/sources/houses.csv")
    predicted, served = old.run(*predict), old.run("python", "-c", LOAD, 1).split()[-1]
    before = contents(old)

    assert "studies.simple.momentum is now commented out" in old.run("tabtrial", "upgrade")
    after = contents(old)
    assert after.pop("params.yaml") == before["params.yaml"].replace(
        b"momentum: 0.9", b"# momentum: 0.9"
    )
    kept = [
        name for name in before if name.startswith(("data", "models", "ml", "reports", "README"))
    ]
    assert [name for name in kept if after[name] != before[name]] == []
    assert not any((old.folder / name).exists() for name in ("stages/tabtrial", "pyproject.toml"))
    assert old.run("git", "log") == history
    assert "already at" in old.run("tabtrial", "upgrade")

    old.commit()  # Even before it runs again, a clone gets the champion.
    command("git", "clone", old.folder, (clone := Project(tmp_path / "clone")).folder)
    clone.run("dvc", "pull", "ship", "data/sources/houses.csv.dvc")
    assert clone.run(*predict) == predicted

    assert "train@networks" in old.repro()
    assert "too few rows are fair to both" in old.output  # That release kept no trail of its rows.
    old.run("tabtrial", "promote")
    runs = [run.info.run_id for run in logged(old.store)]
    assert runs == [first_run.info.run_id, champion_run(old.store)]
    assert old.run("python", "-c", LOAD, 1).split()[-1] == served
    assert old.repro() == []


@pytest.mark.slow
def test_a_project_of_the_second_release_keeps_its_models_and_is_compared_with_them(tmp_path):
    env = {"PYTHONPATH": str(unpack_release(SECOND_RELEASE, tmp_path / "release") / "src")}
    houses().to_csv(table := tmp_path / "houses.csv", index=False)
    old = Project(tmp_path / "houses")
    command(*RELEASED_CLI, "init", old.folder, "--data", table, "--target", "price", env=env)
    with old.params() as params:
        params["features"] = {"few": {"columns": ["area", "rooms", "town"]}}
        params["studies"] = {"simple": SIMPLE}
    old.repro(env=env)
    (old.folder / ".python-version").write_text("3.11.9\n")
    old.commit()
    predicted = old.run(*RELEASED_CLI, "predict", table, env=env).splitlines()[:301]

    assert ".python-version said 3.11.9. It now says 3.14" in old.run("tabtrial", "upgrade")
    assert (old.folder / ".python-version").read_text() == "3.14\n"
    for model in ("models/champion", "models:/houses/1"):
        assert old.run("tabtrial", "predict", table, "--model", model).splitlines() == predicted
    with old.params() as params:
        params["features"]["few"]["columns"] = ["area"]
    old.repro()
    assert "clearly worse than version 1's on 240 validation rows" in old.output
    assert old.repro() == []


def test_edits_are_merged_or_else_named_and_set_aside_only_when_asked(old):
    with (old.folder / "stages/tabtrial/features/normalizers.py").open("a") as file:
        file.write("# my normalizer\n")
    (old.folder / "stages/tabtrial/mine.py").write_text("MINE = 1\n")
    replace(old.folder / "Makefile", "PORT ?= 5000", "PORT ?= 5050")
    replace(old.folder / "Makefile", "--workers 1", "--workers 2")
    old.commit()
    replace(old.folder / "dvc.yaml", "x: step\n", "x: step\n    y_label: ours\n")
    replace(old.folder / ".gitignore", ".venv/\n", ".venv/\n/notes/\n")
    (old.folder / "stages/export.py").write_text("print('mine')\n")
    before = contents(old)

    clashes = ["Makefile", "stages/tabtrial/features/normalizers.py", "stages/tabtrial/mine.py"]
    [refusal] = old.run("tabtrial", "upgrade", fails=True).splitlines()
    assert f"edits to {', '.join(clashes)} cannot" in refusal
    assert contents(old) == before

    printed = old.run("tabtrial", "upgrade", "--set-aside")
    assert all(name in printed for name in (*clashes, "dvc.yaml: your edits are merged"))
    assert files_in(old.folder / "before-upgrade", ".") == {name: before[name] for name in clashes}
    after = contents(old)
    assert after["dvc.yaml"] == (ROOT / "dvc.yaml").read_bytes().replace(
        b"x: step\n", b"x: step\n    y_label: ours\n"
    )
    assert b"/notes/\n" in after[".gitignore"]
    assert after["stages/export.py"] == before["stages/export.py"]
    assert "already at" in old.run("tabtrial", "upgrade")


def test_an_edit_is_seen_without_the_history_and_other_line_ends_are_no_edit(old):
    for path in (old.folder / "stages").rglob("*.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    replace(old.folder / "dvc.yaml", "x: step\n", "x: step\n    y_label: ours\n")
    shutil.rmtree(old.folder / ".git")
    old.run("git", "init")
    with pytest.raises(Problem, match=r"Your edits to dvc\.yaml cannot"):
        upgrade.upgrade_project(set_aside=False)
    upgrade.upgrade_project(set_aside=True)
    assert "before-upgrade" not in old.run("dvc", "status")  # It holds a dvc.yaml.


def test_a_failure_changes_nothing_and_a_killed_upgrade_is_finished_by_the_next(old):
    before = contents(old)
    (old.folder / ".git/index.lock").touch()
    with pytest.raises(Problem, match=r"index\.lock"):
        upgrade.upgrade_project(set_aside=False)
    assert contents(old) == before
    (old.folder / ".git/index.lock").unlink()

    whole = old.copy(old.folder.with_name("whole"))
    whole.run("tabtrial", "upgrade")
    kill_part_way = """if True:
        import os
        from tabtrial.project.cli import upgrade
        put = upgrade._put
        upgrade._put = lambda name, text: os._exit(9) if "/model/" in name else put(name, text)
        upgrade.upgrade_project(False)
    """
    old.run("python", "-c", kill_part_way, fails=True)
    assert contents(old) not in (before, contents(whole))
    old.run("tabtrial", "upgrade")
    assert contents(old) == contents(whole)
    assert "??" not in old.run("git", "status", "--short")


def test_a_password_in_the_source_stops_it_with_the_step_to_take(old):
    with old.params() as params:
        params["data"]["source"] = "https://ada:hunter2@127.0.0.1/houses.csv"
    before = contents(old)
    printed = old.run("tabtrial", "upgrade", fails=True)
    assert ("~/.netrc" in printed, "hunter2" in printed) == (True, False)
    assert contents(old) == before


def test_a_project_of_this_release_goes_to_a_later_one_and_not_back(tmp_path):
    project = Project.make(tmp_path / "houses", simple=SIMPLE)
    [wheel] = (project.folder / "vendor").iterdir()
    shutil.unpack_archive(wheel, later := tmp_path / "later", "zip")
    replace(later / LIBRARY.name / "__init__.py", f'"{__version__}"', '"99.0"')
    replace(later / "tabtrial_pipeline/Makefile", "--workers 1", "--workers 3")
    (later / "tabtrial_pipeline/stages/split.py").rename(later / "tabtrial_pipeline/stages/cut.py")
    replace(project.folder / "Makefile", "PORT ?= 5000", "PORT ?= 5050")
    with (project.folder / "requirements.txt").open("a") as file:
        file.write("lightgbm\n")

    project.run(*CLI, "upgrade", env={"PYTHONPATH": str(later)})
    after = contents(project)
    assert all(text in after["Makefile"] for text in (b"5050", b"--workers 3"))
    assert ("stages/cut.py" in after, "stages/split.py" in after) == (True, False)
    [wheel] = (project.folder / "vendor").iterdir()
    assert wheel.name.startswith("tabtrial-99.0+")
    assert after["requirements.txt"].endswith(
        f"\n./vendor/{wheel.name}[dask,formats]\nlightgbm\n".encode()
    )
    assert json.loads(after[".tabtrial.json"])["version"] == "99.0"
    assert "is at tabtrial 99.0" in project.run("tabtrial", "upgrade", fails=True)


def test_it_leaves_other_folders_alone(tmp_path):
    assert "no tabtrial project" in command("tabtrial", "upgrade", cwd=tmp_path, fails=True)
    assert "own repository" in command("tabtrial", "upgrade", cwd=ROOT, fails=True)
