"""The optimizer that a recipe names: built in, Keras's, or the user's own."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from tabtrial.config.settings import BadSetting, is_number
from tabtrial.core.imports import blame, parameters_of, resolve
from tabtrial.models.families.network.optimizer import Optimizer
from tabtrial.models.family import bad_argument

_OURS = ("self", "learning_rate", "name", "args", "kwargs")


def import_optimizer(path: str, given: Mapping[str, Any]) -> tuple[Optimizer, dict[str, float]]:
    """It, and the settings that it will find in `now`. `given` is the recipe's `settings`."""
    found: Any = resolve(path)
    if isinstance(found, tuple) and len(found) == 2 and all(map(callable, found)):
        found = _pair(*found)
    if isinstance(found, Optimizer):
        for name, value in given.items():
            if name not in found.settings:
                raise bad_argument(path, name, list(found.settings))
            if not (is_number(value) or isinstance(value, bool)):
                raise BadSetting(f"settings.{name}", f"{value!r} is not allowed. Give a number.")
        return found, {**found.settings, **given}

    if not (hasattr(found, "__mro__") and hasattr(found, "stateless_apply")):
        message = "Name a Keras optimizer's class, or a tabtrial.Optimizer."
        raise BadSetting("optimizer", f"{path} is not an optimizer. {message}")
    from tabtrial.models.families.network.keras_optimizer import as_pure_pair

    inherited = (parameters_of(base.__init__) for base in found.__mro__[:-1])
    known = [name for names in inherited for name in names if name not in _OURS]
    if (name := "gradient_accumulation_steps") in given:
        raise BadSetting(f"settings.{name}", "it cannot be compiled. Raise batch_size.")
    if "learning_rate" in given:
        raise BadSetting("settings.learning_rate", "move it out of settings, where it is searched.")
    for name in given:
        if name not in known:
            raise bad_argument(path, name, list(dict.fromkeys(known)))
    with blame(path):
        found(**given)
    return as_pure_pair(found, json.dumps(given, sort_keys=True)), {}


_pair = cache(Optimizer)  # The same pair is the same optimizer, which then compiles once.
