"""A stage reruns when what it uses changes, and not otherwise."""

import ast
import json
import re
import shutil

import grimp
import pytest

from helpers import ROOT
from projects import NETWORKS, SIMPLE, Project
from tabtrial import __version__
from tabtrial.core.digests import LIBRARY, Tracer

PLUGINS = """\
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from ideas.sizes import LEVEL


class Flat(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        return self

    def predict(self, x):
        return np.full(len(x), LEVEL)
"""
MINE = {"features": "few", "model": "plugins.Flat"}


class Watched:
    """A project that runs a copy of the library, in which anything can be changed."""

    def __init__(self, folder, **studies):
        self.project, self.site = Project.make(folder / "houses", **studies), folder / "site"
        self.library = shutil.copytree(LIBRARY, self.site / "tabtrial")
        self.env = {"PYTHONPATH": str(self.site)}
        (self.project.folder / "plugins.py").write_text(PLUGINS)
        (self.project.folder / "ideas").mkdir()
        (self.project.folder / "ideas/sizes.py").write_text("from .base import LEVEL\n")
        (self.project.folder / "ideas/base.py").write_text("LEVEL = 0.5\n")
        self.digests = {}
        self.changed()

    def changed(self, env=None):
        """The digests that differ from the last time."""
        self.project.run("python", "stages/check.py", env=self.env if env is None else env)
        before, folder = self.digests, self.project.folder / "digests"
        self.digests = {
            path.relative_to(folder).with_suffix("").as_posix(): json.loads(path.read_text())
            for path in folder.rglob("*.json")
        }
        return {name for name in self.digests if self.digests[name] != before.get(name)}

    def after_editing(self, path):
        with path.open("a") as file:
            file.write("\n# edited\n")
        return self.changed()

    def after_installing(self, package):
        (about := self.site / f"{package}-99.dist-info").mkdir()
        (about / "METADATA").write_text(f"Name: {package}\nVersion: 99\n")
        return self.changed()


@pytest.mark.parametrize("script", sorted(ROOT.glob("stages/*.py")), ids=lambda path: path.stem)
def test_every_module_that_a_stage_imports_is_in_its_digest(script, monkeypatch):
    monkeypatch.chdir(ROOT)
    graph = grimp.build_graph("tabtrial", cache_dir=None, exclude_type_checking_imports=True)
    for lazy in graph.find_modules_directly_imported_by("tabtrial") - {"tabtrial.core.errors"}:
        graph.remove_import(importer="tabtrial", imported=lazy)
    imported = {"tabtrial", "tabtrial.core.errors"}
    for node in ast.walk(ast.parse(script.read_text())):
        if isinstance(node, ast.ImportFrom):
            imported |= graph.modules & {
                node.module,
                *(f"{node.module}.{a.name}" for a in node.names),
            }
    imported |= {module for start in imported for module in graph.find_upstream_modules(start)}
    found = {
        ".".join(path.relative_to(LIBRARY.parent).with_suffix("").parts).removesuffix(".__init__")
        for path in Tracer().uses(script.stem).library
    }
    assert imported - found == set()


def test_what_the_package_imports_late_counts_only_where_it_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text, loads in {
        "from tabtrial.core import paths": False,
        "from tabtrial import load": True,
        "import tabtrial\ntabtrial.load('x')": True,
    }.items():
        (tmp_path / "mine.py").write_text(text)
        assert (LIBRARY / "serving/loading.py" in Tracer().uses("mine").library) == loads


@pytest.mark.slow
def test_each_change_reaches_only_the_stages_that_use_it(tmp_path):
    watched = Watched(tmp_path, networks=NETWORKS, simple=SIMPLE, mine=MINE)
    library, folder = watched.library, watched.project.folder
    assert watched.changed(env={}) == set()  # The same code, in another place.
    (library / "__init__.py").write_text(
        (library / "__init__.py").read_text().replace(__version__, "99")
    )
    assert watched.changed() == set()

    for name in ("canvas.py", "page.css"):
        assert watched.after_editing(library / "report" / name) == {"report"}
    assert watched.after_editing(library / "project/cli/main.py") == set()
    run_models = {"choose", "evaluate", "ship"}
    families = library / "models/families"
    assert watched.after_editing(families / "linear.py") == {"train/simple", *run_models}
    assert watched.after_editing(families / "xgboost.py") == set()
    for name in ("models/metrics.py", "features/transformers/text.py"):
        assert set(watched.digests) - watched.after_editing(library / name) == {"fetch", "split"}
    assert "fetch" not in watched.after_editing(library / "training/search.py")
    assert watched.after_editing(folder / "stages/stage.py") == set(watched.digests)

    for name in ("plugins.py", "ideas/base.py"):
        assert watched.after_editing(folder / name) == {"train/mine", *run_models}
    assert watched.after_installing("tensorflow") == {"train/networks", *run_models}
    assert watched.after_installing("matplotlib") == {"report"}
    assert watched.after_installing("xgboost") == watched.after_installing("mlflow") == set()
    assert watched.after_installing("numpy") == set(watched.digests)


@pytest.mark.slow
def test_an_edited_plugin_retrains_its_study_and_each_logged_model_keeps_its_own(tmp_path):
    project = Watched(tmp_path, mine=MINE, simple=SIMPLE).project
    with project.params() as params:
        params["champion"] = {"variant": "mine/few-plugins.Flat"}
    project.repro()
    project.commit()
    first = project.run("tabtrial", "predict", "data/sources/houses.csv", "--trust", "plugins.Flat")

    (project.folder / "plugins.py").write_text(PLUGINS.replace("(x), LEVEL", "(x), -LEVEL"))
    assert [stage for stage in project.repro() if "train" in stage] == ["train@mine"]
    (project.folder / "plugins.py").write_text("raise SystemExit('Not the logged one.')")
    shutil.rmtree(project.folder / "ideas")
    script = """if True:
        import mlflow
        models = [mlflow.pyfunc.load_model(f"models:/houses/{version}") for version in (1, 2)]
        print(open(mlflow.pyfunc.get_model_dependencies("models:/houses/1")).read())
        row = {"area": 90, "rooms": 3, "town": "Ash"}
        for model in models:
            print("predicts", model.predict([row]).prediction[0])
    """
    printed = project.run("python", "-c", script)
    before, after = map(float, re.findall("predicts (.*)", printed))
    assert before == pytest.approx(float(first.split()[-1]))
    assert after < before
    assert {"scikit-learn", "skops"} <= set(re.findall("(.*)==", printed))
    assert "tensorflow" not in printed


def test_a_python_without_the_pinned_library_says_what_to_install(tmp_path):
    watched = Watched(tmp_path, simple=SIMPLE)
    [line] = watched.project.run("python", "-S", "-E", "stages/split.py", fails=True).splitlines()
    assert "pip install -r requirements.txt" in line
    shutil.rmtree(watched.library / "split")
    printed = watched.project.run("python", "stages/split.py", env=watched.env, fails=True)
    assert "tabtrial upgrade" in printed
