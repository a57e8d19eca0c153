"""Check a feature set against the table, and fit it on training rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from tabtrial.config.data import WRITTEN
from tabtrial.config.features import FeatureSet
from tabtrial.config.settings import BadSetting
from tabtrial.core.store import Array
from tabtrial.data.names import require
from tabtrial.features.encoders import (
    ONE_HOT_LEVELS,
    NumericFeature,
    TrainingRows,
    fit_category,
    fit_cycles,
    fit_number,
    fit_ratios,
)
from tabtrial.features.encoding import Encoder, Features
from tabtrial.features.fit_geography import fit_geography
from tabtrial.features.geography import GEOGRAPHY_INPUTS
from tabtrial.features.normalizers import OutOfDomain, Step
from tabtrial.features.words import TEXT_INPUTS, TextFeatures


@dataclass(frozen=True)
class FeaturePlan:
    """A feature set, checked against the table's columns."""

    name: str
    kinds: dict[str, str]
    chains: dict[str, list[Step]]
    ratios: bool
    coordinates: list[str] | None
    exact: bool  # Whether geography keeps single rows.

    @property
    def texts(self) -> list[str]:
        return [column for column, kind in self.kinds.items() if kind == "text"]

    def most_inputs(self, frame: pd.DataFrame) -> int:
        return most_inputs(frame, self.kinds, bool(self.coordinates))

    def without(self, column: str) -> FeaturePlan:
        kinds = {name: kind for name, kind in self.kinds.items() if name != column}
        coordinates = None if column in (self.coordinates or ()) else self.coordinates
        return replace(self, kinds=kinds, coordinates=coordinates)


def plan_features(
    name: str,
    wanted: FeatureSet,
    kinds: Mapping[str, str],
    target: str,
    coordinates: list[str] | None,
) -> FeaturePlan:
    def resolve(column: str, key: str) -> str:
        if (found := require(column, kinds, f"features.{name}.{key}")) == target and key != "drop":
            message = f'"{found}" is the target, which would leak. Remove it.'
            raise BadSetting(f"features.{name}.{key}", message)
        return found

    listed = kinds if wanted.columns is None else [resolve(c, "columns") for c in wanted.columns]
    dropped = {target, *(resolve(column, "drop") for column in wanted.drop)}
    chosen = {column: kinds[column] for column in listed if column not in dropped}
    if not chosen:
        raise BadSetting(f"features.{name}", "no column is left. Keep at least one.")

    chains = dict.fromkeys(chosen, wanted.normalize)
    for column, chain in wanted.overrides.items():
        if chosen.get(found := resolve(column, "overrides"), "category") in WRITTEN:
            message = f'"{found}" is not one of this set\'s numbers. Remove its entry.'
            raise BadSetting(f"features.{name}.overrides", message)
        chains[found] = chain

    located = coordinates is not None and set(coordinates) <= set(chosen)
    if wanted.geography and not located:
        message = "this needs data.coordinates, and both of them among the set's columns."
        raise BadSetting(f"features.{name}.geography", message)
    auto = any(step.name == "auto" for step in wanted.normalize)
    geography = located and (auto if wanted.geography is None else wanted.geography)
    ratios = auto if wanted.ratios is None else wanted.ratios
    return FeaturePlan(
        name, chosen, chains, ratios, coordinates if geography else None, geography == "exact"
    )


def fit_features(
    plan: FeaturePlan,
    rows: TrainingRows,
    others: pd.DataFrame,
    texts: Iterable[tuple[TextFeatures, Array]],
) -> tuple[Features, dict[int, Array]]:
    """The fitted set and, by encoder's place, the training rows' inputs where those are special.

    `others` are only checked, for `log`. `texts` come fitted, since they are the same in every set.
    """
    fitted: list[tuple[Encoder, Array | None]] = list(texts)
    for column, kind in plan.kinds.items():
        if kind in WRITTEN:
            fitted += fit_category(column, rows) if kind == "category" else []
            continue
        try:
            encoders = fit_number(column, plan.chains[column], rows)
            if isinstance(encoders[0], NumericFeature) and kind != "date":
                encoders[0].scaler.check(others[column].to_numpy())
        except OutOfDomain as error:
            raise BadSetting(f"features.{plan.name}", f'column "{column}": {error}') from None
        cycles = fit_cycles(column, rows) if kind == "date" else []
        fitted += [(encoder, None) for encoder in (*encoders, *cycles)]

    if plan.ratios:
        amounts = [
            c
            for c, kind in plan.kinds.items()
            if kind == "number" and c not in (plan.coordinates or ())
        ]
        fitted += [(encoder, None) for encoder in fit_ratios(amounts, rows)]
    if plan.coordinates:
        context = [
            encoder
            for encoder, _ in fitted
            if isinstance(encoder, NumericFeature) and encoder.column not in plan.coordinates
        ]
        fitted += fit_geography(plan.coordinates, context, rows, plan.exact)
    fitted.sort(key=lambda pair: not isinstance(pair[0], NumericFeature))
    features = Features(columns=list(plan.kinds), encoders=[encoder for encoder, _ in fitted])
    return features, {place: own for place, (_, own) in enumerate(fitted) if own is not None}


def most_inputs(frame: pd.DataFrame, kinds: Mapping[str, str], located: bool) -> int:
    """About how many inputs the columns in `kinds` will give, to size a job before it starts."""

    def width(column: str) -> int:
        if kinds[column] == "category":
            return int(min(frame[column].nunique(), ONE_HOT_LEVELS + 2))
        return TEXT_INPUTS if kinds[column] == "text" else 1

    return sum(map(width, kinds)) + GEOGRAPHY_INPUTS * located
