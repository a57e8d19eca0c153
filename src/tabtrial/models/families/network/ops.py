"""TensorFlow's operations under NumPy's names. It is imported only when one is first used."""

from typing import Any


class _Operations:
    """Not a module's `__getattr__`: pickle and skops search every module for names."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        from tabtrial.models.families.network.backend import xp

        return getattr(xp, name)


ops = _Operations()
