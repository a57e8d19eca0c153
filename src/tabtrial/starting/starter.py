"""The params.yaml that `init` writes: its decisions, and studies that suit the table's size."""

import io
from pathlib import Path
from typing import Any

import jinja2
from ruamel.yaml import YAML

from tabtrial.features.feature_set import most_inputs
from tabtrial.starting.decide import Decisions

_SKEWED = 2.0
_TREE_BUDGET = 4e9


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
        split=decisions.cut.split,
        data=sources | decisions.data,
        **_sizes(decisions),
    )


def _as_yaml(value: Any, indent: int = 0) -> str:
    """In the style in which `dvc exp run -S` rewrites the file, so that its diffs stay small."""
    yaml, text = YAML(), io.StringIO()
    yaml.width = 10_000
    yaml.dump(value, text)
    return "\n".join(" " * indent + line for line in text.getvalue().splitlines())


def _sizes(decisions: Decisions) -> dict[str, Any]:
    """The settings that follow from the size of the table."""
    folds, training = decisions.cut.parts.known.folds, decisions.training
    rows, fits = len(folds.folds[0].train), len(folds.folds)
    columns = training.filter(list(decisions.kinds))
    inputs = most_inputs(columns, "coordinates" in decisions.data)
    numbers = max(columns.select_dtypes(exclude="category").shape[1], 1)
    groups = len(folds.classes) if len(folds.classes) > 2 else 1  # Trees in one round of XGBoost.
    small = rows < 1000
    batch = 32 if small else 128 if rows < 10_000 else 256 if rows < 100_000 else 512

    target = training[decisions.table.schema.target]
    skewed = not folds.classes and target.skew() > _SKEWED

    # The rounds of boosting that the time allows. A large table is given more time.
    round_cost = (rows * (inputs + 20) + 50_000) * groups * fits * (1 + skewed)
    trees = min(max(int(_TREE_BUDGET * max(rows / 50_000, 1) ** 0.3 / round_cost), 30), 2000)
    depths = {"shallow": 3, "middle": 6, "deep": 10}
    coarse = False
    if trees < 1000:  # Too few to share among three depths.
        depths, trees = {"deep": 7 if rows < 100_000 else 9}, min(3 * trees, 2000)
        coarse = inputs >= 40 and rows < 100_000  # Then the bins cost more time than the rows.
    rate = min(max(round(30 / trees, 2), 0.04), 0.5)
    return {
        "seeds": 5 if fits == 1 else 2 if rows > 5000 else 4,
        "compare_steps": 1000 if small else 2000,
        "batch": batch,
        "steps": 1000 if small else max(1500, min(12 * rows // batch, 20_000) // 100 * 100),
        "width": 64 if small else 128,
        "embedding": min(16, 512 // numbers // 2 * 2),
        "best_seeds": 4 if small else 2 if fits == 1 or rows < 5000 else 1,
        "skewed": skewed,
        "depths": depths,
        "trees": trees,
        "coarse": coarse,
        "tree_rate": rate,
        "tree_patience": max(round(0.3 / rate) * 10, 10),
        "tree_seeds": 2 if small or fits == 1 else 1,
    }
