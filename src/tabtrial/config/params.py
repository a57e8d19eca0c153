"""The whole of `params.yaml`. `training/check.py` checks the names of metrics and models."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from tabtrial.config.data import Data
from tabtrial.config.features import FeatureSet
from tabtrial.config.file import read_params, refuse_odd_keys
from tabtrial.config.settings import Name, Positive, Settings, is_number, parse, rule
from tabtrial.config.split import Split
from tabtrial.config.study import Study
from tabtrial.core import paths

BLEND = "blend"  # Stands where a study's name does, in the leaderboard.


def _is_threshold(value: Any) -> bool:
    return value == "f1" or (is_number(value) and 0 < value < 1)


Threshold = Annotated[float | str, rule(_is_threshold, "a probability between 0 and 1, or f1")]


class Champion(Settings):
    blend: Annotated[int, Field(ge=1, le=10)] = 4
    test_all: bool = False
    refit: bool | None = None  # By default, the champion is refitted only once it is tested.
    variant: Name | None = None
    costs: dict[Name, Positive] = {}
    threshold: Threshold | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.costs and self.threshold:
            raise ValueError("costs and threshold both decide the prediction. Remove one.")
        return self


def is_plain_name(name: object) -> bool:
    return bool(re.fullmatch(r"[\w-]{1,100}", str(name)))


class Params(Settings):
    name: Annotated[Name, rule(is_plain_name, "letters, digits, - and _")] = "tabtrial"
    data: Data
    split: Split
    features: Annotated[dict[Name, FeatureSet], Field(min_length=1)]
    studies: Annotated[dict[Name, Study], Field(min_length=1)]
    champion: Champion = Champion()

    @property
    def tests_a_refit(self) -> bool:
        """Whether the finalists are trained again on all but the test rows. In time, they are."""
        return self.split.is_ordered if self.champion.refit is None else self.champion.refit


def load_params(path: Path = paths.PARAMS) -> Params:
    return parse_params(read_params(path))


def parse_params(given: object) -> Params:
    refuse_odd_keys(given)
    return parse(Params, given)
