"""Bring a source to a local file: a path as it is, a URL by download."""

import hashlib
import time
from pathlib import Path

from tabtrial import limits
from tabtrial.errors import Problem, redact

ATTEMPTS = 4
RETRY_SECONDS = 0.5
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def local_path(source: str) -> Path:
    path = Path(source).expanduser()
    if not path.is_file():
        raise Problem(
            f"{source}: there is no such file. Check the path or http(s) URL in data.source; "
            "in a new clone, run `dvc pull`."
        )
    return path


def checksum_of(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return f"{algorithm}:{hashlib.file_digest(file, algorithm).hexdigest()}"


def obtain(source: str, checksum: str | None, spare: Path) -> Path:
    """The source as a verified local file. A download is written to `spare`."""
    path = _download(source, spare) if is_url(source) else local_path(source)
    if checksum:
        algorithm, _, digest = checksum.lower().rpartition(":")
        found = checksum_of(path, algorithm or "sha256")
        if not found.endswith(f":{digest}"):
            raise Problem(
                f"{redact(source)}: its checksum is {found}, not {checksum}. "
                "If the file is meant to have changed, update data.checksum."
            )
    return path


def _download(url: str, path: Path) -> Path:
    import requests  # Most projects download nothing, and `check` runs on every `dvc repro`.
    from tqdm import tqdm

    name = redact(url)
    for attempt in range(ATTEMPTS):
        time.sleep(RETRY_SECONDS * (2**attempt - 1))
        try:
            with requests.get(url, stream=True, timeout=30) as response, path.open("wb") as file:
                failure = f"the server answered {response.status_code} {response.reason}"
                if response.status_code in _WORTH_RETRYING:
                    continue
                if response.status_code != 200:
                    break
                size = int(response.headers.get("Content-Length", 0))
                limits.require_source_size(size, name)
                bar = tqdm(desc=name, total=size or None, unit="B", unit_scale=True, disable=None)
                with bar:
                    for piece in response.iter_content(1 << 20):  # This raises if cut short.
                        bar.update(file.write(piece))
                        limits.require_source_size(file.tell(), name)
                delimited = size or "chunked" in response.headers.get("Transfer-Encoding", "")
            if delimited or _arrives_twice(path):
                return path
            failure = "the server gave no length, and its answers differ"
        except requests.RequestException as error:  # Its text repeats the URL's secrets.
            failure = f"the connection failed or was cut ({type(error).__name__})"
    raise Problem(f"{name}: {failure}. Check data.source, or try again later.")


def _arrives_twice(path: Path) -> bool:
    """Without a stated length a cut looks like the end, so ask again and compare."""
    earlier = path.with_suffix(".earlier")
    if earlier.exists() and checksum_of(earlier) == checksum_of(path):
        return True
    path.replace(earlier)
    return False
