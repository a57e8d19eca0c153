"""The pipeline through real DVC."""

import json
import re

import pytest
import vl_convert
from ruamel.yaml import YAML

from helpers import ROOT, graded, houses
from projects import Project, champion_run, command, logged, wait_until

STAGES = {
    name: stage.get("do", stage) for name, stage in YAML().load(ROOT / "dvc.yaml")["stages"].items()
}


@pytest.mark.parametrize("name", [name for name in STAGES if "always_changed" not in STAGES[name]])
def test_a_stage_depends_on_its_script_and_its_digest(name):
    digest = f"{name}/${{key}}" if name in ("normalize", "train") else name
    code = [dep for dep in STAGES[name]["deps"] if dep.startswith(("stages", "digests"))]
    assert code == [f"stages/{name}.py", f"digests/{digest}.json"]


def test_no_stage_before_evaluate_depends_on_the_test_rows():
    assert [name for name, stage in STAGES.items() if "data/test" in stage["deps"]] == [
        "evaluate",
        "ship",
        "report",
    ]
    assert "data/raw" not in [
        dep for name in ("normalize", "train", "choose") for dep in STAGES[name]["deps"]
    ]


@pytest.mark.xdist_group("finished")
@pytest.mark.slow
def test_only_what_an_edit_touches_is_trained_again(finished, tmp_path):
    assert not re.search("tensorflow|WARNING|Warning", finished.output)
    project = finished.copy(tmp_path / "copy")
    assert project.repro() == []

    with project.params() as params:
        params["features"]["few"]["columns"].append("garden")
    assert [stage for stage in project.repro() if "train" in stage] == ["train@simple"]
    assert "simple.linear.validation_rmse" in project.run("dvc", "metrics", "diff")
    project.run("dvc", "plots", "diff")
    plots = (project.folder / "dvc_plots/index.html").read_text()
    assert all(text in plots for text in ("networks/plain-adam", "HEAD", "predicted"))

    with project.params() as params:
        params["studies"] = {"새 이름": params["studies"]["simple"]}
    project.repro()
    assert set(project.leaderboard.study) == {"새 이름"}
    assert list(json.loads(project.results[0])) == ["champion", "새 이름"]
    assert [folder.name for folder in (project.folder / "models/studies").iterdir()] == ["새 이름"]

    table = project.folder / "data/sources/houses.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:-20]))
    assert project.repro("fetch") == ["fetch"]
    assert json.loads((project.folder / "data/raw/origin.json").read_text())["rows"] == 280


@pytest.mark.xdist_group("finished")
def test_a_bad_setting_in_the_last_study_stops_the_run_before_any_training(finished, tmp_path):
    project = finished.copy(tmp_path / "copy")
    with project.params() as params:
        params["studies"]["networks"]["steps"] = 201
        params["features"]["few"] = {"columns": ["lon"], "normalize": "log"}
    assert not [stage for stage in project.repro(fails=True) if "train" in stage]
    assert 'params.yaml: features.few: column "lon": log needs values above -1' in project.output


@pytest.mark.xdist_group("finished")
@pytest.mark.slow
def test_an_experiment_gets_its_own_row_and_is_promoted_only_by_repro(finished, tmp_path):
    project = finished.copy(tmp_path / "copy")
    change = "studies.networks.optimizers.adam.learning_rate=0.05"
    project.run("dvc", "exp", "run", "--name", "faster", "-S", change)
    assert re.search(r"1\s+1\s+params.yaml", project.run("git", "diff", "--numstat", "params.yaml"))
    project.run("git", "checkout", ".")
    project.run(
        "dvc", "exp", "run", "--temp", "--name", "other", "-S", "features.few.columns=[area]"
    )

    show = re.search(r"dvc exp show .*", (ROOT / "README.md").read_text())[0]
    header, *rows = project.run("sh", "-c", f"{show} --csv").strip().splitlines()
    assert {"faster", "other"} <= {row.split(",")[0] for row in rows}
    assert {name for name in header.split(",")[4:] if "validation_rmse" not in name} == {
        change.partition("=")[0],
        "features.few.columns",
    }

    plain, faster, other = logged(project.store)
    assert [run.data.tags.get("dvc.experiment") for run in (plain, faster, other)] == [
        None,
        "faster",
        "other",
    ]
    assert (
        other.data.tags["mlflow.source.git.commit"]
        == project.run("git", "rev-parse", "HEAD").strip()
    )
    assert champion_run(project.store) == plain.info.run_id
    project.run("dvc", "exp", "apply", "faster")
    assert project.repro() == []
    assert len(logged(project.store)) == 3
    assert champion_run(project.store) == faster.info.run_id


@pytest.mark.slow
def test_four_queued_experiments_on_two_workers_share_an_empty_store(tmp_path):
    project = Project.make(tmp_path / "houses", simple={"features": "few", "model": "linear"})
    project.run("dvc", "exp", "run", "--queue", "-S", "split.seed=1,2,3,4")
    try:
        project.run("dvc", "queue", "start", "--jobs", 2)
        wait_until(
            lambda: len(re.findall("Success|Failed", project.run("dvc", "queue", "status"))) == 4,
            400,
        )
    finally:
        project.run("dvc", "queue", "stop", "--kill")
    assert project.run("dvc", "queue", "status").count("Success") == 4
    assert sorted(run.data.params["split.seed"] for run in logged(project.store)) == list("1234")


@pytest.mark.xdist_group("finished")
def test_push_clone_and_pull_give_a_working_champion(finished, tmp_path):
    project = finished.copy(tmp_path / "copy")
    project.run("dvc", "remote", "add", "--default", "shelf", tmp_path / "shelf")
    project.commit()
    project.run("dvc", "push")
    command("git", "clone", project.folder, tmp_path / "clone")
    clone, predict = Project(tmp_path / "clone"), ("tabtrial", "predict", "data/sources/houses.csv")
    clone.run("dvc", "pull")
    assert clone.run(*predict) == project.run(*predict)
    assert "fetch" not in clone.run("dvc", "status")
    assert (clone.repro("ship"), clone.run("git", "status", "--short")) == ([], "")


@pytest.mark.xdist_group("finished")
@pytest.mark.slow
def test_keys_that_dvc_mishandles_work_or_are_refused_in_one_line(finished, tmp_path):
    project = finished.copy(tmp_path / "copy")
    with project.params() as params:
        optimizers = params["studies"]["networks"]["optimizers"]
        optimizers["adam"] = optimizers.pop("adam")
    project.run("dvc", "repro", "check")
    assert re.findall("train@\\w+", project.run("dvc", "status")) == ["train@networks"]

    with project.params() as params:
        params["studies"]["simple"]["variants"] = {64: {}, "deep": {}}
    assert "variants.64: DVC needs the key 64 to be text" in project.run("dvc", "repro", fails=True)
    with project.params() as params:
        params["studies"] = {2024: {"features": "few", "model": "linear"}}
    assert "studies.2024: DVC needs the key" in project.run("dvc", "repro", fails=True)


@pytest.mark.xdist_group("finished")
@pytest.mark.slow
def test_an_edit_to_one_optimizer_trains_only_it_and_gives_what_a_fresh_run_would(
    finished, tmp_path
):
    project = finished.copy(tmp_path / "copy")
    with project.params() as params:
        params["studies"]["networks"]["optimizers"]["adam"]["learning_rate"] = 0.0200001
        params["studies"]["simple"]["features"] = ["few", "plain"]
    project.repro("train")
    assert "Fits: 2. Diverged: 0. Unchanged, so not trained again: 1." in project.output
    lock = (project.folder / "dvc.lock").read_text()
    project.repro("--force", "train")
    assert "Unchanged" not in project.output
    assert (project.folder / "dvc.lock").read_text() == lock

    with project.params() as params:
        params["features"]["plain"]["normalize"] = "robust"
    project.repro("train@networks")
    assert "Fits: 4." in project.output


@pytest.mark.xdist_group("finished")
@pytest.mark.parametrize(
    ("labels", "shown"),
    [
        (None, ["RMSE", "actual price", "predicted price"]),
        (["dear", "cheap"], ["log loss", "share that came true", "stated probability of dear"]),
    ],
)
def test_the_plots_say_what_their_axes_are(labels, shown, finished, tmp_path):
    project = finished.copy(tmp_path / "copy")
    if labels:
        graded(houses(), labels).to_csv(project.folder / "data/sources/houses.csv", index=False)
        project.repro("evaluate")
    plots = json.loads(project.run("dvc", "plots", "show", "--json"))["data"].values()
    drawn = "".join(vl_convert.vegalite_to_svg(plot["content"]) for [plot] in plots)
    assert [label for label in shown if f">{label}" not in drawn] == []
    assert ">score<" not in drawn
