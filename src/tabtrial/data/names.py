"""Match column names and category labels as people spell them."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from tabtrial.errors import Problem, suggest
from tabtrial.settings import BadSetting


def name_key(name: str) -> str:
    """`Total Rooms`, `total_rooms` and `total.rooms` are one name."""
    if unnamed := re.fullmatch(r"Unnamed: (\d{1,9})", name):  # As pandas reads a blank name.
        return f"column{int(unnamed[1]) + 1}"
    return re.sub(r"^#(?=.)|[\s._-]+", "", unicodedata.normalize("NFKC", name).casefold())


def label_key(label: str) -> str:
    """`Yes` and `yes` are one label. Single letters keep their case, and codes their zeros."""
    if re.fullmatch(r"-?\d\.\d+e\+1\d|-?\de\+1\d", label):  # Format 1 stored long codes so.
        return str(int(float(label)))
    label = " ".join(unicodedata.normalize("NFKC", label).split())
    return label.casefold() if len(label) > 1 else label


def plain_numeral(label: str) -> str:
    """`7` for `07` and `7.0`. Any other label stays as it is."""
    whole = re.fullmatch(r"(-?)0*(\d+)(?:[.,]0+)?", label)
    return whole[1] + whole[2] if whole else label


def positions(labels: Iterable[str], known: Sequence[str]) -> list[int]:
    """Each label's place in `known`, or -1. `7` finds `7.0`, unless it could mean several."""
    exact = {label_key(label): i for i, label in enumerate(known)}
    plain: dict[str, int] = {}
    for key, i in exact.items():
        plain[plain_numeral(key)] = -1 if plain_numeral(key) in plain else i
    return [exact.get(key, plain.get(plain_numeral(key), -1)) for key in map(label_key, labels)]


def distinct(names: Iterable[str]) -> list[str]:
    """Number the blank names by position, and the repeated ones by repeat."""
    taken: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = stem = " ".join(given.split()) or f"column_{position}"
        repeat = 1
        while name in taken:
            repeat += 1
            name = f"{stem}_{repeat}"
        taken[name] = None
    return list(taken)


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


def choose(names: list[str], likely: list[str], stated: str | None, option: str, file: str) -> str:
    """One of an archive's files, or of a workbook's sheets."""
    if stated is not None:
        if stated not in names:
            raise Problem(f'{file}: there is no {option} "{stated}". {suggest(stated, names)}')
        return stated
    candidates = likely or names
    if len(candidates) != 1:
        raise Problem(
            f"{file}: it holds {len(candidates)} tables ({', '.join(candidates[:8])}). "
            f"Choose one with --{option} (data.{option} in params.yaml)."
        )
    return candidates[0]
