"""One list of steps drives DVC and `fit`."""

from ruamel.yaml import YAML

from helpers import ROOT, houses, read, settings, to_yaml
from tabtrial.core import paths
from tabtrial.data.table import RawTable
from tabtrial.project import fitting
from tabtrial.project.pipeline import STEPS, Workspace

STAGES = {
    name: stage.get("do", stage) | {"per_study": "foreach" in stage}
    for name, stage in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].items()
}


def test_dvc_has_the_same_steps_in_the_same_order():
    assert list(STAGES) == ["check", *STEPS, "track"]
    for name, step in STEPS.items():
        own = ["studies.${key}"] * step.per_study
        assert STAGES[name]["per_study"] == step.per_study
        assert STAGES[name].get("params", []) == [*(step.sections or ()), *own]


def test_a_step_reads_and_writes_only_what_its_stage_declares():
    touched = []

    class Watched(Workspace):
        def save(self, path, value):
            touched.append(("outs", path))
            super().save(path, value)

        def load(self, path, read):
            touched.append(("deps", path))
            return super().load(path, read)

    given = settings({"model": "linear"}, champion={"refit": True})
    params, frame, origin = read(houses(), given)
    work = Watched(params, to_yaml(given))
    work.save(paths.RAW, RawTable(frame, origin))
    for name, step in list(STEPS.items())[1:]:
        touched.clear()
        fitting.work_of(name)(work, *["main"] * step.per_study)
        assert touched
        for side, path in touched:
            declared = [
                one.replace("${key}", "main") for one in STAGES[name][side] if isinstance(one, str)
            ]
            assert any(map(path.is_relative_to, declared)), (name, side, path)
