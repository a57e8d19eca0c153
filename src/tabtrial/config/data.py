"""The `data` section: the table, how its file is read, and what to predict."""

import codecs
import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from tabtrial.config.features import ZSCORE, Chain
from tabtrial.config.settings import Name, Names, Settings, is_number, one_of, rule

KINDS = ("number", "category", "boolean", "date", "text")
WRITTEN = ("category", "text")  # A frame holds these kinds as a Categorical of strings.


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
    missing: Names = []
    not_missing: Names = []


def _is_tolerance(value: Any) -> bool:
    if is_number(value):
        return bool(value >= 0)
    return bool(re.fullmatch(r"rounded|\d+(\.\d+)?%", str(value)))


def _is_checksum(value: Any) -> bool:
    return bool(re.fullmatch(r"(sha256:)?[0-9a-f]{64}|md5:[0-9a-f]{32}", str(value).lower()))


Tolerance = Annotated[float | str, rule(_is_tolerance, "a distance, a percentage or rounded")]
Checksum = Annotated[str, rule(_is_checksum, '"sha256:" or "md5:", then the hexadecimal digest')]


class Data(Reading):
    source: str
    checksum: Checksum | None = None
    test_source: str | None = None
    test_checksum: Checksum | None = None
    target: Name
    task: Annotated[str, one_of("task", "regression", "classification")] | None = None
    metric: str | None = None
    greater_is_better: bool | None = None  # Of the user's own metric.
    tolerance: Tolerance | None = None
    quantile: Annotated[float, Field(gt=0, lt=1)] | None = None
    tweedie_power: Annotated[float, Field(gt=1, lt=2)] | None = None
    exposure: Name | None = None
    monotone: dict[Name, Annotated[str, one_of("direction", "increasing", "decreasing")]] = {}
    normalize_target: Chain = ZSCORE
    kinds: dict[Name, Annotated[str, one_of("kind", *KINDS)]] = {}
    case_sensitive: Names = []
    ignore_case: Names = []
    drop: Names = []
    weight: Name | None = None
    derive: dict[Name, Name] = {}
    coordinates: Annotated[list[Name], Field(min_length=2, max_length=2)] | None = None

    @property
    def stated_task(self) -> str | None:
        return self.task or ("regression" if self.quantile or self.exposure else None)

    @property
    def sources(self) -> list[tuple[str, str | None]]:
        """The table and the separate test file, if any, each with its checksum."""
        both = [(self.source, self.checksum), (self.test_source, self.test_checksum)]
        return [(source, checksum) for source, checksum in both if source is not None]
