"""The settings that say how a file is read."""

import codecs
from typing import Annotated

from pydantic import AfterValidator

from tabtrial.config.settings import Name, Names, Settings, one_of


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f'unknown encoding "{name}". Try cp1252, cp949 or utf-16.') from None
    return codecs.lookup(name).name


def _separator(name: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(name, name)
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise ValueError(f'{name!r} is not allowed. Give one character, "tab" or "space".')
    return character


class Reading(Settings):
    """What settles an ambiguous file. Each of these is also an option of `init` and `predict`."""

    encoding: Annotated[str, AfterValidator(_known_encoding)] = "utf-8"
    separator: Annotated[str, AfterValidator(_separator)] | None = None
    decimal: Annotated[str, one_of("decimal mark", ".", ",")] | None = None
    day_first: bool | None = None
    header: bool | None = None
    names: Names | None = None
    sheet: Name | None = None
    member: str | None = None
    missing: Names = []
    not_missing: Names = []
