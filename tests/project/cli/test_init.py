import io
import json
import os
import zipfile

import pandas as pd
import pytest

from helpers import ROOT, houses
from projects import Project, command
from tabtrial import Problem
from tabtrial.config.params import load_params
from tabtrial.project.cli import init, project

EXAMPLES = ["california", *sorted(path.stem for path in ROOT.glob("examples/*.yaml"))]
TABLES = {
    "auto_imports.csv": ["column_26"],
    "bank-additional.csv": ["y"],
    "bike-sharing-daily.csv": ["cnt"],
    "housing-korean-cp949.csv": ["중간_주택_가격", "--encoding", "cp949"],
    "housing.csv": ["median_house_value"],
    "letterdata.csv": ["letter"],
    "power-plant.txt": ["column_5"],
    "telco-churn.csv": ["Churn"],
    "winequality-white.csv": ["quality"],
}
AT_THE_DEFAULTS = ("auto_imports.csv", "bank-additional.csv", "bike-sharing-daily.csv")


@pytest.fixture
def table(tmp_path):
    odd = {"area": "area: m² #1", "rooms": "${rooms}", "town": "no"}
    frame = houses().assign(
        id=range(300), tax=lambda f: f.price / 10, part=["train", "train", "test"] * 100
    )
    frame.rename(columns=odd).to_csv(tmp_path / "my houses.csv", index=False)
    return tmp_path / "my houses.csv"


def test_it_says_and_writes_what_it_decided_and_commits_without_a_git_user(table, tmp_path):
    nobody = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    made = Project(tmp_path / "deep/er/My Project")
    options = ("--data", table, "--target", "PRICE", "--drop", "noise", "--split-column", "part")
    printed = command("tabtrial", "init", made.folder, *options, env=nobody)
    assert all(
        line in printed
        for line in ("id: an id", "tax: gives the target away", "position  lat, lon")
    )
    params = load_params(made.folder / "params.yaml")
    assert (params.name, params.data.target, params.data.drop) == (
        "My-Project",
        "price",
        ["noise", "id", "tax"],
    )
    assert (params.data.kinds["area: m² #1"], params.data.kinds["no"]) == ("number", "category")
    assert (params.split.column, params.split.folds) == ("part", 5)
    assert made.run("git", "status", "--short") == ""
    assert "data/sources/my_houses.csv.dvc" in made.run("git", "ls-files").split()
    assert "160 training and 40 validation rows" in made.run("dvc", "repro", "normalize@best")


@pytest.mark.slow
def test_a_quick_project_learns_from_text_through_every_stage(tmp_path):
    frame = houses()[["area", "town", "price"]]
    frame["town"] = [f"no. {i}, a house, in {town}" for i, town in enumerate(frame.town)]
    frame.to_csv(table := tmp_path / "adverts.csv", index=False)
    made, options = Project(tmp_path / "adverts"), ("--target", "price", "--effort", "quick")
    assert "text      town" in command("tabtrial", "init", made.folder, "--data", table, *options)
    made.repro()
    assert "holds this result" in made.output
    frame.assign(area=100, town=[f"no. 999, a house, in {t}" for t in ("Ash", "Cedar")] * 150)[
        :2
    ].to_csv(table, index=False)
    ash, cedar = pd.read_csv(io.StringIO(made.run("tabtrial", "predict", table))).prediction
    assert 15 < ash - cedar < 80  # It is worth 40.


@pytest.mark.parametrize("name", EXAMPLES)
def test_params_are_in_the_form_that_dvc_rewrites_them_in(name):
    path = ROOT / ("params.yaml" if name == "california" else f"examples/{name}.yaml")
    assert load_params(path).name == name
    assert not [line for line in path.read_text().splitlines() if "[" in line.partition("#")[0]]


def test_it_never_overwrites_and_a_failure_leaves_nothing(table, tmp_path, monkeypatch):
    options = {"source": str(table), "target": "price"}
    with pytest.raises(Problem, match="already holds files"):
        init.init_table(tmp_path, options)
    with pytest.raises(
        Problem, match=r'data.target: unknown column "prize"\. Did you mean "price"'
    ):
        init.init_table(tmp_path / "a/b", options | {"target": "prize"})
    monkeypatch.setattr(project, "pinned", (tmp_path / "absent").read_bytes)
    (tmp_path / "empty").mkdir()
    for folder in ("a/b", "empty"):
        with pytest.raises(FileNotFoundError):
            init.init_table(tmp_path / folder, options)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["empty", table.name]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in EXAMPLES if name != "yacht"])
def test_every_bundled_example_runs(name, tmp_path):
    command("tabtrial", "init", tmp_path, "--example", name)
    made = Project(tmp_path)
    made.repro()
    assert "diverged" not in set(made.leaderboard.verdict)
    if name == "california":
        scores = (
            made.leaderboard.query("study == 'compare'").groupby("features").validation_rmse.min()
        )
        assert (scores.min() < 66_300, scores["location"] < 100_000) == (True, True)
        assert made.leaderboard.validation_rmse[0] < 0.88 * 45_400


@pytest.mark.slow
def test_the_yacht_example_downloads_its_zip_or_takes_a_copy(public_data, web, tmp_path):
    copy = public_data / "classic/yacht_hydrodynamics.data"
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.write(copy, copy.name)
    downloaded, copied = Project(tmp_path / "a"), Project(tmp_path / "b")
    command("tabtrial", "init", downloaded.folder, "--example", "yacht")
    with downloaded.params() as params:
        params["data"]["source"] = web((200, packed.getvalue(), packed.tell()))
    command("tabtrial", "init", copied.folder, "--example", "yacht", "--data", copy)
    assert downloaded.repro() == copied.repro()
    assert downloaded.results == copied.results


@pytest.mark.slow
def test_the_course_example_takes_the_course_s_own_files(public_data, web, tmp_path):
    files = [
        (public_data / f"classic/california_housing_{part}.csv").read_bytes()
        for part in ("train", "test")
    ]
    command("tabtrial", "init", tmp_path, "--example", "california-course")
    with Project(tmp_path).params() as params:
        params["data"]["source"] = params["data"]["test_source"] = web(
            *((200, file, len(file)) for file in files)
        )
    assert "12,000 training and 5,000 validation rows; 3,000 test" in Project(tmp_path).run(
        "dvc", "repro"
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", TABLES)
def test_three_commands_on_a_real_table(public_data, name, tmp_path):
    path, (target, *reading) = public_data / "tables" / name, TABLES[name]
    effort = [] if name in AT_THE_DEFAULTS else ["--effort", "quick"]
    command("tabtrial", "init", tmp_path, "--data", path, "--target", target, *reading, *effort)
    made = Project(tmp_path)
    made.repro()
    answers = pd.read_csv(io.StringIO(made.run("tabtrial", "predict", path, *reading)))
    origin = json.loads((tmp_path / "data/raw/origin.json").read_text())
    assert len(answers.dropna()) == origin["rows"]
    test = made.leaderboard.set_index("variant").filter(like="test_").iloc[:, 0]
    assert test.iloc[0] < 0.9 * test["zscore-constant"]
