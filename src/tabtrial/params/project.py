"""The whole of `params.yaml`."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from tabtrial import paths
from tabtrial.data.settings import Data
from tabtrial.errors import Problem, suggest
from tabtrial.features.settings import FeatureSet
from tabtrial.params.study import Study
from tabtrial.settings import BadSetting, Name, Settings, parse, rule
from tabtrial.splitting.settings import Split

BLEND = "blend"  # Stands where a study's name does, in the leaderboard.


def is_plain_name(name: object) -> bool:
    return bool(re.fullmatch(r"[\w-]{1,100}", str(name)))


class Champion(Settings):
    blend: Annotated[int, Field(ge=1, le=10)] = 4
    test_all: bool = False


class Params(Settings):
    name: Annotated[Name, rule(is_plain_name, "letters, digits, - and _")] = "tabtrial"
    data: Data
    split: Split
    features: Annotated[dict[Name, FeatureSet], Field(min_length=1)]
    studies: Annotated[dict[Name, Study], Field(min_length=1)]
    champion: Champion = Champion()


def load_params(path: Path = paths.PARAMS) -> Params:
    return parse_params(read_params(path))


def read_params(path: Path) -> Any:
    """As the user wrote them. YAML 1.2, like DVC, so that `1e-3` is a number."""
    try:
        return YAML(typ="safe").load(path)
    except YAMLError as error:
        raise Problem(f"{path}: {' '.join(str(error).split())}. Fix the YAML there.") from None


def parse_params(given: object) -> Params:
    """Check all that can be checked without the table."""
    params = parse(Params, given)
    for name, study in params.studies.items():
        # The name becomes a folder, a DVC stage and a word in a shell command.
        if not re.fullmatch(r"\w([\w -]{0,60}\w)?", name) or name in (BLEND, "champion"):
            raise BadSetting(
                "studies",
                f"{name!r} cannot name a study. Use letters, digits, spaces, - and _, "
                "and neither blend nor champion.",
            )
        for recipe in study.recipes(name):
            if recipe.features not in params.features:
                remedy = suggest(recipe.features, params.features)
                message = f'unknown feature set "{recipe.features}". {remedy}'
                raise BadSetting(f"studies.{name}.features", message)
    return params
