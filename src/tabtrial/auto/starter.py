"""The params.yaml that `init` writes: its decisions, and studies that suit the table's size."""

import io
from pathlib import Path
from typing import Any

import jinja2
from ruamel.yaml import YAML

from tabtrial.auto.decide import Decisions
from tabtrial.auto.sizes import sizes


def starter_params(name: str, decisions: Decisions, sources: dict[str, str]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["yaml"] = _as_yaml
    template = environment.get_template("starter.yaml.jinja")
    return template.render(
        vars(decisions),
        name=name,
        split=decisions.plan.split,
        data=sources | decisions.data,
        **sizes(decisions),
    )


def _as_yaml(value: Any, indent: int = 0) -> str:
    """In the style in which `dvc exp run -S` rewrites the file, so that its diffs stay small."""
    yaml, text = YAML(), io.StringIO()
    yaml.width = 10_000
    yaml.dump(value, text)
    return "\n".join(" " * indent + line for line in text.getvalue().splitlines())
