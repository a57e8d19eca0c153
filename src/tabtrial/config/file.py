"""Read `params.yaml`, and refuse the YAML that DVC would mishandle."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from tabtrial.config.settings import BadSetting
from tabtrial.core.errors import Problem

_DEEPEST = 20


def read_params(path: Path) -> Any:
    """As the user wrote them. YAML 1.2, like DVC, so that `1e-3` is a number."""
    try:
        text = path.read_text("utf-8")
        _refuse_aliases_and_depth(text)
        return YAML(typ="safe").load(text)
    except (YAMLError, UnicodeError) as error:
        said = " ".join(str(error).split()).replace('in "<unicode string>", ', "")
        raise Problem(f"{path}: {said}. Fix the YAML there.") from None


def refuse_odd_keys(given: Any, *place: str) -> None:
    """DVC passes over a study that a number names, and crashes on keys of two types."""
    if not isinstance(given, dict):
        return
    odd = [key for key in given if not isinstance(key, str)]
    all_numbers = all(isinstance(key, int | float) for key in given)
    if odd and (place == ("studies",) or not all_numbers):
        message = f'DVC needs the key {odd[0]} to be text. Write it in quotes: "{odd[0]}".'
        raise BadSetting(".".join([*place, str(odd[0])]), message)
    for key, value in given.items():
        refuse_odd_keys(value, *place, str(key))


@dataclass
class _Open:
    """A mapping or a list that the parser is inside."""

    is_mapping: bool
    nodes: int = 0
    key: str = ""


def _refuse_aliases_and_depth(text: str) -> None:
    """From the parser's events, before anything is built: aliases can multiply without bound."""
    inside: list[_Open] = []
    shared: set[str] = set()
    for event in YAML(typ="safe").parse(text):
        if isinstance(event, events.CollectionEndEvent):
            inside.pop()
        if not isinstance(event, events.NodeEvent):
            continue
        if inside:
            if inside[-1].is_mapping and inside[-1].nodes % 2 == 0:
                inside[-1].key = str(getattr(event, "value", ""))
            inside[-1].nodes += 1
        if isinstance(event, events.AliasEvent) and event.anchor in shared:
            raise BadSetting(
                ".".join(level.key for level in inside if level.key not in ("", "<<")),
                f"`dvc exp run -S` on the alias *{event.anchor} would change its source too. "
                "Write the settings out.",
            )
        if isinstance(event, events.CollectionStartEvent):
            shared.add(event.anchor)
            inside.append(_Open(isinstance(event, events.MappingStartEvent)))
        if len(inside) > _DEEPEST:
            place = f"line {event.start_mark.line + 1}"
            raise BadSetting(place, f"it is nested more than {_DEEPEST} deep. Flatten it.")
