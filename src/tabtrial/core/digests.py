"""What a script uses: our code, the project's own, and the libraries' versions.

DVC does not follow imports, so `check` does, and writes what it finds where DVC can see it. Imports
are read, never run: this is part of every `dvc repro`.
"""

import ast
import hashlib
import importlib.metadata
import importlib.util
import pkgutil
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from tabtrial.core import paths

# Each goes by one of two names, depending on the platform.
TENSORFLOW = ("tensorflow", "tensorflow-cpu")
XGBOOST = ("xgboost", "xgboost-cpu")
_PACKAGES = {"tensorflow": TENSORFLOW, "xgboost": XGBOOST, "sklearn": ("scikit-learn",)}


def installed(*packages: str) -> dict[str, str]:
    """The version of each of `packages` that is present."""
    found = {}
    for package in packages:
        with suppress(importlib.metadata.PackageNotFoundError):
            found[package] = importlib.metadata.version(package)
    return found


@cache
def providers(module: str) -> dict[str, str]:
    """The installed packages that `import module` reads, with their versions."""
    if found := installed(*_PACKAGES.get(module, [module])):
        return found
    with suppress(ValueError):  # A module that was made by hand has no spec.
        if importlib.util.find_spec(module):  # Only then search every package, which is slow.
            return installed(*sorted(importlib.metadata.packages_distributions().get(module, [])))
    return {}


def version_of(module: str) -> str:
    """Empty if no installed package provides `module`. A CPU build counts as the full one."""
    return " ".join(sorted(set(providers(module).values())))


LIBRARY = Path(__file__).parents[1]
_FAMILIES = LIBRARY / "models/families"
# These files import every module of a folder, by no `import` statement.
_DISCOVERS = {
    _FAMILIES / "__init__.py": _FAMILIES,
    LIBRARY / "models/objectives/__init__.py": LIBRARY / "models/objectives",
    LIBRARY / "features/transformers/__init__.py": LIBRARY / "features/transformers",
    LIBRARY / "project/fitting.py": LIBRARY / "project/steps",
}
_FRONT_DOOR = LIBRARY / "__init__.py"
_OUR_NAME = re.compile(r"\btabtrial(?:\.\w+)+")
_IMPORT = re.compile(rb"import\b")
_DEFINITION = re.compile(rb"\n(def |class |@)")
# These change no result. Any other library that is imported counts.
_INERT = {
    *("click", "distributed", "filelock", "joblib", "packaging", "polars", "pooch", "psutil"),
    *("pydantic", "pydantic_core", "requests", "ruamel", "threadpoolctl", "tqdm", "urllib3"),
}


@dataclass
class Uses:
    library: set[Path] = field(default_factory=set)
    own: set[Path] = field(default_factory=set)  # Relative to the project.
    packages: set[str] = field(default_factory=set)  # By the names that import them.

    def digest(self) -> dict[str, str]:
        """Equal wherever the same code and versions are installed."""
        names = sorted(path.relative_to(LIBRARY).as_posix() for path in self.library)
        listing = "".join(f"{name} {hash_of(LIBRARY / name)}\n" for name in names)
        versions = {package: version_of(package) for package in sorted(self.packages - _INERT)}
        return (
            {"tabtrial": _hash(listing.encode())}
            | {path.as_posix(): hash_of(path) for path in sorted(self.own)}
            | {package: version for package, version in versions.items() if version}
        )


class Tracer:
    """Follows imports, and reads each file once.

    Without `all_families`, a family counts only if its module is asked about.
    """

    def __init__(self, all_families: bool = True) -> None:
        self._all_families = all_families
        self._imports: dict[str, tuple[Path | None, set[str]]] = {}

    def uses(self, *names: str) -> Uses:
        """All that these import paths lead to, such as `plugins.mine`, or the script `train`."""
        found, seen, waiting = Uses(), set(), list(names)
        while waiting:
            if not (name := waiting.pop()) or name in seen:
                continue
            seen.add(name)
            if name not in self._imports:
                self._imports[name] = _look_up(name)
            path, imported = self._imports[name]
            waiting += [name.rpartition(".")[0], *imported]
            if path in _DISCOVERS and (self._all_families or _DISCOVERS[path] != _FAMILIES):
                members = pkgutil.iter_modules([_DISCOVERS[path]])
                package = ".".join(_DISCOVERS[path].relative_to(LIBRARY.parent).parts)
                waiting += [f"{package}.{member.name}" for member in members]
            if path:
                (found.library if _is_ours(name) else found.own).add(path)
            elif "." not in name:
                found.packages.add(name)
        for folder in {path.parent for path in found.library}:
            found.library.update(filter(_is_template, folder.iterdir()))
        return found


def _is_ours(name: str) -> bool:
    return name.partition(".")[0] == LIBRARY.name


def _is_template(path: Path) -> bool:
    return path.suffix in (".css", ".jinja", ".js", ".json") and not path.name.startswith(".")


def _look_up(name: str) -> tuple[Path | None, set[str]]:
    """The file of the module `name`, if it is ours or the project's, and what that imports."""
    roots = [LIBRARY.parent] if _is_ours(name) else [paths.STAGES, Path()]
    for root in roots:
        place = root.joinpath(*name.split("."))
        for path in (place / "__init__.py", place.with_suffix(".py")):
            if path.is_file():
                return path, _imported_by(path, name)
    package, _, attribute = name.rpartition(".")
    return None, set(_behind_front_door(attribute) if package == LIBRARY.name else ())


def _behind_front_door(name: str) -> Iterator[str]:
    """What `tabtrial.load`, `tabtrial.fit` and the like import when they are first used."""
    for node in ast.walk(ast.parse(_FRONT_DOOR.read_bytes())):
        if isinstance(node, ast.FunctionDef) and node.name == name:
            yield from _OUR_NAME.findall(ast.unparse(node))
        elif isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            yield f"{node.module}.{name}"


def _imported_by(path: Path, module: str) -> set[str]:
    statements = _statements(path)
    if path == _FRONT_DOOR:  # All code passes through it, but little calls `load` or `fit`.
        statements = [s for s in statements if not isinstance(s, ast.FunctionDef)]
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    names = set(_imports_in(statements, package))
    # After `import tabtrial`, its functions are attributes.
    if LIBRARY.name in names and path != _FRONT_DOOR:
        names.update(_OUR_NAME.findall(path.read_text("utf-8", "replace")))
    if path.is_relative_to(_FAMILIES):  # Each recipe says which of their libraries it needs.
        return set(filter(_is_ours, names))
    return {name for name in names if name.partition(".")[0] not in sys.stdlib_module_names}


def _statements(path: Path) -> list[ast.stmt]:
    """At least as far as the last import. Parsing no further takes a fraction of the time."""
    text = path.read_bytes()
    rest = _DEFINITION.search(text, max(map(re.Match.end, _IMPORT.finditer(text)), default=0))
    for part in (text[: rest.start()] if rest else text, text):  # The cut may fall in a string.
        with suppress(SyntaxError, ValueError):
            return ast.parse(part).body
    return []  # The stage that runs it will say what is wrong.


def _imports_in(statements: Iterable[ast.AST], package: str) -> Iterator[str]:
    """Those inside functions too, but not those that only a type checker reads."""
    for node in statements:
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                with suppress(ImportError):
                    relative = "." * node.level + (node.module or "")
                    module = importlib.util.resolve_name(relative, package)
                    yield from (f"{module}.{alias.name}" for alias in node.names)
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                yield from _imports_in(node.orelse, package)
            case _:
                for block in ("body", "orelse", "handlers", "finalbody", "cases"):
                    yield from _imports_in(getattr(node, block, ()), package)


def hash_of(path: Path) -> str:
    text = path.read_bytes().replace(b"\r\n", b"\n")  # Git may change the line ends.
    if path == _FRONT_DOOR:  # A new release reruns only the stages whose code it changes.
        text = re.sub(rb"(?m)^__version__ = .*", b"", text)
    return _hash(text)


def _hash(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:16]
