"""The params.yaml that `init` writes: its decisions, and studies that suit the table's size."""

import io
from pathlib import Path
from typing import Any

import jinja2
from ruamel.yaml import YAML

from tabtrial.auto.decide import Decisions
from tabtrial.auto.effort import Effort
from tabtrial.config.data import WRITTEN
from tabtrial.features.feature_set import estimated_inputs

_SKEWED = 1.5
_KERNEL_INPUTS = 300
_TREE_BUDGET = 4e9
_LARGE = 25_000  # Training rows. From here, finer trees and their second seed hardly help a blend.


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


def sizes(decisions: Decisions) -> dict[str, Any]:
    folds, effort = decisions.plan.parts.dev.folds, decisions.effort
    rows, fits = len(folds.folds[0].train), len(folds.folds)
    kinds = {name: kind for name, kind in decisions.kinds.items() if name in decisions.training}
    inputs = estimated_inputs(decisions.training, kinds, "coordinates" in decisions.data)
    numbers = sum(kind not in WRITTEN for kind in kinds.values())
    target = decisions.training[decisions.table.schema.target]
    has_log_link = decisions.data["metric"] in ("poisson", "tweedie")
    skewed = not folds.classes and not has_log_link and target.skew() > _SKEWED
    only_trees = "monotone" in decisions.data
    outputs = len(folds.classes) if len(folds.classes) > 2 else 1
    rounds = outputs * min(fits, 5) * (1 + skewed)  # A race spares most of the further folds.
    has_kernel = fits > 1 and inputs <= _KERNEL_INPUTS and not (has_log_link or only_trees)

    networks = _networks(rows, numbers, outputs, effort)

    def seeds(usual: float) -> int:
        return max(round(effort.seeds * usual), 1)

    return {
        "compare_seeds": seeds(4 if fits == 1 else 1),
        "compare_steps": min(networks["steps"], 2000) // (2 if effort.is_quick else 1),
        "compare_layers": 2 if effort.is_quick else 3,
        "compare_width": 32 if effort.is_quick else 64,
        "seeds": seeds(2 if fits == 1 else effort.folds / fits),
        "skewed": skewed,
        "has_kernel": has_kernel,
        # On a small table, compiling a network would be most of a quick run.
        "has_networks": not (effort.is_quick and has_kernel) and not only_trees,
        **networks,
        **_trees(rows, inputs, rounds, effort),
    }


def _networks(rows: int, numbers: int, outputs: int, effort: Effort) -> dict[str, Any]:
    batch = 32 if rows < 1000 else 128 if rows < 10_000 else 256 if rows < 100_000 else 512
    steps = 1000 if rows < 1000 else max(1500, min(12 * rows // batch, 20_000) // 100 * 100)
    decay = 0.15 * (8000 / rows) ** 0.5  # More rows need less.
    is_wide = outputs >= 10 and rows >= 1000  # Many classes need many units.
    return {
        "batch": batch,
        "steps": steps,
        "decay": round(min(max(decay, 0.02), 0.15), 2),
        "width": 64 if rows < 10_000 else 128,
        "embedding": min(16, 512 // max(numbers, 1) // 2 * 2),
        "long_steps": max(steps, min(steps, 1000 if is_wide else 1500) * effort.length),
        "long_width": 128 if is_wide else 64,
    }


def _trees(rows: int, inputs: int, rounds: int, effort: Effort) -> dict[str, Any]:
    """As many as the time allows. A large table is given more time.

    `rounds` counts the trees that one more round of boosting adds, over all fits.
    """
    budget = _TREE_BUDGET * effort.trees * max(rows / 50_000, 1) ** 0.3
    allowed = max(int(budget / (rows * (inputs + 20) + 50_000) / rounds), 30)
    depths = {"shallow": 3, "middle": 6, "deep": 9}
    fineness = effort.trees**0.5  # More trees, at a lower rate.
    if allowed < 1000 or effort.is_quick:  # Too few to share among three depths.
        depths, allowed = {"deep": 7 if rows < 100_000 else 9}, 3 * allowed
        if rows >= _LARGE and not effort.is_quick:
            fineness /= 2  # Or this one fit, on one core, would outlast all the networks.
    trees = min(allowed, int(2000 * fineness))
    rate = min(max(round(30 / trees, 2), round(0.04 / fineness, 2)), 0.5)
    return {
        "depths": depths,
        "trees": trees,
        # With many inputs and few rows, a deep tree's bins cost more time than its rows.
        "coarse": inputs >= 40 and rows < 100_000,
        "is_large": rows >= _LARGE,
        "tree_rate": rate,
        "tree_patience": max(round(0.3 / rate) * 10, 10),
    }
