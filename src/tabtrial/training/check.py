"""Check all of `params.yaml` that can be checked without the table."""

import re

from tabtrial.config.params import BLEND, Params
from tabtrial.config.settings import BadSetting, setting
from tabtrial.core.errors import suggest
from tabtrial.core.imports import is_import_path, resolve
from tabtrial.features.normalizers import check_chain, check_target_chain
from tabtrial.models.family import Iterative
from tabtrial.models.metrics import METRICS
from tabtrial.models.task import require_metric
from tabtrial.training.grid import recipes, require_all_used
from tabtrial.training.recipe import Recipe


def check_params(params: Params) -> None:
    """This imports what the studies name."""
    for key in ("source", "test_source"):
        if _CREDENTIALS.match(getattr(params.data, key) or ""):
            message = "a password here would reach Git and DVC's cache. Move it to ~/.netrc."
            raise BadSetting(f"data.{key}", message)
    metric, task = params.data.metric, params.data.stated_task
    if metric and is_import_path(metric):
        with setting("data.metric"):
            resolve(metric)
    elif metric and task:  # Otherwise the table must first show which metrics suit it.
        require_metric(metric, task, "data.metric")
    with setting("data.normalize_target"):
        check_target_chain(params.data.normalize_target)
    for name, features in params.features.items():
        overrides = {f"overrides.{column}": chain for column, chain in features.overrides.items()}
        for key, chain in ({"normalize": features.normalize} | overrides).items():
            with setting(f"features.{name}.{key}"):
                check_chain(chain)
    _check_studies(params)


def _check_studies(params: Params) -> None:
    for name, study in params.studies.items():
        # The name becomes a folder, a DVC stage and a word in a shell command.
        if not re.fullmatch(r"\w([\w -]{0,60}\w)?", name) or name in (BLEND, "champion"):
            raise BadSetting(
                "studies",
                f"{name!r} cannot name a study. Use letters, digits, spaces, - and _, "
                "and neither blend nor champion.",
            )
        expanded = recipes(name, study)
        require_all_used(name, study, expanded, params.data.stated_task)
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
    return any(METRICS[metric].decides for metric in metrics if metric in METRICS)


# A user before the host; or, where a password holds a slash, a colon that starts no port.
_CREDENTIALS = re.compile(r"(?i)https?://([^/?#]*@|[^/?#:\[]*:(?!\d*([/?#]|$)).*@)")
