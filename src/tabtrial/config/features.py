"""The `features` section: which columns, and how each is normalized."""

from typing import Annotated, Any

from tabtrial.config.settings import Name, Names, Settings, rule
from tabtrial.features.normalizers import ZSCORE, Chain


def _is_geography(value: Any) -> bool:
    return isinstance(value, bool) or value == "exact"


class FeatureSet(Settings):
    columns: Names | None = None
    drop: Names = []
    normalize: Chain = ZSCORE
    overrides: dict[Name, Chain] = {}
    ratios: bool | None = None  # By default, both are on with `normalize: auto`.
    geography: Annotated[bool | str, rule(_is_geography, "true, false or exact")] | None = None
