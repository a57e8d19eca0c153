"""Which releases of the libraries are installed."""

import importlib.metadata
import importlib.util
from contextlib import suppress
from functools import cache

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
