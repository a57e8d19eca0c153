"""The whole of `params.yaml`."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tabtrial.config.champion import Champion
from tabtrial.config.data import Data
from tabtrial.config.features import FeatureSet
from tabtrial.config.file import read_params, refuse_odd_keys
from tabtrial.config.settings import BadSetting, Name, Settings, parse, rule
from tabtrial.config.split import Split
from tabtrial.config.study import Study
from tabtrial.core import paths
from tabtrial.core.errors import suggest
from tabtrial.models.family import Iterative
from tabtrial.models.metrics import METRICS
from tabtrial.training.grid import recipes, require_all_used
from tabtrial.training.recipe import Recipe

__all__ = ["BLEND", "Params", "check_params", "load_params", "parse_params", "read_params"]

BLEND = "blend"  # Stands where a study's name does, in the leaderboard.
# A user before the host; or, where a password holds a slash, a colon that starts no port.
_CREDENTIALS = re.compile(r"(?i)https?://([^/?#]*@|[^/?#:\[]*:(?!\d*([/?#]|$)).*@)")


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
    def refits(self) -> bool:
        """Whether the finalists are trained again on all but the test rows. In time, they are."""
        return self.split.is_ordered if self.champion.refit is None else self.champion.refit


def load_params(path: Path = paths.PARAMS) -> Params:
    return parse_params(read_params(path))


def parse_params(given: object) -> Params:
    refuse_odd_keys(given)
    return parse(Params, given)


def check_params(params: Params) -> None:
    """Check all that can be checked without the table. This imports what the studies name."""
    for key in ("source", "test_source"):
        if _CREDENTIALS.match(getattr(params.data, key) or ""):
            message = "a password here would reach Git and DVC's cache. Move it to ~/.netrc."
            raise BadSetting(f"data.{key}", message)
    for name, study in params.studies.items():
        # The name becomes a folder, a DVC stage and a word in a shell command.
        if not re.fullmatch(r"\w([\w -]{0,60}\w)?", name) or name in (BLEND, "champion"):
            raise BadSetting(
                "studies",
                f"{name!r} cannot name a study. Use letters, digits, spaces, - and _, "
                "and neither blend nor champion.",
            )
        expanded = recipes(name, study)
        require_all_used(name, study, expanded, params.data.task)
        for recipe in expanded:
            if recipe.features not in params.features:
                remedy = suggest(recipe.features, params.features)
                message = f'unknown feature set "{recipe.features}". {remedy}'
                raise BadSetting(recipe.stated["features"].key, message)
            with recipe.checking(name):
                recipe.family.verify(recipe.settings)


def scores_decisions(params: Params, own: list[Recipe]) -> bool:
    """Whether these recipes are ranked, or stopped, by the class that is chosen."""
    stopping = (r.settings.early_stopping for r in own if isinstance(r.settings, Iterative))
    metrics = [params.data.metric, *(rule.metric for rule in stopping if rule)]
    return any(METRICS[metric].decides for metric in metrics if metric)
