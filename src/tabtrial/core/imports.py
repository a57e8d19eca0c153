"""Import by name: a library's class, the user's plugin, or every module of one of our packages."""

import __future__

import annotationlib
import hashlib
import importlib
import importlib.util
import inspect
import itertools
import os
import pkgutil
import re
import sys
import threading
import traceback
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from tabtrial.core import paths
from tabtrial.core.errors import Problem, suggest

PLUGINS = paths.PLUGINS.stem
GIVEN = "own"


_importing = threading.RLock()
_ran: dict[str, tuple[Path, bytes]] = {}  # `plugins` and the modules beside it, as they were run.
_edition = 0
_given: dict[str, Any] = {}  # Functions that a caller handed to `fit`, by `name_given`.


def discover(package: str, name: str) -> list[Any]:
    """The attribute `name` of each module in `package`, so that a new kind is only a new file."""
    found = pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}.")
    return [getattr(importlib.import_module(module.name), name) for module in found]


def is_import_path(name: str) -> bool:
    return "." in name and all(word.isidentifier() for word in name.split("."))


def names_code(settings: object) -> bool:
    """Whether any key or value, however deep, looks like an import path."""
    if isinstance(settings, dict):
        return names_code([*settings, *settings.values()])
    if isinstance(settings, list):
        return any(map(names_code, settings))
    return is_import_path(str(settings))


def is_plugin(path: str) -> bool:
    return path.startswith(f"{PLUGINS}.")


def is_users_own(path: str) -> bool:
    """In `plugins.py`, or in the notebook or script that is running."""
    return is_plugin(path) or path.startswith("__main__.")


def name_given(function: Any) -> str:
    """A path by which `resolve` finds it, in this process only."""
    name = re.sub(r"\W", "", getattr(function, "__name__", "function"))
    names = (f"{GIVEN}.{name}" + f"_{n}" * (n > 1) for n in itertools.count(1))
    return next(path for path in names if _given.setdefault(path, function) is function)


def resolve(path: str) -> Any:
    """The object at `path`. This runs its module, so a path from a model must first be trusted."""
    if path in _given:
        return _given[path]
    first, *rest = path.split(".")
    try:
        found = plugins() if first == PLUGINS else importlib.import_module(first)
        for name in rest:
            found = _inside(found, name)
    except ModuleNotFoundError as error:
        raise Problem(
            f'"{path}" needs the package {error.name}, which is not installed. Install it.'
        ) from None
    return found


def plugins() -> ModuleType:
    """`plugins.py` of the current folder. Its `__digest__` is that of the text that was run."""
    with _importing:
        return _current_plugins()


def _current_plugins() -> ModuleType:
    known, file = sys.modules.get(PLUGINS), paths.PLUGINS.resolve()
    if not file.is_file():
        if known or importlib.util.find_spec(PLUGINS):  # A served model brings it along.
            return importlib.import_module(PLUGINS)
        raise Problem(
            f"There is no {paths.PLUGINS} in {file.parent}. Work in the folder that holds it; "
            "for a queued or --temp experiment, `git add` it."
        )
    if known and known.__file__ == str(file) and all(map(_is_unchanged, _ran.values())):
        return known
    for name in _ran:
        sys.modules.pop(name, None)
    _ran.clear()

    before, text = set(sys.modules), file.read_bytes()
    module = sys.modules[PLUGINS] = ModuleType(PLUGINS)
    vars(module).update(__file__=str(file), __digest__=hashlib.sha256(text).hexdigest())
    sys.path[:] = dict.fromkeys([str(file.parent), *sys.path])  # For the modules beside it.
    try:
        with blame(str(paths.PLUGINS)):
            # scikit-learn evaluates annotations, which may name what a function imports late.
            exec(compile(text, file, "exec", __future__.annotations.compiler_flag), vars(module))
    except BaseException:
        del sys.modules[PLUGINS]
        raise
    for name in set(sys.modules) - before:
        path = Path(getattr(sys.modules[name], "__file__", None) or "")
        if path.is_relative_to(file.parent / name.partition(".")[0]) or path.parent == file.parent:
            _ran[name] = path, path.read_bytes()
    forget_compiled()
    return module


def _is_unchanged(source: tuple[Path, bytes]) -> bool:
    path, text = source
    return path.is_file() and path.read_bytes() == text


def edition() -> int:
    """Whatever is compiled from users' code is good for as long as this stays the same."""
    return _edition


def forget_compiled() -> None:
    """Users' code may read globals, which a notebook changes between fits."""
    global _edition
    _edition += 1


@contextmanager
def blame(what: str) -> Iterator[None]:
    """Code that is not ours fails in one line, with its place in `plugins.py` if it has one."""
    try:
        yield
    except Problem, MemoryError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [
            frame.lineno for frame in frames if Path(frame.filename).name == paths.PLUGINS.name
        ]
        place = f" ({paths.PLUGINS}, line {lines[-1]})" if lines else ""
        said = " ".join(str(error).split())[:300]
        raise Problem(f"{what} failed{place}: {type(error).__name__}: {said}") from error


def parameters_of(function: Any) -> Mapping[str, inspect.Parameter]:
    """Its annotations stay unevaluated."""
    return inspect.signature(function, annotation_format=annotationlib.Format.STRING).parameters


def takes_any(function: Any) -> bool:
    """Whether it has `**keywords`."""
    kinds = (parameter.kind for parameter in parameters_of(function).values())
    return inspect.Parameter.VAR_KEYWORD in kinds


def _inside(owner: Any, name: str) -> Any:
    if hasattr(owner, name):
        return getattr(owner, name)
    if hasattr(owner, "__path__") and importlib.util.find_spec(f"{owner.__name__}.{name}"):
        return importlib.import_module(f"{owner.__name__}.{name}")
    public = [known for known in dir(owner) if not known.startswith("_")]
    raise Problem(f'{getattr(owner, "__name__", owner)} has no "{name}". {suggest(name, public)}')


def preload(needs: Collection[str]) -> None:
    """Import slow libraries without their unused parts, which takes 0.6 to 1.4 s less.

    Only for a program of ours: a caller's process, or code that is not ours, may want those parts.
    """
    if "keras" in needs or any(map(is_import_path, needs)):
        return
    if "tensorflow" in needs:
        os.environ["TF_USE_LEGACY_KERAS"] = "1"  # It looks for the old Keras, which is absent.
        importlib.import_module("tensorflow")
    if "xgboost" in needs and "sklearn" not in sys.modules:
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("xgboost")
        finally:
            del sys.modules["sklearn"]
