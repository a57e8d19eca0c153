"""A project's folder, as the steps' workspace."""

from collections.abc import Callable
from pathlib import Path

from tabtrial.config.params import load_params
from tabtrial.core import paths, store
from tabtrial.core.cache import Cache, DiskCache
from tabtrial.project.dvc.process import is_forced
from tabtrial.project.dvc.stage_digests import code_digest
from tabtrial.project.pipeline import Saveable, Workspace


class ProjectFiles(Workspace):
    def __init__(self) -> None:
        super().__init__(load_params(), paths.PARAMS.read_text("utf-8"))

    def save(self, path: Path, value: Saveable) -> None:
        value.save(path)

    def load[T](self, path: Path, read: Callable[[Path], T]) -> T:
        return read(path)

    def cache(self, step: str, study: str, *inputs: Path) -> Cache:
        scope = store.digest_of_files(*inputs) + code_digest(step, study)
        return DiskCache(paths.cache(step, study), scope, afresh=is_forced())
