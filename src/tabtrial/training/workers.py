"""What a Dask worker does besides training: it shows that it would compute what we would."""

import platform
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import psutil
from distributed import get_worker

from tabtrial.core.digests import Tracer, Uses, hash_of, installed
from tabtrial.core.errors import Problem
from tabtrial.core.tensorflow_setup import set_up_tensorflow

_CLOCK_SLACK = 1  # Seconds. A process's start is known no better.
# What each file held when this process may have imported it. Python does not read it again.
_imported: dict[Path, str] = {}


def used_by_jobs(needs: Iterable[str]) -> Uses:
    return Tracer(all_families=False).uses("tabtrial.training.jobs", *needs)


def environment(uses: Uses) -> dict[str, str]:
    """All that could make a worker's numbers differ from ours."""
    digest = uses.digest()
    return {
        "tabtrial code": digest.pop("tabtrial"),
        "Python": ".".join(platform.python_version_tuple()[:2]),
        **digest,
        **installed("pydantic", "distributed"),
    }


def objection(wanted: dict[str, str], needs: Iterable[str]) -> str | None:
    """Runs on a worker: why it must not be given jobs with these needs."""
    set_up_tensorflow()  # Before a job's plugin imports it.
    uses = used_by_jobs(needs)
    files, own = sorted({*uses.library, *uses.own}), environment(uses)
    _note_what_is_imported(files)
    for part in wanted | own:
        if own.get(part) != wanted.get(part):
            return (
                f"its {part} is {own.get(part, 'missing')}, and ours is "
                f"{wanted.get(part, 'missing')}. Start it in a copy of this project (make setup)."
            )
    return _outdated(files)


def guarded[T](own_files: Iterable[Path], work: Callable[..., T], *arguments: object) -> T:
    """Runs on a worker. Plugins are read again when they change, so look after each job."""
    result = work(*arguments)
    if reason := _outdated(own_files):
        raise Problem(f"Dask worker {get_worker().name}: {reason}")
    return result


def _note_what_is_imported(files: Iterable[Path]) -> None:
    modules = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
    loaded = {module.get("__file__") for module in modules}
    started = psutil.Process().create_time() + _CLOCK_SLACK
    for path in files:
        if path not in _imported and {str(path), str(path.resolve())} & loaded:
            _imported[path] = hash_of(path) if path.stat().st_mtime < started else "unknown"


def _outdated(files: Iterable[Path]) -> str | None:
    for path in files:
        if not path.is_file() or _imported.setdefault(path, now := hash_of(path)) != now:
            return f"{path} changed after it started, so it may run other code. Restart it."
    return None
