"""What `init` prints about its decisions."""

import shlex
import textwrap
from collections.abc import Iterator

import pandas as pd

from tabtrial.auto.decide import Decisions
from tabtrial.auto.split_plan import SplitPlan
from tabtrial.auto.structure import vocabulary
from tabtrial.config.settings import listed

_MANY_COPIES = 0.05  # A share of the rows.
_RARE = (
    "one class is rare, so it is predicted from the probability that gives the best F1. "
    "To weigh the mistakes yourself, use --cost LABEL=20."
)


def init_summary(decisions: Decisions) -> str:
    wrapper = textwrap.TextWrapper(90, break_on_hyphens=False)
    return "\n".join(
        f"{label if number == 0 else '':10}{line}"
        for label, text in _lines(decisions)
        for number, line in enumerate(wrapper.wrap(" ".join(text.split())))
    )


def _lines(decisions: Decisions) -> Iterator[tuple[str, str]]:
    data, parts = decisions.data, decisions.plan.parts
    classes, folds = parts.dev.folds.classes, len(parts.dev.folds.folds)
    some = ", ".join(classes[:8]) + ", ..." * (len(classes) > 8)
    task = f"classification into {len(classes)}: {some}" if classes else "regression"
    better = {True: ", where higher is better", False: ", where lower is better", None: ""}
    metric = data["metric"] + better[data.get("greater_is_better")]
    yield "target", f"{data['target']} ({task}), ranked by {metric}"
    dev, tested = len(parts.dev.rows), len(parts.test.rows)
    rest = f"{dev:,} in {folds} folds"
    if folds == 1:
        validated = len(parts.dev.folds.validation)
        rest = f"{dev - validated:,} to train and {validated:,} to validate"
    unused = len(decisions.table.frame) - dev - tested
    why = "beyond split.rows" if "rows" in decisions.plan.split else "that fit neither side"
    rest += f", and {unused:,} {why}" * bool(unused)
    yield "rows", f"{len(decisions.table.frame):,}: {tested:,} to test, {rest}"
    yield "split", _split(decisions.plan)
    for kind in dict.fromkeys(decisions.kinds.values()):
        yield kind, ", ".join(name for name, own in decisions.kinds.items() if own == kind)
    if "coordinates" in data:
        yield "position", ", ".join(data["coordinates"])
    if "weight" in data:
        yield "weight", data["weight"]
    if "quantile" in data:
        yield "quantile", f"{data['quantile']:g}"
    if "exposure" in data:
        yield "exposure", f"{data['exposure']}. The prediction is a total, in proportion to it."
    for name, direction in data.get("monotone", {}).items():
        what = f'The probability of "{classes[-1]}"' if classes else "The prediction"
        yield "monotone", f"{what} is {direction} in {name}."
    if "threshold" in decisions.champion:
        yield "decision", _RARE
    yield from (("left out", f"{name}: {why}") for name, why in decisions.dropped.items())
    yield from (("note", note) for note in _notes(decisions))


def _split(plan: SplitPlan) -> str:
    time, group, clusters, column = map(plan.split.get, ("time", "group", "clusters", "column"))
    ways = [
        time and f"in the order of {', '.join(listed(time))}",
        "" if time or plan.split.get("shuffle", True) else "in the order of the rows",
        group and f"by {group}",
        clusters and "by clusters of alike rows",
        column and f"as {column} says",
    ]
    how = " and ".join(filter(None, ways)) or "at random"
    others = "--independent, --time or --group" if any(ways[:4]) else "--time or --group"
    test_set = plan.parts.test
    test = (
        f"The test score will describe {test_set.new_rows}"
        if len(test_set.rows)
        else "There is no test"
    )
    return f"{how}. {plan.evidence} {test}." + (
        f" To overrule this, use {others}." if plan.evidence else ""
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
        if kinds[name] == "category" and name not in decisions.plan.columns:
            yield (
                f"{name} is a place that new rows share. "
                f"To test on new ones, use --group {shlex.quote(name)}."
            )
    times = table.frame[listed(decisions.plan.split.get("time", []))]
    if undated := times.isna().any(axis=1).sum():
        yield f"{undated:,} rows have no time, and count as the earliest."
    if table.rows_without_target:
        yield f"{table.rows_without_target:,} rows without a target are dropped."
    if copies := decisions.plan.parts.copies_kept_together:
        yield f"Duplicate rows ({copies:,}) stay on the same side of each split as their originals."
        if copies >= _MANY_COPIES * len(table.frame):
            yield "If rows repeat by nature, as new ones will too, use --copies apart."
    values = table.frame[table.schema.target].nunique()
    if table.schema.task == "regression" and values <= 20:
        yield f"The target has {values} values. If they are classes, use --task classification."
    if decisions.data["metric"] == "rmse":
        yield from _other_metrics(decisions.training[table.schema.target])


def _other_metrics(target: pd.Series[float]) -> Iterator[str]:
    if target.min() != 0:
        return
    exposure = "If it is a total over a time or an amount, add --exposure COLUMN."
    if (target % 1 == 0).all() and target.median() <= 20 and target.skew() > 0.5:
        yield f"The target looks like counts, which --metric poisson suits. {exposure}"
    elif (zeros := (target == 0).mean()) >= 0.3:
        yield f"The target is 0 in {zeros:.0%} of rows, which --metric tweedie suits. {exposure}"
