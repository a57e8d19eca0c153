"""Say which rows to come a test score stands for."""

from typing import Any

import pandas as pd

from tabtrial.config.split import Split
from tabtrial.data.names import require

_SPANS = {"year": 365.2425, "week": 7, "day": 1, "hour": 1 / 24, "minute": 1 / 1440}  # In days.


def new_rows(split: Split, known: pd.DataFrame, test: pd.DataFrame, is_given: bool) -> str:
    """Such as "new values of subject", or "the 28 weeks after 2011-12-16"."""
    if is_given:
        return "rows like those that you set aside"
    groups = split.group and f"new values of {require(split.group, known.columns, 'split.group')}"
    groups = groups or ("new clusters of alike rows" if split.clusters else "")
    later = "" if split.shuffle else "rows further down the file"
    if split.time:
        columns = [require(name, known.columns, "split.time") for name in split.time]
        later = _later(known[columns].dropna(), test[columns].dropna())
    return " in ".join(filter(None, [groups, later])) or "random rows like these"


def _later(known: pd.DataFrame, test: pd.DataFrame) -> str:
    if not (len(known) and len(test)):
        return "later rows"
    last = known.sort_values(list(known)).iloc[-1]
    if len(last) > 1 or not isinstance(last.iloc[0], pd.Timestamp):
        return "the rows after " + ", ".join(f"{name} {_spelt(v)}" for name, v in last.items())
    days = (test.iloc[:, 0].max() - last.iloc[0]) / pd.Timedelta(days=1)
    unit = next((unit for unit, size in _SPANS.items() if days >= 3 * size), "minute")
    return f"the {round(days / _SPANS[unit]):,} {unit}s after {_spelt(last.iloc[0])}"


def _spelt(value: Any) -> str:
    return (
        str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else f"{value:.12g}"
    )
