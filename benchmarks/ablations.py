"""What each default is worth on the practice tables: the error without it, over the error with it.

    python benchmarks/ablations.py [ABLATION]... [TABLE]...

Only the study `best` is trained. The rows that score it serve to choose defaults, so no published
figure comes from them. Each ablation takes about eight minutes on all the tables.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from common import show
from ours import SUMMARY, default_studies, measure, summary
from tables import PRACTICE, Table

Change = Callable[[dict[str, Any]], object]  # To `best`, `split` and `champion`, in place.


def without(recipe: str) -> Change:
    def change(sections: dict[str, Any]) -> None:
        variants = sections["best"]["variants"]
        if len(variants) > 1:
            variants.pop(recipe, None)

    return change


RECIPES = ("smooth", "embedded", "kernel", "shallow-trees", "middle-trees", "deep-trees")
ABLATIONS: dict[str, Change] = {
    "ten-folds": lambda sections: sections["split"].update(folds=10),
    "no-race": lambda sections: sections["best"].pop("race"),
    "no-gates": lambda sections: sections["best"].pop("gates"),
    "no-power": lambda sections: sections["best"].pop("vary", None),
    "no-blend": lambda sections: sections["champion"].update(blend=1),
    **{f"no-{recipe}": without(recipe) for recipe in RECIPES},
}


def run(table: Table, change: Change) -> tuple[float, float]:
    """The mean error, and the seconds that the last split trained for."""
    runs = []
    for split in table.splits():
        sections = {"best": default_studies(table, split)["best"], "split": {}, "champion": {}}
        change(sections)
        sections["studies"] = {"best": sections.pop("best")}
        runs.append(measure(table, split, sections))
    return np.mean([one.error for one in runs]), runs[-1].training


def main(words: list[str]) -> None:
    if unknown := set(words) - {*ABLATIONS, *(table.name for table in PRACTICE)}:
        sys.exit(f"Unknown: {', '.join(unknown)}. The ablations are: {', '.join(ABLATIONS)}.")
    names = [name for name in ABLATIONS if name in words] or list(ABLATIONS)
    rows, ratios = [], []
    for table in [table for table in PRACTICE if table.name in words] or PRACTICE:
        error, seconds = run(table, lambda sections: None)
        others = [run(table, ABLATIONS[name]) for name in names]
        ratios.append([other / error for other, _ in others])
        cells = [f"{other / error:.3f}, {time:.0f} s" for other, time in others]
        rows.append([table.name, f"{error:.4g}, {seconds:.0f} s", *cells])
        print(*rows[-1], sep=" | ", flush=True)
    show(["table", "the defaults", *names], rows)
    columns = zip(names, zip(*ratios, strict=True), strict=True)
    show(["ablation", *SUMMARY], [[name, *summary(list(own))] for name, own in columns])


if __name__ == "__main__":
    main(sys.argv[1:])
