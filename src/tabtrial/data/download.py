"""Download a file whole, or fail in one line."""

import filecmp
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from tabtrial.core import limits
from tabtrial.core.errors import Problem, redact
from tabtrial.core.progress import ProgressBar

ATTEMPTS = 4
RETRY_SECONDS = 0.5
LONGEST_WAIT = 120  # Seconds.
_PIECE_BYTES = 1 << 20


class _Retry(urllib3.Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        if (seconds := super().parse_retry_after(retry_after)) > LONGEST_WAIT:
            raise _Refusal(f"the server asks for a wait of {seconds / 60:,.0f} minutes or more")
        return seconds


class _Refusal(Exception):
    """An answer that asking again at once would not change."""


def download(url: str, path: Path) -> list[Path]:
    """The file as published. Sent with a `Content-Encoding`, it is one of two; likelier first."""
    name = redact(url)
    retry = _Retry(
        ATTEMPTS - 1,
        backoff_factor=RETRY_SECONDS,
        status_forcelist=(408, 429, 500, 502, 503, 504),
        raise_on_status=False,
    )
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=retry))
            encoding = _receive_whole(session, url, path)
        if encoding == "identity":
            return [path]
        with path.open("rb") as sent:
            body = urllib3.HTTPResponse(sent, {"Content-Encoding": encoding}, preload_content=False)
            _save(body.stream(_PIECE_BYTES), decoded := path.with_suffix(".decoded"), name)
        return [path, decoded] if urlsplit(url).path.endswith(".gz") else [decoded, path]
    except _Refusal as refusal:
        failure = str(refusal)
    except requests.exceptions.InvalidURL:
        failure = "this is not a valid URL (in a password, write / as %2F, ? as %3F and # as %23)"
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        # Its text repeats the URL's secrets.
        failure = f"the connection failed or was cut ({type(error).__name__})"
    raise Problem(f"{name}: {failure}. Check data.source, or try again later.")


def _receive_whole(session: requests.Session, url: str, path: Path) -> str:
    """Save the bytes as sent, and give their encoding. urllib3 retries only until a body starts."""
    earlier = path.with_suffix(".earlier")
    for _ in range(ATTEMPTS):
        with session.get(
            url, headers={"Accept-Encoding": "identity"}, stream=True, timeout=30
        ) as response:
            if response.status_code != 200:
                raise _Refusal(f"the server answered {response.status_code} {response.reason}")
            size = response.raw.length_remaining
            try:
                pieces = response.raw.stream(_PIECE_BYTES, decode_content=False)
                _save(pieces, path, redact(url), size)
            except urllib3.exceptions.HTTPError as error:
                failure = f"the connection failed or was cut ({type(error).__name__})"
                continue
        # Without a stated length a cut looks like the end, so ask again and compare.
        is_delimited = size is not None or response.raw.chunked
        if is_delimited or (earlier.exists() and filecmp.cmp(earlier, path, shallow=False)):
            return response.headers.get("Content-Encoding", "identity")
        path.replace(earlier)
        failure = "the server gave no length, and its answers differ"
    raise _Refusal(failure)


def _save(pieces: Iterable[bytes], path: Path, name: str, size: int | None = None) -> None:
    limits.require_source_size(size or 0, name)
    bar = ProgressBar(desc=name, total=size, unit="B", unit_scale=True, disable=None)
    with bar, path.open("wb") as file:
        for piece in pieces:
            bar.update(file.write(piece))
            limits.require_source_size(file.tell(), name)
