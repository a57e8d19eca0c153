"""Numbers, booleans and dates as normalized values, ratios of them, and missing indicators."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd

from tabtrial.config.data import WRITTEN
from tabtrial.config.features import NormalizerStep
from tabtrial.config.settings import BadSetting
from tabtrial.core.store import Array
from tabtrial.core.threads import slices
from tabtrial.features.derive import numbers
from tabtrial.features.normalizers import OutOfDomain, Scaler, fit_scaler, scaling
from tabtrial.features.transformer import FeatureName, TrainingRows, Transformer
from tabtrial.features.view import View

_ROWS_FOR_RATIOS = 1000  # With fewer, they cost more than they give.
_MOST_RATIOS = 8
_GROWING_TOGETHER = 0.8  # A rank correlation.
_LARGEST = 1e30  # Well inside float32.
_CACHED_VALUES = 32_768


class NumericFeature(Transformer):
    """A normalized column, or a ratio of two. A missing value becomes the training median."""

    kind: Literal["number"] = "number"
    order = 0  # A network embeds its first inputs.
    column: str
    per: str | None = None  # A column to divide it by.
    scaler: Scaler
    fill: float

    @classmethod
    def fit(cls, training: TrainingRows) -> list[Self]:
        plan, fitted = training.plan, []
        for column in plan.columns("number", "boolean", "date"):
            try:
                fitted.append(cls._fit(training.frame, plan.chains[column], column))
                if plan.kinds[column] != "date":
                    fitted[-1].scaler.check(training.dev.rows.frame[column].to_numpy())
            except OutOfDomain as error:
                raise BadSetting(f"features.{plan.name}", f'column "{column}": {error}') from None
        amounts = [name for name in plan.columns("number") if name not in (plan.coordinates or ())]
        quantile = [NormalizerStep.model_validate("quantile")]
        pairs = _growing_together(training.frame, amounts) if plan.ratios else []
        return fitted + [cls._fit(training.frame, quantile, *pair) for pair in pairs]

    @classmethod
    def _fit(
        cls, frame: pd.DataFrame, chain: list[NormalizerStep], column: str, per: str | None = None
    ) -> Self:
        values = numbers(frame[column])
        values = values if per is None else _ratio(values, numbers(frame[per]))
        scaler = fit_scaler(chain, values)
        values = np.sort(values)  # In order, quantiles are looked up ten times as fast.
        if not np.nanmax(values, initial=-np.inf) > values[0]:  # Nothing is known of other values.
            only = float(np.nan_to_num(values[0]))
            scaler = Scaler(steps=[("clip", [only, only]), *scaler.steps])
        scaled = scaler.transform(values)
        present = scaled[~np.isnan(scaled)]
        fill = np.median(present) if len(present) else 0
        return cls(column=column, per=per, scaler=scaler, fill=fill)

    def transform(self, view: View) -> Array:
        return self.together([[self]])(view)[0]

    @property
    def feature_names(self) -> list[FeatureName]:
        columns = (self.column,) if self.per is None else (self.column, self.per)
        return [FeatureName(" / ".join(columns), columns)]

    @property
    def direction(self) -> int | None:
        return self.scaler.direction if self.per is None else None

    @classmethod
    def together(cls, sets: Sequence[Sequence[Self]]) -> Callable[[View], list[Array]]:
        return _in_one_pass(sets, _imputed)

    @classmethod
    def estimated_inputs(cls, frame: pd.DataFrame, kinds: Mapping[str, str], located: bool) -> int:
        return sum(kind not in WRITTEN for kind in kinds.values())


class MissingIndicator(Transformer):
    """Whether a number is missing, if it was in some training rows."""

    kind: Literal["gap"] = "gap"
    order = 20
    number: NumericFeature

    @classmethod
    def fit(cls, training: TrainingRows) -> list[Self]:
        def has_gaps(number: NumericFeature) -> bool:
            values = numbers(training.frame[number.column])
            if "missing" in dict(number.scaler.steps):
                values = number.scaler.transform(values)
            return 0 < int(np.isnan(values).sum()) < len(values)

        plain = (one for one in training.fitted(NumericFeature)[0] if one.per is None)
        return [cls(number=number) for number in plain if has_gaps(number)]

    def transform(self, view: View) -> Array:
        return self.together([[self]])(view)[0]

    @property
    def feature_names(self) -> list[FeatureName]:
        return [FeatureName(f"{self.number.column} is missing", (self.number.column,))]

    @property
    def direction(self) -> int:
        return 0

    @classmethod
    def together(cls, sets: Sequence[Sequence[Self]]) -> Callable[[View], list[Array]]:
        of_sets = [[indicator.number for indicator in own] for own in sets]
        return _in_one_pass(of_sets, lambda scaled, _: np.isnan(scaled))


def _imputed(scaled: Array, fills: Array) -> Array:
    return np.clip(np.where(np.isnan(scaled), fills, scaled), -_LARGEST, _LARGEST)


def _in_one_pass(
    sets: Sequence[Sequence[NumericFeature]], finish: Callable[[Array, Array], Array]
) -> Callable[[View], list[Array]]:
    """Features of one formula are scaled at once, whatever their fold. `finish(scaled, fills)`."""
    features = [feature for own in sets for feature in own]
    named = (name for one in features for name in (one.column, one.per) if name is not None)
    columns = tuple(dict.fromkeys(named))
    place = {name: i for i, name in enumerate(columns)}
    ends = list(itertools.pairwise(np.cumsum([0, *map(len, sets)]).tolist()))

    def batch(members: list[int]) -> Callable[[Array, Array], None]:
        own, outputs = [features[i] for i in members], np.array(members)
        above = np.array([place[one.column] for one in own])
        below = np.array([place[one.per] for one in own if one.per is not None])
        scale, fills = scaling([one.scaler for one in own]), np.array([[one.fill] for one in own])

        def fill_in(values: Array, inputs: Array) -> None:
            for rows in slices(values.shape[1], max(_CACHED_VALUES // len(own), 16)):
                raw = values[above, rows]
                raw = _ratio(raw, values[below, rows]) if len(below) else raw
                inputs[outputs, rows] = finish(scale(raw), fills)

        return fill_in

    alike = defaultdict[Hashable, list[int]](list)
    for i, feature in enumerate(features):
        alike[feature.per is None, feature.scaler.formula].append(i)
    batches = list(map(batch, alike.values()))

    def transform(view: View) -> list[Array]:
        inputs = np.empty((len(features), len(view)), np.float32)
        for fill_in in batches:
            fill_in(view.numbers(columns), inputs)
        return [inputs[start:stop] for start, stop in ends]

    return transform


def _growing_together(frame: pd.DataFrame, columns: list[str]) -> list[tuple[str, str]]:
    """Amounts such as rooms and households say most as one per the other."""
    sample = frame[columns].iloc[:: 1 + len(frame) // 3000]
    amounts = sample.loc[:, (sample.min() >= 0) & ((sample > 0).mean() > 0.9) & (sample.skew() > 1)]
    if amounts.shape[1] < 2 or len(sample) < _ROWS_FOR_RATIOS:
        return []
    ranks = amounts.rank()
    together = np.triu(np.corrcoef(ranks.fillna(ranks.mean()), rowvar=False), 1)
    closest = np.argsort(-together, axis=None, kind="stable")[:_MOST_RATIOS]
    return [
        (amounts.columns[a], amounts.columns[b])
        for a, b in zip(*np.unravel_index(closest, together.shape), strict=True)
        if together[a, b] > _GROWING_TOGETHER
    ]


def _ratio(values: Array, per: Array) -> Array:
    with np.errstate(all="ignore"):
        found = values / per
    return np.where(np.isfinite(found), found, np.nan)


TRANSFORMERS = [NumericFeature, MissingIndicator]
