"""What `init` prints about its decisions."""

import shlex
import textwrap
from collections.abc import Iterator

from tabtrial.auto.decide import Decisions
from tabtrial.auto.split_plan import Cut
from tabtrial.auto.structure import vocabulary
from tabtrial.config.settings import listed

_RARE = (
    "one class is rare, so it is predicted from the probability that gives the best F1. "
    "To weigh the mistakes yourself, use --cost LABEL=20."
)


def account(decisions: Decisions) -> str:
    wrapper = textwrap.TextWrapper(90, break_on_hyphens=False)
    return "\n".join(
        f"{label if number == 0 else '':10}{line}"
        for label, text in _lines(decisions)
        for number, line in enumerate(wrapper.wrap(" ".join(text.split())))
    )


def _lines(decisions: Decisions) -> Iterator[tuple[str, str]]:
    data, parts = decisions.data, decisions.cut.parts
    classes, folds = parts.known.folds.classes, len(parts.known.folds.folds)
    some = ", ".join(classes[:8]) + ", ..." * (len(classes) > 8)
    task = f"classification into {len(classes)}: {some}" if classes else "regression"
    yield "target", f"{data['target']} ({task}), ranked by {data['metric']}"
    known, tested = len(parts.known.rows), len(parts.held.test)
    rest = f"{known:,} in {folds} folds"
    if folds == 1:
        validated = len(parts.known.folds.validation)
        rest = f"{known - validated:,} to train and {validated:,} to validate"
    unused = len(decisions.table.frame) - known - tested
    why = "beyond split.rows" if "rows" in decisions.cut.split else "that fit neither side"
    rest += f", and {unused:,} {why}" * bool(unused)
    yield "rows", f"{len(decisions.table.frame):,}: {tested:,} to test, {rest}"
    yield "split", _split(decisions.cut)
    for kind in dict.fromkeys(decisions.kinds.values()):
        yield kind, ", ".join(name for name, own in decisions.kinds.items() if own == kind)
    if "coordinates" in data:
        yield "position", ", ".join(data["coordinates"])
    if "weight" in data:
        yield "weight", data["weight"]
    if "threshold" in decisions.champion:
        yield "decision", _RARE
    yield from (("left out", f"{name}: {why}") for name, why in decisions.dropped.items())
    yield from (("note", note) for note in _notes(decisions))


def _split(cut: Cut) -> str:
    time, group, clusters, column = map(cut.split.get, ("time", "group", "clusters", "column"))
    ways = [
        time and f"in the order of {', '.join(listed(time))}",
        "" if time or cut.split.get("shuffle", True) else "in the order of the rows",
        group and f"by {group}",
        clusters and "by clusters of alike rows",
        column and f"as {column} says",
    ]
    how = " and ".join(filter(None, ways)) or "at random"
    others = "--independent, --time or --group" if any(ways[:4]) else "--time or --group"
    held = cut.parts.held
    test = f"The test score will describe {held.new_rows}" if len(held.test) else "There is no test"
    return f"{how}. {cut.evidence} {test}." + (
        f" To overrule this, use {others}." if cut.evidence else ""
    )


def _notes(decisions: Decisions) -> Iterator[str]:
    table, kinds = decisions.table, decisions.kinds
    for name, why in table.notes.items():
        if name in kinds:
            yield f"{name} is a category: it {why}."
    yield from table.remarks
    for name, found in table.collisions.items():
        if name == table.schema.target or kinds.get(name) == "category":
            yield found.remark(name)
    for name in filter(vocabulary.names_a_shop, kinds):
        if kinds[name] == "category" and name not in decisions.cut.columns:
            yield (
                f"{name} is a place that new rows share. "
                f"To test on new ones, use --group {shlex.quote(name)}."
            )
    if undated := table.frame[listed(decisions.cut.split.get("time", []))].isna().any(axis=1).sum():
        yield f"{undated:,} rows have no time, and count as the earliest."
    if table.rows_without_target:
        yield f"{table.rows_without_target:,} rows without a target are dropped."
    if copies := decisions.cut.parts.copies_kept_together:
        yield f"{copies:,} rows are copies of others, and stay on the same side of each split."
    values = table.frame[table.schema.target].nunique()
    if table.schema.task == "regression" and values <= 20:
        yield f"The target has {values} values. If they are classes, use --task classification."
