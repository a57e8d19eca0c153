"""The command line. Each command imports its own work, so that neither pays for the other."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabtrial import __version__, load
from tabtrial.config.data import Reading
from tabtrial.config.settings import BadSetting, parse
from tabtrial.core import paths
from tabtrial.core.errors import Problem, program
from tabtrial.core.machine import confine_threads
from tabtrial.core.tensorflow_setup import set_up_tensorflow

if TYPE_CHECKING:
    from tabtrial.serving.model import Model

_PATH = click.Path(path_type=Path)
_CHAMPION = paths.CHAMPION.as_posix()
_MODEL_HELP = "A model's folder, or an MLflow address such as models:/NAME@champion."
_TRUST = click.option("--trust", metavar="NAME", multiple=True, help="Let the model run this code.")
_READING = [
    click.option("--encoding", metavar="NAME", help="The text's encoding, if not UTF-8."),
    click.option("--separator", metavar="CHARACTER", help='Between cells; also "tab" or "space".'),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024."),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    click.option("--sheet", metavar="NAME", help="Which sheet of a workbook."),
    click.option("--member", metavar="NAME", help="Which file of a zip archive."),
    click.option("--missing", metavar="TEXT", multiple=True, help="A marker of a missing value."),
    click.option("--not-missing", metavar="TEXT", multiple=True, help="A label, such as NA."),
]


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_READING):
        command = option(command)
    return command


def _given(options: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value not in (None, ())}
    return {
        name: list(value) if isinstance(value, tuple) else value for name, value in given.items()
    }


def _reading(options: dict[str, Any]) -> Reading:
    given = {name: value for name, value in _given(options).items() if name in Reading.model_fields}
    return parse(Reading, given, "data")


@contextmanager
def _command() -> Iterator[None]:
    """A command's whole work. A bad setting that came from an option is named as that option."""
    options = {option.name: option.opts[0] for option in click.get_current_context().command.params}
    with program():
        try:
            yield
        except BadSetting as bad:
            section, name, *_ = [*bad.key.split("."), ""]
            if section in ("data", "split", "champion") and name in options:
                raise Problem(f"{options[name]}: {bad.message}") from None
            raise


@click.group(context_settings={"max_content_width": 100})
@click.version_option(__version__)
def main() -> None:
    """Which optimizer, normalization and feature set train the best model on your table?"""
    confine_threads()
    set_up_tensorflow()


@main.command()
@click.argument("folder", metavar="DIR", type=_PATH)
@click.option("--data", "source", metavar="FILE", help="The table: a path or a URL.")
@click.option("--target", metavar="COLUMN", help="The column to predict.")
@click.option("--example", metavar="NAME", help="Start from a bundled study, such as california.")
@click.option("--drop", metavar="COLUMN", multiple=True, help="Leave this column out.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Keep it, whatever it looks like.")
@click.option("--kind", "kinds", metavar="COLUMN=KIND", multiple=True, help="Such as zip=category.")
@click.option("--case-sensitive", metavar="COLUMN", multiple=True, help="Aa and aa are two labels.")
@click.option("--ignore-case", metavar="COLUMN", multiple=True, help="Aa and aa are one label.")
@click.option("--task", type=click.Choice(["regression", "classification"]))
@click.option("--metric", metavar="NAME", help="What models are trained for, and ranked by.")
@click.option("--quantile", metavar="Q", type=float, help="Predict this quantile, such as 0.9.")
@click.option("--exposure", metavar="COLUMN", help="The target is a total over this column.")
@click.option("--monotone", metavar="COLUMN=WAY", multiple=True, help="increasing or decreasing.")
@click.option("--coordinates", metavar="LATITUDE LONGITUDE", nargs=2, help="If not found by name.")
@click.option("--split-column", "column", metavar="COLUMN", help="Holds train, validation or test.")
@click.option("--time", metavar="COLUMN", multiple=True, help="Test on the latest rows.")
@click.option("--group", metavar="COLUMN", help="Keep the rows of a group together.")
@click.option("--independent", is_flag=True, default=None, help="Split the rows at random.")
@click.option("--copies", type=click.Choice(["together", "apart"]), help="Where equal rows fall.")
@click.option("--weight", metavar="COLUMN", help="Holds a weight for each row.")
@click.option("--cost", "costs", metavar="LABEL=COST", multiple=True, help="Of missing this class.")
@click.option("--effort", metavar="LEVEL", help="quick, normal (the default) or thorough.")
@click.option("--test-data", "test_source", metavar="FILE", help="A separate table of test rows.")
@reading_options
def init(folder: Path, example: str | None, **options: Any) -> None:
    """Make a project in DIR, from your table or from an example."""
    with _command():
        from tabtrial.project.cli.init import init_example, init_table

        _reading(options)
        if example:
            init_example(folder, example, _given(options))
        elif options["source"] and options["target"]:
            init_table(folder, _given(options))
        else:
            raise Problem("Give --data FILE and --target COLUMN, or --example california.")


@main.command()
@click.option("--set-aside", is_flag=True, help="Move edits that cannot be kept to before-upgrade.")
def upgrade(set_aside: bool) -> None:
    """Bring the project in this folder to this release."""
    with program():
        from tabtrial.project.cli.upgrade import upgrade_project

        upgrade_project(set_aside)


@main.command()
@click.argument("file", type=_PATH)
@click.option("--model", metavar="DIR", default=_CHAMPION, show_default=True, help=_MODEL_HELP)
@click.option("--output", metavar="FILE", type=_PATH, help="A .csv or .parquet file to write.")
@click.option("--id", "ids", metavar="COLUMN", multiple=True, help="Copy this column through.")
@click.option("--interval", metavar="LEVEL", type=float, help="Add bounds, such as 0.9.")
@click.option("--threshold", metavar="P", type=float, help="Predict the event from this chance.")
@click.option("--explain", is_flag=True, help="Add each column's contribution.")
@_TRUST
@reading_options
def predict(file: Path, model: str, output: Path | None, ids: list[str], **options: Any) -> None:
    """Write a prediction for each row of FILE, as CSV on standard output."""
    with _command():
        from tabtrial.core.imports import preload
        from tabtrial.project.cli.predict import predict_file
        from tabtrial.serving.answers import PredictOptions

        loaded = _load(model, options["trust"])
        preload(loaded.needs)
        question = PredictOptions(options["interval"], options["threshold"], options["explain"])
        predict_file(file, loaded, output, ids, question, _reading(options))


@main.command()
@click.argument("file", type=_PATH)
@click.option("--model", metavar="DIR", default=[_CHAMPION], multiple=True, help=_MODEL_HELP)
@_TRUST
@reading_options
def evaluate(file: Path, model: list[str], **options: Any) -> None:
    """Score a saved model on the labelled rows of FILE. Several --model are compared."""
    with _command():
        from tabtrial.data.files import read_whole
        from tabtrial.evaluation.checkup import check_up

        models = {address: _load(address, options["trust"]) for address in model}
        first = models[model[0]]
        reading = first.reading(_reading(options))
        block = read_whole(file, reading, first.table.file_columns)
        print(check_up(block, models, reading), *block.remarks, sep="\n")


@main.command()
def promote() -> None:
    """Move MLflow's alias `champion` to this project's current result."""
    with program():
        from tabtrial.project.tracking.track import track

        print(track(overrule=True))


def _load(address: str, trust: list[str]) -> Model:
    if not re.match(r"(models|runs):/", address):
        return load(address, trust)
    from tabtrial.project.tracking.registry import load_registered

    return load_registered(address, trust)
