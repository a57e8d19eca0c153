"""The params.yaml that `init` writes: its decisions, and the portfolio's studies."""

import io
from pathlib import Path
from typing import Any

import jinja2
from ruamel.yaml import YAML

from tabtrial.auto.decide import Decisions
from tabtrial.auto.portfolio import TableShape, studies_for
from tabtrial.config.data import WRITTEN
from tabtrial.config.params import Champion
from tabtrial.features.feature_set import estimated_inputs


def starter_params(name: str, decisions: Decisions, sources: dict[str, str]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["yaml"] = _as_yaml
    studies = studies_for(_shape(decisions), decisions.effort)
    variants = studies.best["variants"].values()
    if "coordinates" in decisions.data:  # `compare` keeps plain z-scores, without geography.
        for recipe in (one for one in variants if one.get("features") == "zscore"):
            recipe["features"] = "located"
    blend = {"blend": studies.blend} if studies.blend != Champion().blend else {}
    return environment.get_template("starter.yaml.jinja").render(
        vars(decisions),
        name=name,
        split=decisions.plan.split,
        data=sources | decisions.data,
        champion=blend | decisions.champion,
        studies=studies,
        used={recipe.get("features") for recipe in variants},
    )


def _as_yaml(value: Any, indent: int = 0) -> str:
    """In the style in which `dvc exp run -S` rewrites the file, so that its diffs stay small."""
    yaml, text = YAML(), io.StringIO()
    yaml.width = 10_000
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(value, text)
    return "\n".join(" " * indent + line for line in text.getvalue().splitlines())


def _shape(decisions: Decisions) -> TableShape:
    folds = decisions.plan.parts.dev.folds
    kinds = {name: kind for name, kind in decisions.kinds.items() if name in decisions.training}
    return TableShape(
        rows=max(len(fold.train) for fold in folds.folds),
        inputs=estimated_inputs(decisions.training, kinds, "coordinates" in decisions.data),
        numbers=sum(kind not in WRITTEN for kind in kinds.values()),
        classes=len(folds.classes),
        folds=len(folds.folds),
        has_log_link=decisions.data["metric"] in ("poisson", "tweedie"),
        is_monotone="monotone" in decisions.data,
    )
