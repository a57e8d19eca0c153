"""The params.yaml that `init` writes: its decisions, and studies that suit the table's size."""

import io
from pathlib import Path
from typing import Any

import jinja2
from ruamel.yaml import YAML

from tabtrial.data.settings import WRITTEN
from tabtrial.features.feature_set import most_inputs
from tabtrial.starting.decide import Decisions
from tabtrial.starting.effort import Effort

_SKEWED = 1.5
_KERNEL_INPUTS = 300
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
    """The settings that follow from the size of the table, and from the effort."""
    folds, effort = decisions.cut.parts.known.folds, decisions.effort
    rows, fits = len(folds.folds[0].train), len(folds.folds)
    kinds = {name: kind for name, kind in decisions.kinds.items() if name in decisions.training}
    inputs = most_inputs(decisions.training, kinds, "coordinates" in decisions.data)
    numbers = max(sum(kind not in WRITTEN for kind in kinds.values()), 1)
    target = decisions.training[decisions.table.schema.target]
    skewed = not folds.classes and target.skew() > _SKEWED

    small = rows < 1000
    batch = 32 if small else 128 if rows < 10_000 else 256 if rows < 100_000 else 512
    steps = 1000 if small else max(1500, min(12 * rows // batch, 20_000) // 100 * 100)
    groups = len(folds.classes) if len(folds.classes) > 2 else 1  # Trees in one round of XGBoost.
    rounds = groups * min(fits, 5) * (1 + skewed)  # A race spares most of the further folds.
    is_wide = groups >= 10 and not small  # Many classes need many units.
    has_kernel = fits > 1 and inputs <= _KERNEL_INPUTS
    return {
        "compare_seeds": max(
            round(effort.seeds * (5 if fits == 1 else 2 if rows > 5000 else 4)), 1
        ),
        "compare_steps": (1000 if small else 2000) // (2 if effort.name == "quick" else 1),
        "seeds": max(round(effort.seeds * (2 if fits == 1 else 10 / fits)), 1),
        "batch": batch,
        "steps": steps,
        "decay": round(
            min(max(0.15 * (8000 / rows) ** 0.5, 0.02), 0.15), 2
        ),  # Many rows need less.
        "long_steps": max(steps, min(steps, 1000 if is_wide else 1500) * effort.length),
        "long_width": 128 if is_wide else 64,
        "width": 64 if rows < 10_000 else 128,
        "embedding": min(16, 512 // numbers // 2 * 2),
        "has_kernel": has_kernel,
        "has_folds": fits > 1,
        # On a small table, compiling a network would be most of a quick run.
        "has_networks": effort.name != "quick" or not has_kernel,
        "skewed": skewed,
        **_trees(rows, inputs, rounds, effort),
    }


def _trees(rows: int, inputs: int, rounds: int, effort: Effort) -> dict[str, Any]:
    """As many as the time allows. A large table is given more time."""
    budget = _TREE_BUDGET * effort.trees * max(rows / 50_000, 1) ** 0.3
    allowed = max(int(budget / (rows * (inputs + 20) + 50_000) / rounds), 30)
    depths, most = {"shallow": 3, "middle": 6, "deep": 9}, int(2000 * effort.trees**0.5)
    if allowed < 1000 or effort.name == "quick":  # Too few to share among three depths.
        depths, allowed = {"deep": 7 if rows < 100_000 else 9}, 3 * allowed
    trees = min(allowed, most)
    rate = min(max(round(30 / trees, 2), round(0.04 / effort.trees**0.5, 2)), 0.5)
    return {
        "depths": depths,
        "trees": trees,
        # With many inputs and few rows, the bins cost more time than the rows.
        "coarse": len(depths) == 1 and inputs >= 40 and rows < 100_000,
        "tree_rate": rate,
        "tree_patience": max(round(0.3 / rate) * 10, 10),
    }
