"""Clear away the outputs of a study that was removed or renamed, which DVC forgets."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from tabtrial.core import paths, store

# By the folder of a stage's outputs: the records that it saves for each study.
_RECORDS = {
    paths.FEATURES: ("normalized.json", "[0-9]*/fittedset.json"),
    paths.STUDIES: ("trainedstudy.json",),
}


def remove_retired_studies(studies: Collection[str]) -> None:
    """Only unaltered records go, from folders that `dvc.lock` lists as outputs. The rest stays."""
    others = [f for parent in _RECORDS for f in parent.glob("*/") if f.name not in studies]
    outputs = _locked_outputs() if others else set()
    for folder in others:
        if folder.as_posix() in outputs and not folder.is_symlink():
            _remove_records(folder)
        if folder.exists():
            print(f"{folder} is no study's, so it is left alone. Git and DVC keep no copy of it.")


def _locked_outputs() -> set[str]:
    with suppress(OSError, YAMLError, KeyError, TypeError):  # Then nothing shows what we wrote.
        stages = YAML(typ="safe").load(paths.DVC_LOCK)["stages"]
        ours = (stages[name] for name in stages if name.startswith(("normalize@", "train@")))
        return {output["path"] for stage in ours for output in stage["outs"]}
    return set()


def _remove_records(folder: Path) -> None:
    records = [path for pattern in _RECORDS[folder.parent] for path in folder.glob(pattern)]
    for record in filter(store.is_intact, reversed(records)):  # The inner ones first.
        record.unlink()
        record.with_name(store.ARRAYS).unlink()
        with suppress(OSError):  # It holds something else too.
            record.parent.rmdir()
