"""`tabtrial init`: look at a table, decide how to treat it, and say so."""

import io
import re
import textwrap
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ruamel.yaml import YAML

from tabtrial import paths
from tabtrial.cli.project import PIPELINE, create_project, require_room
from tabtrial.cli.starter import Decisions, starter_params
from tabtrial.data import screening
from tabtrial.data.files import read_whole
from tabtrial.data.names import find, require
from tabtrial.data.sources import is_url, obtain
from tabtrial.data.split import split_table
from tabtrial.data.table import Table, type_table
from tabtrial.errors import Problem, redact, suggest
from tabtrial.params.base import parse
from tabtrial.params.data import Data, Reading, Split
from tabtrial.params.project import parse_params, read_params
from tabtrial.scoring.metrics import make_task

_FOLDED_ROWS = 30_000  # Up to here, five folds; above, one holdout is precise enough.
_VALIDATION_ROWS = 50_000
_CLASS_NAMES = {"class", "label", "category", "type", "digit", "species", "cluster", "code"}
_OPTIONS = {"data.kinds": "kind", "split.column": "split-column"}


def init_example(folder: Path, example: str, options: dict[str, Any]) -> None:
    examples = {"california": PIPELINE / paths.PARAMS}
    examples |= {path.stem: path for path in sorted(PIPELINE.glob("examples/*.yaml"))}
    if example not in examples:
        raise Problem(f'--example: there is no "{example}". {suggest(example, examples)}')
    if set(options) - {"source", "test_source", *Reading.model_fields}:
        raise Problem("An example takes only --data, --test-data and reading options.")
    require_room(folder)
    yaml, text = YAML(), io.StringIO()
    yaml.width = 10_000
    params = yaml.load(examples[example])
    sources = {}
    if "source" not in options and not is_url(bundled := params["data"]["source"]):
        sources = {
            path.name: PIPELINE / path for path in (Path(bundled), paths.SOURCES / "README.md")
        }
    with TemporaryDirectory() as scratch:
        params["data"].update(options | _adopt_sources(options, sources, Path(scratch)))
        if "source" in options:  # A wrong file should fail now, not at the first `dvc repro`.
            _read(parse(Data, dict(read_params(examples[example])["data"]) | options), sources)
        yaml.dump(params, text)
        create_project(folder, params["name"], text.getvalue(), sources)
    print(f"Made the {example} example in {folder}. Next:\n  cd {folder} && dvc repro")


def init_table(folder: Path, options: dict[str, Any]) -> None:
    require_room(folder)
    name = re.sub(r"[^\w-]+", "-", folder.resolve().name).strip("-")[:100] or "tabtrial"
    sources: dict[str, Path] = {}
    with TemporaryDirectory() as scratch:
        located = _adopt_sources(options, sources, Path(scratch))
        try:
            decisions = _decide(options, sources)
        except Problem as problem:
            raise _in_terms_of_options(problem) from None
        decisions = replace(decisions, data=located | decisions.data)
        params = starter_params(name, decisions)
        parse_params(YAML(typ="safe").load(params))
        create_project(folder, name, params, sources)
    print(_account(decisions))
    print(
        f"\nAll of this is in {folder / paths.PARAMS}, to change. Next:\n  cd {folder} && dvc repro"
    )


def _adopt_sources(
    options: dict[str, Any], sources: dict[str, Path], scratch: Path
) -> dict[str, str]:
    """Add the user's files to `sources`, and give the settings that point at the project's copies.

    A download is copied too, so that the project works offline and holds no credentials.
    """
    settings: dict[str, str] = {}
    for key in ("source", "test_source"):
        if key in options:
            (scratch / key).mkdir()
            file = re.sub(r"[^\w.-]+", "_", Path(redact(options[key])).name).lstrip(".-") or "table"
            file = f"test_{file}" if file in sources else file
            sources[file] = obtain(options[key], None, scratch / key)
            settings[key] = (paths.SOURCES / file).as_posix()
    return settings


def _read(data: Data, sources: dict[str, Path]) -> Table:
    path = next(iter(sources.values()))
    return type_table(
        read_whole(path, data, [data.target, *data.kinds, *data.drop], redact(data.source)), data
    )


def _decide(options: dict[str, Any], sources: dict[str, Path]) -> Decisions:
    given = {key: value for key, value in options.items() if key in Data.model_fields}
    given["kinds"] = dict(pair.rpartition("=")[::2] for pair in options.get("kinds", ()))
    data = parse(Data, given, "data")
    table = _read(data, sources)
    if data.task is None and _names_classes(table):
        data = data.model_copy(update={"task": "classification"})
        table = _read(data, sources)
    frame, schema = table.frame, table.schema
    split = _split_settings(options, frame.columns, len(frame))
    helpers = [split[key] for key in ("column", "group") if key in split]
    kept: set[str | None] = {
        require(name, frame.columns, "data.keep") for name in options.get("keep", ())
    }
    kept |= {
        schema.target,
        *helpers,
        split.get("time"),
        *(find(n, frame.columns) for n in data.kinds),
    }

    dropped = {name: "as you asked" for name in schema.file_columns if name not in frame}
    dropped |= screening.identifiers(
        frame, {n: k for n, k in schema.kinds.items() if n not in kept}
    )
    parts = split_table(
        frame.drop(columns=list(dropped), errors="ignore"), schema, parse(Split, split)
    )
    make_task(data, schema.task, parts.folds.classes)
    training = (
        parts.rows if len(parts.folds.folds) > 1 else parts.rows.iloc[parts.folds.folds[0].train]
    )
    found = screening.useless_or_leaking(training, schema.target)
    dropped |= {name: reason for name, reason in found.items() if name not in kept}
    kinds = {
        name: "category"
        if kind == "number" and screening.is_named_as_id(name) and name not in kept
        else kind
        for name, kind in schema.kinds.items()
        if name not in dropped and name != schema.target
    }
    features = {name: kind for name, kind in kinds.items() if name not in helpers}
    if not features:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in dropped.items())
        raise Problem(f"No column is left to learn from ({reasons}). Keep one with --keep.")

    coordinates = data.coordinates and [
        require(n, features, "data.coordinates") for n in data.coordinates
    ]
    settings = {key: value for key, value in given.items() if key in Reading.model_fields}
    settings |= {"target": schema.target, "task": schema.task}
    settings |= {"metric": make_task(data, schema.task, parts.folds.classes).metric}
    if coordinates := coordinates or screening.coordinates(training, features):
        settings["coordinates"] = coordinates
    return Decisions(settings, kinds, dropped, split, table, parts, training)


def _split_settings(options: dict[str, Any], columns: Any, rows: int) -> dict[str, Any]:
    split: dict[str, Any] = {} if {"column", "test_source"} & set(options) else {"test": 0.2}
    if rows <= _FOLDED_ROWS and "time" not in options:
        split["folds"] = 5
    else:
        split["validation"] = 0.2 if rows < 5 * _VALIDATION_ROWS else _VALIDATION_ROWS
    split["seed"] = 0
    ways = (key for key in ("column", "time", "group") if key in options)
    return split | {key: require(options[key], columns, f"split.{key}") for key in ways}


def _names_classes(table: Table) -> bool:
    """Whole numbers are amounts, unless there are few and the column's name says otherwise."""
    target = table.frame[table.schema.target]
    if table.schema.task != "regression" or not (target % 1 == 0).all():
        return False
    return target.nunique() <= 100 and bool(_CLASS_NAMES & set(screening.words(str(target.name))))


def _in_terms_of_options(problem: Problem) -> Problem:
    """There is no params.yaml yet, so name the option that stands for the setting."""

    def option(match: re.Match[str]) -> str:
        return f"--{_OPTIONS.get(match[1], match[1].partition('.')[2])}"

    keys = r"data\.(?:target|drop|keep|kinds|metric|coordinates)|split\.(?:column|time|group)"
    return Problem(
        re.sub(rf"^params\.yaml: ({keys})", option, str(problem)).removeprefix("params.yaml: ")
    )


def _account(decisions: Decisions) -> str:
    table, parts, data = decisions.table, decisions.parts, decisions.data
    classes, folds = parts.folds.classes, len(parts.folds.folds)
    task = (
        f"{len(classes)} classes: {', '.join(classes[:8])}{', ...' * (len(classes) > 8)}"
        if classes
        else "regression"
    )
    lines = {
        "target": f"{data['target']} ({task}), ranked by {data['metric']}",
        "rows": f"{len(table.frame):,}, "
        + (
            f"in {folds} folds"
            if folds > 1
            else f"of which {len(parts.folds.validation):,} validate"
        )
        + (f", with {len(parts.test):,} kept for the test" if len(parts.test) else ""),
    }
    for kind in dict.fromkeys(decisions.kinds.values()):
        lines[kind] = ", ".join(name for name, own in decisions.kinds.items() if own == kind)
    if "coordinates" in data:
        lines["position"] = ", ".join(data["coordinates"])
    notes = [f"{name}: {reason}" for name, reason in decisions.dropped.items()]
    rows = [
        *lines.items(),
        *(("left out", note) for note in notes),
        *(("note", n) for n in _notes(decisions)),
    ]
    return "\n".join(
        textwrap.fill(
            text,
            100,
            initial_indent=f"{label:10}",
            subsequent_indent=" " * 10,
            break_on_hyphens=False,
        )
        for label, text in rows
    )


def _notes(decisions: Decisions) -> list[str]:
    table, kinds = decisions.table, decisions.kinds
    notes = [
        f"{name} is a category: it {why}." for name, why in table.notes.items() if name in kinds
    ]
    if table.rows_without_target:
        notes.append(f"{table.rows_without_target:,} rows without a target are dropped.")
    if copies := decisions.parts.copies_kept_together:
        notes.append(
            f"{copies:,} rows are copies of others, and stay on the same side of each split."
        )
    values = table.frame[table.schema.target].nunique()
    if table.schema.task == "regression" and values <= 20:
        notes.append(
            f"The target has only {values} values. If they are classes, use --task classification."
        )
    if not {"time", "column", "group"} & set(decisions.split):
        if dates := [name for name, kind in kinds.items() if kind == "date"]:
            notes.append(
                f"Rows are split at random. To predict later dates, set split.time to {dates[0]}."
            )
        if ids := [name for name in kinds if screening.is_named_as_id(name)]:
            notes.append(f"{ids[0]} repeats. To predict for new ones, set split.group to it.")
    return notes
