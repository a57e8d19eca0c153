"""`tabtrial init`: make a project from a table, or from an example."""

import io
import re
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ruamel.yaml import YAML

from tabtrial.auto.decide import data_settings, decide
from tabtrial.auto.init_summary import init_summary
from tabtrial.auto.starter import starter_params
from tabtrial.config.data import Data, Reading
from tabtrial.config.file import read_params
from tabtrial.config.params import parse_params
from tabtrial.config.settings import parse
from tabtrial.core import paths
from tabtrial.core.digests import Tracer
from tabtrial.core.errors import Problem, redact, suggest
from tabtrial.core.imports import is_plugin
from tabtrial.data.fetch import obtain_files, read_table
from tabtrial.data.sources import is_url
from tabtrial.project.cli.project import create_project, require_room
from tabtrial.project.cli.release_files import PIPELINE, files_in

_SOURCES = ("source", "test_source")


def init_table(folder: Path, options: dict[str, Any]) -> None:
    require_room(folder)
    name = re.sub(r"[^\w-]+", "-", folder.resolve().name).strip("-")[:100] or "tabtrial"
    with TemporaryDirectory() as scratch:
        files = obtain_files(data_settings(options), Path(scratch))
        decisions, copies = decide(options, lambda data: read_table(data, files)), _copies(options)
        params = starter_params(name, decisions, copies)
        parse_params(YAML(typ="safe").load(params))
        metric = decisions.data["metric"]
        code = Tracer().uses(metric).own if is_plugin(metric) else ()
        sources = dict(zip(copies.values(), files, strict=True))
        create_project(folder, name, params, sources, files_in(Path(), *code))
    print(f"{init_summary(decisions)}\n\nAll of this is in {folder / paths.PARAMS}, to change.")
    _say_what_is_next(folder)


def init_example(folder: Path, example: str, options: dict[str, Any]) -> None:
    examples = {"california": PIPELINE / paths.PARAMS}
    examples |= {path.stem: path for path in sorted(PIPELINE.glob("examples/*.yaml"))}
    if example not in examples:
        raise Problem(f'--example: there is no "{example}". {suggest(example, examples)}')
    if set(options) - {*_SOURCES, *Reading.model_fields} or (options and "source" not in options):
        raise Problem("An example takes only --data, and with it --test-data and reading options.")
    require_room(folder)
    yaml, text, copies = YAML(), io.StringIO(), _copies(options)
    params = yaml.load(examples[example])
    params["data"].update(options | copies)
    yaml.dump(params, text)

    with TemporaryDirectory() as scratch:
        data = parse(Data, read_params(examples[example])["data"] | options)
        if copies:
            files = obtain_files(data, Path(scratch))
            read_table(data, files)  # A wrong file should fail now, not at the first `dvc repro`.
            sources = dict(zip(copies.values(), files, strict=True))
        else:
            bundled = [] if is_url(data.source) else [data.source, f"{paths.SOURCES}/README.md"]
            sources = {path: PIPELINE / path for path in bundled}
        create_project(folder, params["name"], text.getvalue(), sources)
    print(f"Made the {example} example in {folder}.")
    _say_what_is_next(folder)


def _copies(options: dict[str, Any]) -> dict[str, str]:
    """Where the project keeps each of the user's files, by its setting.

    A download is kept too, so that the project works offline and holds no credentials.
    """
    copies: dict[str, str] = {}
    for key in _SOURCES:
        if key in options:
            name = re.sub(r"[^\w.-]+", "_", Path(redact(options[key])).name).lstrip(".-")
            name = "test_" * (key == "test_source" and "test" not in name) + (name or "table")
            path = (paths.SOURCES / name).as_posix()
            copies[key] = f"{path}.2" if path in copies.values() else path
    return copies


def _say_what_is_next(folder: Path) -> None:
    print(f"Next:\n  cd {shlex.quote(str(folder))} && dvc repro")
