"""How a project names the tabtrial that made it: by a Git commit, or as a wheel that it holds."""

import base64
import hashlib
import importlib.metadata
import io
import json
import re
import zipfile
from urllib.parse import urlsplit

from tabtrial import __version__
from tabtrial.core import paths
from tabtrial.core.digests import LIBRARY
from tabtrial.project.cli.release_files import PACKAGED, PIPELINE, files_in, pyproject

_PIN = re.compile(r"^(\S*tabtrial-\S+\.whl|tabtrial(?![\w.-])).*", re.MULTILINE)
_REQUIREMENTS = """\
# `make repro` installs these into .venv. Add what your plugins and estimators need.
--constraint requirements.lock
{pin}
"""


def pinned(requirements: str = "") -> dict[str, bytes]:
    """The files that pin this tabtrial. The other lines of `requirements` are kept."""
    files = {}
    if address := _git_address():
        pin = f"tabtrial[dask,formats] @ {address}"
    else:
        name, wheel = _wheel()
        files[f"{paths.VENDOR}/{name}"] = wheel
        pin = f"./{paths.VENDOR}/{name}[dask,formats]"
    text, found = _PIN.subn(lambda _: pin, requirements)
    text = text if found else _REQUIREMENTS.format(pin=pin) + requirements
    return files | {paths.REQUIREMENTS.name: text.encode()}


def _git_address() -> str | None:
    """Where this copy was installed from, if that is a Git server: another machine can follow."""
    for package in importlib.metadata.distributions(name="tabtrial", path=[str(LIBRARY.parent)]):
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        source, url = origin.get("vcs_info", {}), urlsplit(origin.get("url", ""))
        if source.get("vcs") == "git" and url.scheme in ("https", "ssh"):
            # An SSH server wants its account's name. Over HTTPS, that place may hold a token.
            account = f"{url.username}@" if url.scheme == "ssh" and url.username else ""
            host = url.netloc.rpartition("@")[2]
            inside = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
            return f"git+{url.scheme}://{account}{host}{url.path}@{source['commit_id']}{inside}"
    return None


def _wheel() -> tuple[str, bytes]:
    """The running copy, packed again: its wheel may be gone, and its checkout may have changed."""
    shipped = pyproject()["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    files = files_in(LIBRARY.parent, LIBRARY.name)
    files |= {f"{PACKAGED}/{name}": text for name, text in files_in(PIPELINE, *shipped).items()}
    # Other code gets another version, so that pip does not take it for what is installed.
    version = f"{__version__}+sha{hashlib.sha256(_listing(files)).hexdigest()[:10]}"
    about = f"tabtrial-{version}.dist-info"
    files |= {f"{about}/{name}": text.encode() for name, text in _metadata(version).items()}
    files[f"{about}/RECORD"] = _listing(files) + f"{about}/RECORD,,\n".encode()

    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            entry = zipfile.ZipInfo(name)  # Undated, so equal files give an equal wheel.
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, text, zipfile.ZIP_DEFLATED)
    return f"tabtrial-{version}-py3-none-any.whl", packed.getvalue()


def _metadata(version: str) -> dict[str, str]:
    project = pyproject()["project"]
    fields = [
        "Metadata-Version: 2.1",
        "Name: tabtrial",
        f"Version: {version}",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {wanted}" for wanted in project["dependencies"]),
    ]
    for extra, wishes in project["optional-dependencies"].items():
        fields.append(f"Provides-Extra: {extra}")
        for wanted, _, marker in (wish.partition(";") for wish in wishes):
            condition = f"({marker.strip()}) and " if marker else ""
            fields.append(f"Requires-Dist: {wanted}; {condition}extra == '{extra}'")
    entry_points = [
        line
        for group, named in (
            {"console_scripts": project["scripts"]} | project["entry-points"]
        ).items()
        for line in (f"[{group}]", *(f"{name} = {target}" for name, target in named.items()))
    ]
    parts = {
        "METADATA": fields,
        "WHEEL": ["Wheel-Version: 1.0", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "entry_points.txt": entry_points,
    }
    return {name: "\n".join(lines) + "\n" for name, lines in parts.items()}


def _listing(files: dict[str, bytes]) -> bytes:
    """In the form of a wheel's RECORD."""
    lines = []
    for name, text in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(text).digest()).decode().rstrip("=")
        lines.append(f'"{name}",sha256={digest},{len(text)}\n')
    return "".join(lines).encode()
