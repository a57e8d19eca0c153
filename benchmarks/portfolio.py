"""Choose the recipes that `init` writes, from `candidates.py`'s predictions, and save them.

    python benchmarks/portfolio.py

For each size of table, recipes are put in order by greedy selection: the next is the one that
gains most for each second. An effort takes as many as its budget allows. The race and the size of
the blend are chosen by cross-validation over the tables.
"""

import itertools
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from candidates import CANDIDATES, GIVEN_ROWS, trials
from common import show
from replay import Lineup, Replay
from tabtrial.auto.portfolio import FILE, for_size
from tabtrial.core.threads import one_blas_thread

SIZES = list(GIVEN_ROWS)
RACES, BLENDS = (None, 4, 6), (4, 6)
_PARTS = 3  # Of the tables, for cross-validation.
_OTHER_SIZES = 0.3  # The weight of a table of another size.
_LARGEST_GAP = 0.15  # So that a table with almost no noise cannot decide alone.
_HEADER = "# Written by benchmarks/portfolio.py, from benchmarks/candidates.yaml. Edit those.\n"

EVERYTHING = Lineup(tuple(CANDIDATES["survivors"]), race=None, blend=8)
ENTRANTS = [name for name in CANDIDATES["survivors"] if name not in CANDIDATES["compared"]]


class Jury:
    """Some tables, as they judge lineups for one size."""

    def __init__(self, replays: Sequence[Replay], size: str) -> None:
        self.replays = replays
        self.own = [one for one in replays if one.trial.size == size]  # They give the times.

    def gaps(self, lineup: Lineup) -> np.ndarray:
        """For each table: the logarithm of its error over that with every recipe."""
        return np.log([r.outcome(lineup).error / r.outcome(EVERYTHING).error for r in self.replays])

    def loss(self, lineup: Lineup) -> float:
        weights = [1 if one in self.own else _OTHER_SIZES for one in self.replays]
        return _LARGEST_GAP * np.average(np.tanh(self.gaps(lineup) / _LARGEST_GAP), weights=weights)

    def seconds(self, lineup: Lineup) -> float:
        return np.mean([one.outcome(lineup).seconds for one in self.own])

    def in_order(self) -> list[str]:
        """Trees come first, since they alone suit every objective and constraint."""
        order: list[str] = []

        def gain(name: str) -> float:
            before, after = (Lineup((*order, *more), None, 6) for more in ([], [name]))
            seconds = max(self.seconds(after) - self.seconds(before), 0.5)
            gained = self.loss(before) - self.loss(after)
            return gained / seconds if gained > 0 else gained * seconds

        rest = [name for name in ENTRANTS if CANDIDATES["recipes"][name].get("model") == "xgboost"]
        while len(order) < CANDIDATES["ordered_recipes"]:
            order.append(max(rest, key=gain))
            rest = [name for name in ENTRANTS if name not in order]
        return order + rest

    def within(self, budget: float, order: list[str], race: int | None, blend: int) -> Lineup:
        """The first two, and as many more as there is time for."""
        lineups = [Lineup(tuple(order[:n]), race, blend) for n in range(len(order), 1, -1)]
        return next((one for one in lineups if self.seconds(one) <= budget), lineups[-1])


def choose(replays: list[Replay], size: str) -> tuple[dict[str, Lineup], list[list[Any]]]:
    """A lineup for each effort, and rows that say how such a choice does on other tables."""
    names = sorted({one.trial.name for one in replays})
    part = {name: number % _PARTS for number, name in enumerate(names)}
    folds = []
    for held in range(_PARTS):
        choosing = Jury([one for one in replays if part[one.trial.name] != held], size)
        judging = Jury([one for one in replays if part[one.trial.name] == held], size)
        folds.append((choosing, choosing.in_order(), judging))
    everyone = Jury(replays, size)
    order, lineups, rows = everyone.in_order(), {}, []

    for effort, own in CANDIDATES["efforts"].items():
        budget, judged = own["budget"][size], {}
        for way in itertools.product(RACES, BLENDS):
            chosen = [(jury, mine.within(budget, its, *way)) for mine, its, jury in folds]
            gaps = [Jury(jury.own, size).gaps(lineup) for jury, lineup in chosen]
            judged[way] = np.mean([jury.loss(one) for jury, one in chosen]), np.concatenate(gaps)
        way = min(judged, key=lambda way: judged[way][0])
        lineups[effort], gaps = everyone.within(budget, order, *way), judged[way][1]
        ratios = [f"{np.exp(middle(gaps)):.3f}" for middle in (np.median, np.mean)]
        seconds = f"{everyone.seconds(lineups[effort]):.0f}"
        rows.append([size, effort, ", ".join(lineups[effort].recipes), *way, seconds, *ratios])
        print(*rows[-1], flush=True)
    return lineups, rows


def portfolio(chosen: dict[str, dict[str, Lineup]]) -> dict[str, Any]:
    """`chosen` is by size and then by effort. Larger tables get what the file states for them."""
    larger, efforts = CANDIDATES["larger"], {}
    for effort, own in CANDIDATES["efforts"].items():
        lineups = {size: asdict(chosen[size][effort]) for size in SIZES}
        lineups |= {size: for_size(larger["efforts"][effort], size) for size in larger["sizes"]}
        efforts[effort] = {name: value for name, value in own.items() if name != "budget"} | {
            key: _by_size({size: lineup.get(key) for size, lineup in lineups.items()})
            for key in ("recipes", "race", "blend")
        }
    used = {name for one in chosen.values() for own in one.values() for name in own.recipes}
    recipes = {name: own for name, own in CANDIDATES["recipes"].items() if name in used}
    return {
        "sizes": CANDIDATES["sizes"] | larger["sizes"],
        "efforts": efforts,
        "compare": CANDIDATES["compare"],
        "recipes": recipes | larger["recipes"],
        "limits": CANDIDATES["limits"],
    }


def _by_size(values: dict[str, Any]) -> Any:
    """Only where it changes."""
    runs = [next(run) for _, run in itertools.groupby(values.items(), lambda pair: pair[1])]
    return dict(runs) if len(runs) > 1 else runs[0][1]


def main() -> None:
    replays, chosen, rows = list(map(Replay, trials("screen", "survivors"))), {}, []
    for size in SIZES:
        chosen[size], more = choose(replays, size)
        rows += more
    show(["size", "effort", "recipes", "race", "blend", "CPU-s", "median", "mean"], rows)

    yaml = YAML(typ="safe", pure=True)
    yaml.width, yaml.sort_base_mapping_type_on_output = 100, False
    yaml.representer.ignore_aliases = lambda _: True
    with FILE.open("w") as file:
        file.write(_HEADER)
        yaml.dump(portfolio(chosen), file)


if __name__ == "__main__":
    with one_blas_thread():
        main()
