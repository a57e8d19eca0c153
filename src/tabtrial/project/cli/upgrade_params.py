"""Mend the settings of an older `params.yaml` that are now errors, and keep the rest as written."""

import copy
import io
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.events import AliasEvent

from tabtrial.config.params import load_params
from tabtrial.config.settings import BadSetting, UnknownSetting, UnusedSetting
from tabtrial.core import paths
from tabtrial.core.errors import Problem
from tabtrial.core.imports import names_code
from tabtrial.training.check import check_params

_MOST_VALUES = 100_000  # Aliases of aliases can multiply without bound.
_Trail = list[tuple[CommentedMap, Any]]  # From the top down: each mapping, and the key taken in it.


def upgrade_params(content: bytes) -> tuple[bytes, list[str]]:
    """The mended file, and a line on each change."""
    if not _fault_in(content):
        return content, []
    text, notes, removed = content.decode().replace("\r\n", "\n"), [], set()
    if any(isinstance(event, AliasEvent) for event in YAML().parse(text)):
        text = _dumped(_written_out(_loaded(text), count()))
        notes.append(f"{paths.PARAMS}: each alias is now written out in full.")

    while fault := _fault_in(text.encode()):
        # A setting that is required takes with it the one that holds it.
        key = fault.key.rpartition(".")[0] if fault.key in removed else fault.key
        trail = _trail(_loaded(text), key)
        if trail and not isinstance(trail[-1][1], str):
            text = _quoted(text, trail)
            notes.append(f"{paths.PARAMS}: {key} is now in quotes, as DVC needs.")
        elif trail and _may_go(trail, fault):
            text = _commented_out(text, key)
            removed.add(key)
            why = fault.message.removesuffix(" Remove it.")
            notes.append(f"{paths.PARAMS}: {key} is now commented out: {why}")
        else:
            raise Problem(f"{fault} Then upgrade again; nothing was changed.")
    return text.encode(), notes


def _fault_in(content: bytes) -> BadSetting | None:
    with TemporaryDirectory() as scratch:
        (draft := Path(scratch, paths.PARAMS)).write_bytes(content)
        try:
            check_params(load_params(draft))
        except BadSetting as fault:
            return fault
        except Problem as problem:
            raise Problem(str(problem).replace(str(draft), str(paths.PARAMS))) from None
    return None


def _may_go(trail: _Trail, fault: BadSetting) -> bool:
    """One setting may. A source, a whole study, or what waits for a package or a plugin may not."""
    keys, (mapping, key) = [key for _, key in trail], trail[-1]
    if len(keys) <= (2 if keys[0] in ("studies", "features") else 1):
        return False
    if key in ("source", "test_source") or isinstance(fault, UnknownSetting):
        return False
    return isinstance(fault, UnusedSetting) or not names_code([key, mapping[key]])


def _trail(node: Any, dotted: str) -> _Trail:
    """Empty if there is no such key. A key may itself hold dots."""
    for key in node if isinstance(node, CommentedMap) else ():
        if dotted == str(key):
            return [(node, key)]
        if dotted.startswith(f"{key}.") and (rest := _trail(node[key], dotted[len(f"{key}.") :])):
            return [(node, key), *rest]
    return []


def _quoted(text: str, trail: _Trail) -> str:
    mapping, key = trail[-1]
    (row, column), lines = mapping.lc.key(key), text.split("\n")
    lines[row] = lines[row][:column] + re.sub(r"^[^\s:,}]*", f'"{key}"', lines[row][column:])
    return "\n".join(lines)


def _commented_out(text: str, dotted: str) -> str:
    trail = _trail(_loaded(text), dotted)
    if any(mapping.fa.flow_style() for mapping, _ in trail):  # It needs lines of its own.
        for mapping, _ in trail:
            mapping.fa.set_block_style()
        text = _dumped(trail[0][0])
        trail = _trail(_loaded(text), dotted)
    mapping, key = trail[-1]
    (first, column), lines = mapping.lc.key(key), text.split("\n")
    for row, line in enumerate(lines[first:], first):
        if row > first and re.match(r"\s*(#|$)", line):
            continue
        if row > first and not re.match(rf" {{{column}}}(\s|- |[\]}}])", line):
            break
        lines[row] = f"{line[:column]}# {line[column:]}"
    return "\n".join(lines)


def _written_out(node: Any, values: Iterator[int]) -> Any:
    """A copy in which nothing is shared or merged in, with the comments."""
    if next(values) > _MOST_VALUES:
        raise Problem(f"{paths.PARAMS}: its aliases make over {_MOST_VALUES:,} values. Use fewer.")
    fresh: Any
    if isinstance(node, CommentedMap):
        fresh = CommentedMap((key, _written_out(value, values)) for key, value in node.items())
    elif isinstance(node, CommentedSeq):
        fresh = CommentedSeq(_written_out(value, values) for value in node)
    else:
        if hasattr(node, "yaml_set_anchor"):
            node.yaml_set_anchor(None)
        return node
    for part in (node.ca, node.fa):
        setattr(fresh, part.attrib, copy.deepcopy(part))
    return fresh


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 10_000
    yaml.representer.ignore_aliases = lambda _: True
    return yaml


def _loaded(text: str) -> Any:
    return _yaml().load(text)


def _dumped(document: Any) -> str:
    _yaml().dump(document, text := io.StringIO())
    return text.getvalue()
