"""The `data` and `split` sections: the table, and which rows do what."""

import codecs
import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from tabtrial.params.base import Count, Name, Names, Seed, Settings, is_number, one_of, rule
from tabtrial.params.features import ZSCORE, TargetChain

KINDS = ("number", "category", "boolean", "date")
METRICS = {  # The first of each task ranks the variants by default.
    "regression": ("rmse", "mae", "r2", "mse", "accuracy"),
    "classification": ("log_loss", "auc", "accuracy"),
}


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f'unknown encoding "{name}". Try cp1252, cp949 or utf-16.') from None
    return codecs.lookup(name).name


def _separator(name: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(name, name)
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise ValueError(f'{name!r} is not allowed. Give one character, "tab" or "space".')
    return character


def _is_size(value: Any) -> bool:
    return is_number(value) and value >= 0 and (value < 1 or isinstance(value, int))


def _is_tolerance(value: Any) -> bool:
    if is_number(value):
        return bool(value >= 0)
    return bool(re.fullmatch(r"rounded|\d+(\.\d+)?%", str(value)))


def _is_checksum(value: Any) -> bool:
    return bool(re.fullmatch(r"(sha256:)?[0-9a-f]{64}|md5:[0-9a-f]{32}", str(value).lower()))


Metric = Annotated[str, one_of("metric", *METRICS["regression"], *METRICS["classification"])]
Size = Annotated[int | float, rule(_is_size, "a share below 1, or a whole number of rows")]
Tolerance = Annotated[float | str, rule(_is_tolerance, "a distance, a percentage or rounded")]
Checksum = Annotated[str, rule(_is_checksum, '"sha256:" or "md5:", then the hexadecimal digest')]


class Reading(Settings):
    """What settles an ambiguous file. Each of these is also an option of `init` and `predict`."""

    encoding: Annotated[str, AfterValidator(_known_encoding)] = "utf-8"
    separator: Annotated[str, AfterValidator(_separator)] | None = None
    decimal: Annotated[str, one_of("decimal mark", ".", ",")] | None = None
    day_first: bool | None = None
    header: bool | None = None
    names: Names | None = None
    sheet: Name | None = None
    member: str | None = None


class Data(Reading):
    source: str
    checksum: Checksum | None = None
    test_source: str | None = None
    test_checksum: Checksum | None = None
    target: Name
    task: Annotated[str, one_of("task", *METRICS)] | None = None
    metric: Metric | None = None
    tolerance: Tolerance | None = None
    normalize_target: TargetChain = ZSCORE
    kinds: dict[Name, Annotated[str, one_of("kind", *KINDS)]] = {}
    drop: Names = []
    derive: dict[Name, Name] = {}
    coordinates: Annotated[list[Name], Field(min_length=2, max_length=2)] | None = None

    @property
    def sources(self) -> list[tuple[str, str | None]]:
        """The table and the separate test file, if any, each with its checksum."""
        both = [(self.source, self.checksum), (self.test_source, self.test_checksum)]
        return [(source, checksum) for source, checksum in both if source is not None]


class Split(Settings):
    test: Size = 0.2
    validation: Size = 0.2
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    seed: Seed = 0
    stratify: bool = True
    shuffle: bool = True
    time: Name | None = None
    group: Name | None = None
    column: Name | None = None
    copies: Annotated[str, one_of("choice", "auto", "together", "apart")] = "auto"
    rows: Count | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.time and self.group:
            raise ValueError("time and group cannot both decide the split. Remove one.")
        if self.validation == 0 and not self.folds:
            raise ValueError(
                "validation: 0 leaves no rows to choose a champion on. "
                "To learn from every row, set folds: 5 and test: 0."
            )
        return self
