"""The `features` section: which columns, and how each is normalized."""

from tabtrial.normalizers import ZSCORE, Chain
from tabtrial.settings import Name, Names, Settings


class FeatureSet(Settings):
    columns: Names | None = None
    drop: Names = []
    normalize: Chain = ZSCORE
    overrides: dict[Name, Chain] = {}
    ratios: bool | None = None  # By default, both are on with `normalize: auto`.
    geography: bool | None = None
