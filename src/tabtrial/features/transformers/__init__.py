"""The transformers. Each module lists its own in `TRANSFORMERS`, and nothing else names them."""

from functools import cache

from tabtrial.core.imports import discover
from tabtrial.features.transformer import Transformer


@cache
def all_transformers() -> list[type[Transformer]]:
    kinds = (kind for listed in discover(__name__, "TRANSFORMERS") for kind in listed)
    return sorted(kinds, key=lambda kind: kind.order)
