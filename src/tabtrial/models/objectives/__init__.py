"""The objectives. Each module names its own as `OBJECTIVE`, and nothing else names them."""

from functools import cache
from typing import Any

from tabtrial.config.settings import Unused, require_known
from tabtrial.core.imports import discover
from tabtrial.models.objective import Objective


@cache
def all_objectives() -> dict[str, type[Objective]]:
    return {one.model_fields["kind"].default: one for one in discover(__name__, "OBJECTIVE")}


def parse_objective(given: Any) -> Objective:
    """From its kind, such as `absolute`, or from its kind with its settings."""
    if isinstance(given, Objective):
        return given
    settings = Objective.expand(given)
    name = str(settings.get("kind") if isinstance(settings, dict) else given)
    kind = all_objectives()[require_known(name, "loss", all_objectives())]
    of_any = {key for other in all_objectives().values() for key in other.model_fields}
    for key in sorted(of_any & set(settings) - set(kind.model_fields)):
        raise Unused(key, f'{name} has no "{key}". Remove it.')
    return kind.model_validate(settings)
