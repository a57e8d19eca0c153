"""The portfolio: which recipes `init` writes, for each effort and size of table.

`portfolio.yaml` holds them, and `benchmarks/portfolio.py` chooses them.
"""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from tabtrial.core.errors import Problem, suggest
from tabtrial.training.recipe import Recipe, layer

FILE = Path(__file__).with_name("portfolio.yaml")
SIZES = ("small", "medium", "large", "larger", "huge", "vast")

type Stated = dict[str, Any]  # Settings, as params.yaml has them.


@dataclass(frozen=True)
class TableShape:
    rows: int  # That one fit trains on.
    inputs: int
    numbers: int
    classes: int
    folds: int
    has_log_link: bool
    is_monotone: bool


@dataclass(frozen=True)
class Studies:
    compare: Stated  # What its variants share.
    best: Stated
    race: int | None
    blend: int


@cache
def _portfolio() -> Stated:
    return dict(YAML(typ="safe").load(FILE))


def most_folds(effort: str) -> int:
    if effort not in (efforts := _portfolio()["efforts"]):
        raise Problem(f'effort: there is no "{effort}". {suggest(str(effort), efforts)}')
    return int(efforts[effort]["folds"])


def for_size(settings: Stated, size: str) -> Stated:
    """A setting may have values by size. Each holds from its size upwards; `null` leaves it out."""

    def own(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if not set(value) <= set(SIZES):
            return for_size(value, size)
        return next(value[one] for one in SIZES[SIZES.index(size) :: -1] if one in value)

    return {name: found for name, value in settings.items() if (found := own(value)) is not None}


def studies_for(shape: TableShape, effort: str) -> Studies:
    portfolio = _portfolio()
    size = next(name for name in SIZES if shape.rows <= portfolio["sizes"][name])
    own = for_size(portfolio["efforts"][effort], size)
    compare = for_size(portfolio["compare"], size) | own.get("compare", {})
    listed = {name: for_size(portfolio["recipes"][name], size) for name in own["recipes"]}
    suited = {name: stated for name, stated in listed.items() if _suits(stated, shape)}
    boosters = sum("trees" in stated for stated in suited.values())
    recipes = {name: _limited(stated, shape, boosters) for name, stated in suited.items()}

    def seeds(study: str) -> Stated:
        return {"seeds": math.ceil(own["fits"][study] / shape.folds)}

    return Studies(
        compare=_limited(compare, shape) | seeds("compare"),
        best=_as_study(recipes, seeds("best")),
        race=own["race"] if len(recipes) > own.get("race", math.inf) else None,
        blend=own["blend"],
    )


def _suits(stated: Stated, shape: TableShape) -> bool:
    recipe = Recipe.of(layer(stated))
    if shape.is_monotone and not recipe.is_monotone:
        return False
    if shape.has_log_link and not recipe.family.takes_any_objective:
        return False
    return bool(shape.inputs <= _portfolio()["limits"]["inputs"].get(stated.get("model"), math.inf))


def _limited(stated: Stated, shape: TableShape, boosters: int = 0) -> Stated:
    """For tables that are wider than the practice tables, or have more classes."""
    stated, limits = dict(stated), _portfolio()["limits"]
    if shape.classes or shape.has_log_link:
        stated.pop("normalize_target", None)
    if "hidden" in stated:
        least = min(limits["units_for_each_class"] * shape.classes, limits["units_for_classes"])
        stated["hidden"] = [max(units, least // 16 * 16) for units in stated["hidden"]]
    if "embedding" in stated:
        room = limits["embedded_inputs"] // max(shape.numbers, 1)
        stated["embedding"] = max(min(stated["embedding"], room), 1)
    if "trees" in stated and (trees := _affordable_trees(shape, boosters)) < stated["trees"]:
        rate = min(max(stated["learning_rate"], round(30 / trees, 2)), 0.5)
        patience = {"patience": max(round(0.3 / rate) * 10, 10)}
        stated |= {"trees": trees, "learning_rate": rate, "early_stopping": patience}
    return stated


def _affordable_trees(shape: TableShape, boosters: int) -> int:
    """For each fit of so many recipes. A long table is given a little more time."""
    cells = _portfolio()["limits"]["tree_cells"] * max(shape.rows / 50_000, 1) ** 0.3
    each_tree = (shape.rows + 1000) * (shape.inputs + 20)  # With what any tree costs.
    each_round = (shape.classes if shape.classes > 2 else 1) * min(shape.folds, 5) * boosters
    return max(int(cells / each_tree / each_round), 30)


def _as_study(recipes: dict[str, Stated], seeds: Stated) -> Stated:
    """A setting stands once, above the variants, if all that read it have the same value."""
    recipes = {label: seeds | stated for label, stated in recipes.items()}
    reads = {label: Recipe.of(layer(one)).settings.reads(None) for label, one in recipes.items()}
    shared: Stated = {"features": "auto"}
    for name, value in (pair for stated in recipes.values() for pair in stated.items()):
        values = [recipes[label].get(name) for label in recipes if name in reads[label]]
        if name != "model" and values.count(value) == len(values) > 1:
            shared[name] = value
    variants = {
        label: {name: value for name, value in stated.items() if shared.get(name) != value}
        for label, stated in recipes.items()
    }
    return shared | {"variants": variants}
