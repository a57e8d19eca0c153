"""Whatever a setting names by its import path: a library's class, or the user's own plugin."""

import hashlib
import importlib
import importlib.util
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from tabtrial import paths
from tabtrial.errors import Problem, suggest
from tabtrial.tensorflow_setup import set_up_tensorflow

PLUGINS = paths.PLUGINS.stem

_importing = threading.RLock()


def is_import_path(name: str) -> bool:
    return "." in name and all(word.isidentifier() for word in name.split("."))


def is_plugin(path: str) -> bool:
    return path.startswith(f"{PLUGINS}.")


def is_users_own(path: str) -> bool:
    """In `plugins.py`, or in the notebook or script that is running."""
    return is_plugin(path) or path.startswith("__main__.")


def resolve(path: str) -> Any:
    """The object at `path`. This runs its module, so a path from a model must first be trusted."""
    first, *rest = path.split(".")
    set_up_tensorflow()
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
    known = sys.modules.get(PLUGINS)
    if not paths.PLUGINS.is_file():
        if known or importlib.util.find_spec(PLUGINS):  # A served model brings it along.
            return importlib.import_module(PLUGINS)
        raise Problem(
            f"There is no {paths.PLUGINS} in this folder. Put it here; "
            "for a queued or --temp experiment, also `git add` it."
        )
    text = paths.PLUGINS.read_bytes()
    digest = hashlib.sha256(text).hexdigest()
    if known and getattr(known, "__digest__", None) == digest:
        return known
    module = sys.modules[PLUGINS] = ModuleType(PLUGINS)
    module.__file__ = str(paths.PLUGINS.resolve())
    if (folder := str(paths.PLUGINS.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # For the modules beside it.
    with blame(str(paths.PLUGINS)):
        exec(compile(text, module.__file__, "exec"), vars(module))
    vars(module)["__digest__"] = digest
    return module


@contextmanager
def blame(what: str) -> Iterator[None]:
    """Code that is not ours fails in one line, with its place in `plugins.py` if it has one."""
    try:
        yield
    except (Problem, MemoryError):
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [
            frame.lineno for frame in frames if Path(frame.filename).name == paths.PLUGINS.name
        ]
        place = f" ({paths.PLUGINS}, line {lines[-1]})" if lines else ""
        said = " ".join(str(error).split())[:300]
        raise Problem(f"{what} failed{place}: {type(error).__name__}: {said}") from error


def _inside(owner: Any, name: str) -> Any:
    if hasattr(owner, name):
        return getattr(owner, name)
    if hasattr(owner, "__path__") and importlib.util.find_spec(f"{owner.__name__}.{name}"):
        return importlib.import_module(f"{owner.__name__}.{name}")
    public = [known for known in dir(owner) if not known.startswith("_")]
    raise Problem(f'{getattr(owner, "__name__", owner)} has no "{name}". {suggest(name, public)}')
