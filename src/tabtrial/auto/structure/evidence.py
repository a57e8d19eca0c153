"""What was seen, in words."""

from tabtrial.auto.structure.entities import Grouping
from tabtrial.auto.structure.probe import Difficulty
from tabtrial.auto.structure.timelines import Timeline

NOTHING = "No column orders the rows in time or ties them to entities."
FAILED = "The rows could not be examined for a time or for entities ({})."


def of_groups(found: Grouping, gap: Difficulty) -> str:
    if found.is_named:
        seen = f"{found.columns[0]} puts the rows in {found.count:,} groups"
    elif len(found.columns) == 1:
        seen = f"The stems of {found.columns[0]} put the rows in {found.count:,} clusters"
    else:
        examined = int((found.unit >= 0).sum())
        rows = "The rows" if examined == len(found.unit) else f"{examined:,} sampled rows"
        seen = f"{rows} form {found.count:,} clusters that are alike in {_listed(found.columns)}"
    return f"{seen}, {_compared('held-out ones', gap, 'random rows')}."


def of_drift(line: Timeline, gap: Difficulty, *, of_new_groups: bool) -> str:
    against = "new groups at any date" if of_new_groups else "random rows"
    seen = f"The rows have {line.count:,} dates in {_listed(line.columns)}"
    return f"{seen}, {_compared('later rows', gap, against)}."


def of_panel(line: Timeline, keys: list[str]) -> str:
    each = "".join(f" and each {key}" for key in keys)
    return f"There is a row for each of the {line.count:,} dates in {_listed(line.columns)}{each}."


def _compared(held: str, gap: Difficulty, against: str) -> str:
    if not gap.is_clear:
        figure = f"{gap.ratio:.2f} times the error"
        return f"but a quick model found {held} not clearly harder than {against} ({figure})"
    if gap.ratio < 2:
        size = f"{gap.ratio - 1:.0%} larger than"
    else:
        size = f"{gap.ratio:.1f} times that" if gap.ratio < 100 else "over 100 times that"
    return f"and a quick model's error on {held} was {size} on {against}"


def _listed(names: list[str]) -> str:
    *first, last = names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more columns"]
    return f"{', '.join(first)} and {last}" if first else last
