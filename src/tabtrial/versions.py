"""Which releases of the libraries are installed."""

import importlib.metadata
from contextlib import suppress

# Each goes by one of two names, depending on the platform.
TENSORFLOW = ("tensorflow", "tensorflow-cpu")
XGBOOST = ("xgboost", "xgboost-cpu")


def installed(*packages: str) -> dict[str, str]:
    """The version of each of `packages` that is present."""
    found = {}
    for package in packages:
        with suppress(importlib.metadata.PackageNotFoundError):
            found[package] = importlib.metadata.version(package)
    return found
