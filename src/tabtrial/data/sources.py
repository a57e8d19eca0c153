"""Bring a source to a local file: a path as it is, a URL by download."""

import hashlib
import re
import stat
from pathlib import Path

from tabtrial.core.errors import Problem, redact


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def local_path(source: str) -> Path:
    path = Path(source).expanduser()
    if not path.is_file() and not path.is_dir():
        raise Problem(
            f"{source}: there is no such file. Check the path or http(s) URL in data.source; "
            "in a new clone, run `dvc pull`."
        )
    return path


def parts_of(folder: Path) -> list[Path]:
    """A folder's files, less those that writers keep for themselves, such as `_SUCCESS`.

    Links are followed. Whatever cannot be listed or reached is an error, never fewer rows.
    """
    parts, waiting, seen = list[Path](), [folder], dict[Path, Path]()
    while waiting:
        place = waiting.pop()
        if (first := seen.setdefault(place.resolve(), place)) != place:
            raise Problem(f"{place} and {first} are one folder. Remove the link between them.")
        for path in place.iterdir():
            if path.name[0] not in "._" or re.match(r"_\w*=", path.name):  # `_year=2024` has rows.
                (waiting if stat.S_ISDIR(path.stat().st_mode) else parts).append(path)
    return sorted(parts)


def checksum_of(path: Path, algorithm: str = "sha256") -> str:
    """Of a file, or of the names and checksums of a folder's parts."""
    if path.is_dir():
        parts = (f"{p.relative_to(path).as_posix()} {checksum_of(p)}\n" for p in parts_of(path))
        return f"{algorithm}:{hashlib.new(algorithm, ''.join(parts).encode()).hexdigest()}"
    with path.open("rb") as file:
        return f"{algorithm}:{hashlib.file_digest(file, algorithm).hexdigest()}"


def obtain(source: str, checksum: str | None, spare: Path) -> Path:
    """The source as a verified local file. A download is written to `spare`."""
    if is_url(source):
        # Most projects download nothing, and `check` runs on every `dvc repro`.
        from tabtrial.data.download import download

        versions = download(source, spare)
    else:
        versions = [local_path(source)]
    if not checksum:
        return versions[0]
    algorithm, _, digest = checksum.lower().rpartition(":")
    found = [checksum_of(path, algorithm or "sha256") for path in versions]
    for path, own in zip(versions, found, strict=True):
        if own.endswith(f":{digest}"):
            return path
    raise Problem(
        f"{redact(source)}: its checksum is {found[0]}, not {checksum}. "
        "If the file is meant to have changed, update data.checksum."
    )
