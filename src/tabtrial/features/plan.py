"""Check a feature set's settings against the table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from tabtrial.config.data import WRITTEN, Data
from tabtrial.config.features import FeatureSet, NormalizerStep
from tabtrial.config.settings import BadSetting
from tabtrial.data.names import require
from tabtrial.features.derive import sources_of
from tabtrial.features.view import are_degrees
from tabtrial.split.sets import DevSet, Folds


@dataclass(frozen=True)
class FeaturePlan:
    """A feature set, by the table's own names and with every default settled."""

    name: str
    kinds: dict[str, str]
    chains: dict[str, list[NormalizerStep]]
    ratios: bool
    arithmetic: int
    coordinates: list[str] | None
    exact: bool  # Whether geography keeps single rows.

    def columns(self, *kinds: str) -> list[str]:
        return [column for column, kind in self.kinds.items() if kind in kinds]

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
    position = coordinates if geography else None
    return FeaturePlan(
        name, chosen, chains, ratios, wanted.arithmetic, position, geography == "exact"
    )


def plan_sets(data: Data, sets: Mapping[str, FeatureSet], dev: DevSet) -> dict[str, FeaturePlan]:
    schema, frame = dev.folds.table, dev.rows.frame
    derived = sources_of(data.derive, schema.kinds, schema.target)
    kinds = schema.kinds | dict.fromkeys(derived, "number")
    if data.exposure:  # As an input too, it would keep totals from being in proportion to it.
        del kinds[require(data.exposure, kinds, "data.exposure")]
    if position := coordinates_of(data, dev.folds):
        are_numbers = all(kinds[name] == "number" for name in position)
        given = frame[position].notna().all(axis=1).sum()
        if not are_numbers or are_degrees(frame, position).sum() < 0.8 * given:
            message = (
                f"{' with '.join(position)} does not hold degrees. Give [latitude, longitude]."
            )
            raise BadSetting("data.coordinates", message)
    return {
        name: plan_features(name, wanted, kinds, schema.target, position)
        for name, wanted in sets.items()
    }


def coordinates_of(data: Data, folds: Folds) -> list[str] | None:
    names = data.coordinates
    return names and [require(name, folds.table.kinds, "data.coordinates") for name in names]
