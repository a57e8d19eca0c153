"""TensorFlow's operations under NumPy's names. It is imported only when one is first used."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    from tabtrial.families.network.backend import xp

    return getattr(xp, name)
