"""Weigh the candidates for a time and a group, and choose the split."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd

from tabtrial.auto.structure.entities import Grouping, by_column, find_entities
from tabtrial.auto.structure.probe import Difficulty, probe_groups, probe_time
from tabtrial.auto.structure.sample import Source, tested_units
from tabtrial.auto.structure.timelines import (
    Timeline,
    carries_on,
    find_keys,
    find_timelines,
    is_a_label,
    timeline,
)
from tabtrial.auto.structure.unnamed import find_unnamed
from tabtrial.split.clusters import number_groups

_FEWEST_ROWS = 20
_PROBES = 3  # For each kind of candidate.

_NOTHING_FOUND = "No column orders the rows in time or ties them to entities."
_PROBE_FAILED = "The rows could not be examined for a time or for entities ({})."


@dataclass(frozen=True)
class Structure:
    time: list[str] = field(default_factory=list)  # One column, or a year, a month and maybe a day.
    group: str | None = None
    clusters: list[str] = field(default_factory=list)  # What `find_clusters` is to be given.
    categories: list[str] = field(default_factory=list)  # Entities that carry on in time.
    evidence: str = ""


@dataclass(frozen=True)
class _Verdict:
    """The candidate that was chosen, if any, and a sentence on it or on one that was not."""

    groups: Grouping | None = None
    line: Timeline | None = None
    said: str = ""


def find_structure(
    frame: pd.DataFrame,
    target: str,
    *,
    time: str | Sequence[str] | None = None,
    group: str | None = None,
    with_units: Collection[str] = (),
) -> Structure:
    """`time` and `group` are the user's, and are kept. Numbers `with_units` are quantities."""
    times = [time] if isinstance(time, str) else list(time or ())
    if len(frame) < _FEWEST_ROWS or target in (*times, group):
        return Structure(times, group, evidence="" if times or group else _NOTHING_FOUND)
    try:
        with np.errstate(all="ignore"):
            return _choose(Source(frame, target, with_units), times, group)
    except (ValueError, ArithmeticError, MemoryError) as error:
        # Values such as 1e300 defeat the arithmetic. A table can be trained on all the same.
        return Structure(times, group, evidence=_PROBE_FAILED.format(type(error).__name__))


def _choose(source: Source, times: list[str], group: str | None) -> Structure:
    frame = source.frame
    barred = {*times, *([group] if group else [])}
    lines = (
        [timeline(frame, times)] if times else list(islice(find_timelines(source, barred), _PROBES))
    )
    barred.update(name for line in lines for name in line.columns)

    if group:
        by_group = _Verdict(groups=by_column(source, group))
        in_time = _Verdict(line=lines[0]) if times else _drift(source, lines, by_group.groups)
        return _structure(by_group, in_time, [])

    entities = list(islice(find_entities(source, barred), _PROBES))
    in_time, keys = _panel(source, lines)
    if times:
        in_time = _Verdict(line=lines[0], said=in_time.said)
    elif not in_time.line:
        in_time = _drift(source, lines, None)
    if not (line := in_time.line):
        by_group = _hardest(source, entities)
        if not by_group.groups:
            by_cluster = _first_hard(source, find_unnamed(source, barred))
            by_group = by_cluster if by_cluster.groups or not by_group.said else by_group
        return _structure(by_group, in_time, [])

    # Later rows of a known entity are a fair test, unless its earlier rows hold the answer.
    carried = [found for found in entities if _is_carried(found, line)]
    by_group = _hardest(source, [found for found in entities if not _is_carried(found, line)])
    if by_group.groups:
        # What looked like drift may have been only the arrival of new groups.
        in_time = in_time if times else _drift(source, [line], by_group.groups)
        return _structure(by_group, in_time, [])
    labels = [
        key
        for key in keys
        if is_a_label(source, key) and carries_on(number_groups(frame[key]), line)
    ]
    categories = dict.fromkeys([*labels, *(found.columns[0] for found in carried)])
    return _structure(_Verdict(), in_time, list(categories))


def _is_carried(found: Grouping, line: Timeline) -> bool:
    return carries_on(found.unit, line) and not found.fixes_the_target


def _panel(source: Source, lines: list[Timeline]) -> tuple[_Verdict, list[str]]:
    for line in lines:
        if line.count and (keys := find_keys(source, line)) is not None:
            return _Verdict(line=line, said=_describe_panel(line, keys)), keys
    return _Verdict(), []


def _drift(source: Source, lines: list[Timeline], groups: Grouping | None) -> _Verdict:
    """The first timeline whose later rows are harder, beyond what new `groups` explain."""
    rejected = _Verdict()
    for line in lines:
        unread = line.tested | (line.moment < 0)
        rows = source.training(unread | tested_units(groups.unit) if groups else unread)
        if gap := probe_time(
            source, rows, line.moment[rows], groups.unit[rows] if groups else None
        ):
            said = _describe_drift(line, gap, of_new_groups=groups is not None)
            if gap.is_clear:
                return _Verdict(line=line, said=said)
            rejected = rejected if rejected.said else _Verdict(said=said)
    return rejected


def _hardest(source: Source, candidates: list[Grouping]) -> _Verdict:
    """Of patients within hospitals, say, the grouping that a random split flatters most."""
    if not candidates:
        return _Verdict()
    gaps = [probe_groups(source, found) for found in candidates]
    gap, found = max(
        zip(gaps, candidates, strict=True), key=lambda pair: (pair[0].is_clear, pair[0].ratio)
    )
    return _Verdict(groups=found if gap.is_clear else None, said=_describe_groups(found, gap))


def _first_hard(source: Source, candidates: Iterable[Grouping]) -> _Verdict:
    verdict = _Verdict()
    for found in islice(candidates, _PROBES):
        if (verdict := _hardest(source, [found])).groups:
            break
    return verdict


def _structure(by_group: _Verdict, in_time: _Verdict, categories: list[str]) -> Structure:
    groups, line = by_group.groups, in_time.line
    said = " ".join(filter(None, [by_group.said, in_time.said]))
    return Structure(
        time=line.columns if line else [],
        group=groups.columns[0] if groups and groups.is_named else None,
        clusters=groups.columns if groups and not groups.is_named else [],
        categories=categories,
        evidence=said or ("" if groups or line else _NOTHING_FOUND),
    )


def _describe_groups(found: Grouping, gap: Difficulty) -> str:
    if found.is_named:
        seen = f"{found.columns[0]} puts the rows in {found.count:,} groups"
    elif len(found.columns) == 1:
        seen = f"The stems of {found.columns[0]} put the rows in {found.count:,} clusters"
    else:
        examined = int((found.unit >= 0).sum())
        rows = "The rows" if examined == len(found.unit) else f"{examined:,} sampled rows"
        seen = f"{rows} form {found.count:,} clusters that are alike in {_listed(found.columns)}"
    return f"{seen}, {_compared('held-out ones', gap, 'random rows')}."


def _describe_drift(line: Timeline, gap: Difficulty, *, of_new_groups: bool) -> str:
    against = "new groups at any date" if of_new_groups else "random rows"
    seen = f"The rows have {line.count:,} dates in {_listed(line.columns)}"
    return f"{seen}, {_compared('later rows', gap, against)}."


def _describe_panel(line: Timeline, keys: list[str]) -> str:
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
