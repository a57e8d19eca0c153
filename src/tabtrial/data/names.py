"""Match column names and category labels as people spell them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from tabtrial.config.settings import BadSetting
from tabtrial.core.errors import Problem, suggest

INDEX = "index"  # The column that an unnamed index of dates becomes.


def name_key(name: str) -> str:
    """`Total Rooms`, `total_rooms` and `total.rooms` are one name."""
    if unnamed := re.fullmatch(r"Unnamed: (\d{1,9})", name):  # As pandas reads a blank name.
        return f"column{int(unnamed[1]) + 1}"
    if name == "__index_level_0__":  # As Parquet stores an index that has no name.
        return INDEX
    return re.sub(r"^#(?=.)|[\s._-]+", "", unicodedata.normalize("NFKC", name).casefold())


def label_key(label: str, keep_case: bool | None = None) -> str:
    """Unless the column says otherwise, `Yes` and `yes` are one label, and `a` and `A` are two."""
    if re.fullmatch(r"-?\d\.\d+e\+1\d|-?\de\+1\d", label):  # Format 1 stored long codes so.
        return str(int(float(label)))
    label = " ".join(unicodedata.normalize("NFKC", label).split())
    return label if (len(label) == 1 if keep_case is None else keep_case) else label.casefold()


def plain_numeral(label: str) -> str:
    """`7` for `07` and `7.0`. Any other label stays as it is."""
    whole = re.fullmatch(r"(-?)0*(\d+)(?:[.,]0+)?", label)
    return whole[1] + whole[2] if whole else label


def plain_fraction(label: str) -> str:
    """`0.5` for `0.50` and `0,5`. Any other label, and `1,250`, stays as it is."""
    fraction = re.fullmatch(r"(-?\d+)(?:\.|,(?!\d{3}$))(\d*[1-9])0*", label)
    return f"{fraction[1]}.{fraction[2]}" if fraction else label


def positions(
    labels: Iterable[str], known: Sequence[str], keep_case: bool | None = None
) -> list[int]:
    """Each label's place in `known`, or -1. `7` finds `7.0`, unless it could mean several."""

    def loose_key(label: str) -> str:
        return plain_fraction(plain_numeral(label_key(label, keep_case)))

    exact = {label_key(label, True): i for i, label in enumerate(known)}
    loose: dict[str, int] = {}
    for i, key in enumerate(map(loose_key, known)):
        loose[key] = -1 if key in loose else i
    return [exact.get(label_key(one, True), loose.get(loose_key(one), -1)) for one in labels]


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


def repeated(names: Iterable[str]) -> frozenset[str]:
    """Those that `distinct` has to number."""
    counts = Counter(" ".join(name.split()) for name in names)
    return frozenset(name for name, count in counts.items() if name and count > 1)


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
