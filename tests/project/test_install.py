"""Real installs, and projects that set themselves up from their pins."""

import os
import platform
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
import requests
from packaging.specifiers import SpecifierSet

from helpers import ROOT, houses
from projects import NETWORKS, SIMPLE, Project, command, free_port, started, wait_until
from tabtrial.project.cli.release_files import pyproject

PYTHON = (ROOT / ".python-version").read_text().strip()


def only(*folders):
    """An environment without this checkout's."""
    system = {Path(shutil.which(tool)).parent for tool in ("git", "make", "sh")}
    return {"PATH": os.pathsep.join(map(str, [*folders, *system])), "PYTHONPATH": ""}


def install(folder, python, *wanted, env=None):
    command("uv", "venv", "--python", python, folder)
    command(
        "uv", "pip", "install", "--python", folder, *wanted, env={"PYTHONPATH": ""} | (env or {})
    )
    return only(folder / "bin")


def cloned(project, folder):
    """With the table, which DVC would pull."""
    command("git", "clone", project.folder, folder)
    shutil.copytree(project.folder / "data/sources", folder / "data/sources", dirs_exist_ok=True)
    return Project(folder)


def new_project(folder, env):
    houses().to_csv(table := folder.with_name("houses.csv"), index=False)
    command("tabtrial", "init", folder, "--data", table, "--target", "price", env=env)
    with Project(folder).params() as params:
        params["features"] = {"plain": {"normalize": "zscore"}}
        params["studies"] = {"both": NETWORKS | {"models": ["network", "xgboost", "linear"]}}
    Project(folder).commit()
    return Project(folder)


def without_python(folder, *more):
    """An environment with the system's tools, in which every Python is of another version."""
    folder.mkdir()
    for name in ("python", "python3", f"python{PYTHON}"):
        (folder / name).symlink_to(shutil.which("false"))
    for tool in more:
        (folder / tool).symlink_to(Path(sys.executable).with_name(tool))
    return only(folder) | {"PYTHON": "", "UV_PYTHON_DOWNLOADS": "never", "UV_MANAGED_PYTHON": "1"}


def test_everything_names_one_python_and_one_xgboost(tmp_path):
    allowed = SpecifierSet(pyproject()["project"]["requires-python"])
    assert list(allowed.filter(f"3.{minor}" for minor in range(30))) == [PYTHON]
    for name in ("Makefile", ".ci/run"):
        assert set(re.findall(r"3\.\d+", (ROOT / name).read_text())) == {PYTHON}
    project = Project.make(tmp_path / "houses", simple=SIMPLE)
    assert (project.folder / ".python-version").read_text() == f"{PYTHON}\n"
    lock = (ROOT / "requirements.lock").read_text()
    assert not re.search("://|--", lock)
    assert len(set(re.findall(r"xgboost\S*==(\S+)", lock))) == 1


def test_make_says_in_a_line_which_python_it_needs(tmp_path):
    project = Project.make(tmp_path / "houses", simple=SIMPLE)
    env = without_python(tmp_path / "bin", "uv") | {"UV_PYTHON_INSTALL_DIR": str(tmp_path / "none")}
    for printed in (
        project.run("make", "repro", "PYTHON=false", fails=True),
        project.run("make", "repro", env=env, fails=True),
    ):
        said, _makes_own = printed.splitlines()
        assert said.startswith(f"This needs Python {PYTHON}.")
    assert not (project.folder / ".venv").exists()


def test_make_uses_the_active_environment_to_show_results(tmp_path):
    project = Project.make(tmp_path / "my houses", simple=SIMPLE)
    assert "workspace" in project.run("make", "experiments")
    assert "-m venv" in project.run("make", "--dry-run", "ui", env=only())
    with started("make", "ui", f"PORT={(port := free_port())}", cwd=project.folder):
        wait_until(lambda: requests.get(f"http://127.0.0.1:{port}/health", timeout=30).ok)
    assert not (project.folder / ".venv").exists()


@pytest.mark.slow
def test_the_wheel_trains_and_a_clone_sets_itself_up_with_a_python_from_uv(tmp_path):
    command("uv", "build", "--wheel", "--out-dir", tmp_path / "dist", ROOT)
    [wheel] = tmp_path.glob("dist/*.whl")
    built = zipfile.ZipFile(wheel).namelist()
    env = install(tmp_path / "venv", sys.executable, wheel)  # With no lock, the bounds must do.
    wheel.unlink()

    command("tabtrial", "init", tmp_path / "demo", "--example", "pima", env=env)
    made = new_project(tmp_path / "houses", env)
    [packed] = (zipfile.ZipFile(path).namelist() for path in made.folder.glob("vendor/*"))
    assert {n for n in packed if "dist-info" not in n} == {n for n in built if "dist-info" not in n}
    made.run("dvc", "exp", "run", "--temp", "--name", "first", env=env)
    made.run("dvc", "exp", "apply", "first", env=env)
    assert len(made.run("tabtrial", "predict", "../houses.csv", env=env).splitlines()) == 301

    shutil.rmtree(tmp_path / "venv")
    clone = cloned(made, tmp_path / "a clone")
    (managed := tmp_path / "pythons").mkdir()
    key = f"cpython-{platform.python_version()}-linux-{platform.machine()}-gnu"
    (managed / key / "bin").mkdir(parents=True)
    (managed / key / f"bin/python{PYTHON}").symlink_to(Path(sys.executable).resolve())
    env = without_python(tmp_path / "bin", "uv") | {"UV_PYTHON_INSTALL_DIR": str(managed)}
    assert "Champion:" in clone.run("make", "repro", env=env)
    assert "already at" in clone.run("tabtrial", "upgrade", env=only(clone.folder / ".venv/bin"))


@pytest.mark.slow
def test_an_install_from_a_git_server_is_pinned_by_its_commit(tmp_path):
    command("git", "clone", "--bare", ROOT, served := tmp_path / "tabtrial.git")
    commit = command("git", "rev-parse", "HEAD", cwd=served).strip()
    address = f"https://127.0.0.1:{free_port()}/tabtrial.git"
    server = {  # Git reads that address from the folder.
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{served.as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": address,
    }
    wanted = ("--constraint", ROOT / "requirements.lock", f"git+{address}")
    made = new_project(
        tmp_path / "houses", install(tmp_path / "venv", sys.executable, *wanted, env=server)
    )
    assert not (made.folder / "vendor").exists()

    clone, make = cloned(made, tmp_path / "clone"), ("make", "repro", f"PYTHON={sys.executable}")
    printed = clone.run(*make, env=only() | {"UV_CACHE_DIR": str(tmp_path / "empty")}, fails=True)
    assert (
        f"Install this, and run dvc repro: tabtrial[dask,formats] @ git+{address}@{commit}\n"
        in printed
    )
    assert "Champion:" in clone.run(*make, env=only() | server)


@pytest.mark.slow
def test_a_logged_model_predicts_with_its_own_requirements_alone(tmp_path):
    project = Project.make(tmp_path / "houses", mine={"features": "plain", "model": "xgboost"})
    for name in ("uv.lock", "pyproject.toml"):
        (project.folder / name).write_text("# private\n")
    project.repro()
    assert not [*(project.folder / "mlruns").rglob("uv.lock")]
    [tested] = project.folder.glob("mlruns/models/*/artifacts/artifacts/model/tested.json")
    model = tested.parents[2]
    assert "threadpoolctl==" in (model / "requirements.txt").read_text()

    env = install(tmp_path / "venv", sys.executable, "--requirement", model / "requirements.txt")
    script = f"""if True:
        import mlflow, pandas
        rows = pandas.read_csv("houses.csv", keep_default_na=False)
        print(mlflow.pyfunc.load_model({str(model)!r}).predict(rows).prediction.iloc[-1])
    """
    expected = project.run("tabtrial", "predict", "../houses.csv").split()[-1]
    found = command("python", "-c", script, cwd=tmp_path, env=env).split()[0]
    assert float(found) == pytest.approx(float(expected))
