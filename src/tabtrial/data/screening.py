"""Find the columns that are no plain features: ids, texts, positions, constants and giveaways."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.core.store import Array
from tabtrial.data.tokenize import mean_words

_FEWEST_ROWS = 20
_MOST_ROWS = 20_000
_EXACT = 1e-4  # The share of the target's variance that a giveaway leaves unexplained.
_LATITUDE = re.compile(r"lat|lat+[ia]?t+(?:ude?s?|udine)|lati|breitengrad|широта|위도|纬度|緯度")
_LONGITUDE = re.compile(
    r"lon|lng|longi?|lo(?:ng|gn|n|g)[td]?[ia]?t+(?:ude?s?|udine)|längengrad|долгота|경도|经度|経度"
)
DEGREES = (90, 360)  # The largest latitude and longitude.


def words(name: str) -> list[str]:
    """`pickupLat` and `pickup_lat` both give pickup and lat."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_named_as_id(name: str) -> bool:
    return "".join(words(name)[-1:]) in ("id", "uuid", "guid")


def texts(frame: pd.DataFrame, kinds: dict[str, str]) -> list[str]:
    """Columns of several words that seldom repeat, or of many different sentences."""

    def is_text(values: pd.Series[Any]) -> bool:
        distinct = values.nunique()
        if len(values) < _FEWEST_ROWS or distinct < min(50, 0.9 * len(values)):
            return False
        length = mean_words(values.iloc[:: 1 + len(values) // 2000].tolist())
        return length >= (2.5 if distinct > 0.3 * len(values) else 8)

    return [n for n, kind in kinds.items() if kind == "category" and is_text(frame[n].dropna())]


def identifiers(frame: pd.DataFrame, kinds: dict[str, str]) -> dict[str, str]:
    """Columns that name rows, each with the reason. The target plays no part."""
    found = {}
    for name, kind in kinds.items():
        values = frame[name].dropna()
        if kind == "number" and _is_unnamed_index(name, frame):
            found[name] = "a row number"
            continue
        if len(values) < _FEWEST_ROWS or kind not in ("number", "category"):
            continue
        distinct = values.nunique() / len(values)
        if kind == "category":
            found |= {name: "an id"} if distinct > 0.9 else {}
        elif distinct > 0.9 and (values % 1 == 0).all():
            dense = np.ptp(values) < 1.25 * len(values)
            if is_named_as_id(name):
                found[name] = "an id"
            elif dense and distinct > 0.99 and (values.min() in (0, 1) or len(values) > 300):
                found[name] = "a row number"
    return found


def _is_unnamed_index(name: str, frame: pd.DataFrame) -> bool:
    """What pandas and R write before the columns, even after rows were sampled or joined."""
    has_header = "column_2" not in frame
    is_unnamed = re.fullmatch(r"Unnamed: 0(\.\d+)*|__index_level_\d+__|\.\.\.1", name)
    if not (is_unnamed or (name == "column_1" and has_header)):
        return False
    values = frame[name]
    are_years = values.between(1800, 2100).all()
    return bool((values % 1 == 0).all() and values.min() >= 0 and not are_years)


def coordinates(frame: pd.DataFrame, kinds: dict[str, str]) -> list[str] | None:
    """The first latitude and longitude that are named alike and hold degrees."""

    def holds_degrees(values: pd.Series[Any], limit: int) -> bool:
        outside = values[values.abs() > limit]  # Slips, or a marker such as -999.
        few = 0.5 if outside.nunique() <= 2 else 0.05
        return bool(len(outside) < few * values.count())

    def named(vocabulary: re.Pattern[str], limit: int) -> dict[tuple[str, ...], str]:
        return {
            tuple(word for word in words(name) if not vocabulary.fullmatch(word)): name
            for name, kind in kinds.items()
            if kind == "number"
            and any(map(vocabulary.fullmatch, words(name)))
            and holds_degrees(frame[name], limit)
        }

    latitudes, longitudes = map(named, (_LATITUDE, _LONGITUDE), DEGREES, strict=True)
    pairs = [[name, longitudes[stem]] for stem, name in latitudes.items() if stem in longitudes]
    # Failing that, names that differ only by their numbering, as `X5 lat` and `X6 lon` do.
    pairs += [
        [latitudes[north], longitudes[east]]
        for north, east in product(latitudes, longitudes)
        if _unnumbered(north) == _unnumbered(east)
    ]
    return pairs[0] if pairs else None


def _unnumbered(stem: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(re.sub(r"\d+", "", word) for word in stem)


def useless_or_leaking(training: pd.DataFrame, target: str) -> dict[str, str]:
    """Judged on training rows. Columns that are all there is to learn from are no leak."""
    constant = [name for name in training if training[name].nunique(dropna=False) == 1]
    rows = training.drop(columns=constant, errors="ignore").iloc[:: 1 + len(training) // _MOST_ROWS]
    leaks: dict[str, str] = {}
    if len(rows) >= _FEWEST_ROWS and target in rows:
        if rows[target].dtype != "category":
            rows = rows[~_is_wild(rows[target])]
        y, rows = rows[target], rows.drop(columns=target)
        leaks = {name: "gives the target away" for name in rows if _gives_away(rows[name], y)}
        while y.dtype != "category" and (terms := _summands(rows.drop(columns=list(leaks)), y)):
            formula = " ".join(f"{'+' if sign > 0 else '-'} {name}" for name, sign in terms.items())
            leaks |= dict.fromkeys(
                terms, f"gives the target away: it is {formula.removeprefix('+ ')}"
            )
        leaks = leaks if len(leaks) < rows.shape[1] else {}
    return {name: "constant" for name in constant if name != target} | leaks


def _is_wild(values: pd.Series[Any]) -> pd.Series[bool]:
    """Rows so far out that they alone would make the variance, which any column then explains."""
    low, high = np.quantile(values.unique(), [0.2, 0.8], method="nearest")
    reach = 10 * (high - low) or np.inf
    return ~values.between(low - reach, high + reach)


def _without_slips(both: pd.DataFrame) -> pd.DataFrame:
    """Less the few rows in which `x` and `y` agree least: a mistyped row must not hide a copy."""
    ranks = both.rank()
    ranks -= ranks.mean()
    apart = (ranks["x"] * np.sign(ranks["x"] @ ranks["y"]) - ranks["y"]).abs().to_numpy()
    varying = len(both) - both["y"].value_counts().iloc[0]
    slips = varying // 100 + min(varying // 30, 3)
    return both.iloc[np.argsort(apart, kind="stable")[: len(both) - slips]]


def _gives_away(x: Any, y: Any) -> bool:
    is_label = x.dtype == "category"
    if y.dtype != "category" and not is_label:
        both = pd.DataFrame({"x": x.rank() if x.dtype.kind == "M" else x, "y": y}).dropna()
        if len(both) < len(x) / 2 or both["x"].nunique() < 2:
            return False
        kept = _without_slips(both)
        return any(1 - rows.corr().iloc[0, 1] ** 2 < _EXACT for rows in (both, kept, kept.rank()))

    # Sorted by a giveaway, a row has the same target as the next, or the same within one label.
    codes = pd.factorize(x, sort=True)[0]
    order = np.lexsort([np.random.default_rng(0).random(len(x)), codes])
    pairs = np.diff(codes[order]) == 0 if is_label else np.ones(len(x) - 1, bool)
    if pairs.sum() < len(x) / 2:
        return False
    if y.dtype != "category":
        return bool(np.square(np.diff(y.to_numpy()[order])[pairs]).mean() < 2 * _EXACT * y.var())
    labels = pd.factorize(y)[0]
    by_chance = pairs.sum() * (1 - np.square(np.bincount(labels) / len(labels)).sum())
    changes = (np.diff(labels[order]) != 0)[pairs].sum() - (0 if is_label else labels.max())
    return bool(by_chance >= 15 + labels.max() and changes <= 0.005 * by_chance)


def _summands(rows: pd.DataFrame, target: Any) -> dict[str, int]:
    """Columns that, added or subtracted, equal the target in nearly every row; with their signs."""
    numbers = rows.select_dtypes("float")
    x, y = numbers.fillna(0).to_numpy(), target.to_numpy()
    likeliest = np.argsort(-np.abs((y - y.mean()) @ x / (x.std(axis=0) + 1e-300)))
    chosen = list(_independent(x, likeliest[: min(len(x) // 3, 200)]))
    design, trusted = np.column_stack([x[:, chosen], np.ones(len(x))]), np.ones(len(x), bool)
    for _ in range(4):  # A few mistyped rows must not hide the sum.
        slopes = np.linalg.lstsq(design[trusted], y[trusted])[0]
        errors = np.abs(design @ slopes - y)
        trusted = errors <= np.quantile(errors, 0.9)
    signs = np.where(np.abs(np.abs(slopes[:-1]) - 1) < 0.02, np.sign(slopes[:-1]), 0)
    rest = y - x[:, chosen] @ signs
    exact = np.abs(rest - np.median(rest)) <= 1e-3 * np.abs(y - np.median(y)).mean()
    if exact.mean() < 0.95 or exact[y != np.median(y)].mean() < 0.9:
        return {}
    return {
        numbers.columns[i]: int(sign) for i, sign in sorted(zip(chosen, signs, strict=True)) if sign
    }


def _independent(x: Array, order: Array) -> Iterator[int]:
    """Those columns, in `order`, that are no combination of the ones before."""
    centred = x[:, order] - x[:, order].mean(axis=0)
    new = np.abs(np.diag(np.linalg.qr(centred, mode="r")))
    yield from order[new > 1e-8 * np.linalg.norm(centred, axis=0)]
