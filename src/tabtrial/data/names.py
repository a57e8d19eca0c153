"""Match column names and category labels as people spell them."""

import re
import unicodedata
from collections.abc import Collection

from tabtrial.errors import suggest
from tabtrial.settings import BadSetting


def name_key(name: str) -> str:
    """`Total Rooms`, `total_rooms` and `total.rooms` are one name."""
    return re.sub(r"[\s._-]+", "", unicodedata.normalize("NFKC", name).casefold())


def label_key(label: str) -> str:
    """`Yes` and `yes` are one label, as are `7` and `7.0`. Single letters keep their case."""
    if whole := re.fullmatch(r"(-?)0*(\d+)(?:[.,]0+)?", label):
        return whole[1] + whole[2]
    label = " ".join(unicodedata.normalize("NFKC", label).split())
    return label.casefold() if len(label) > 1 else label


def find(name: str, columns: Collection[str]) -> str | None:
    """The column that `name` means: itself, or else the only one that is spelt nearly the same."""
    if name in columns:
        return name
    alike = [column for column in columns if name_key(column) == name_key(name)]
    return alike[0] if len(alike) == 1 else None


def require(name: str, columns: Collection[str], key: str) -> str:
    """The column that the setting `key` names."""
    if (column := find(name, columns)) is None:
        raise BadSetting(key, f'unknown column "{name}". {suggest(name, columns)}')
    return column
