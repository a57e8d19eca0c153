"""The `data` section: the table, and what to predict."""

import re
from typing import Annotated, Any

from pydantic import Field

from tabtrial.config.reading import Reading
from tabtrial.config.settings import Name, Names, is_number, one_of, rule
from tabtrial.core.rows import Targets
from tabtrial.features.normalizers import ZSCORE, TargetChain
from tabtrial.models.metrics import MetricName
from tabtrial.models.task import TASKS, Task

_RARE = 0.35  # Of two classes the second is the one to find, unless the first is this rare.
KINDS = ("number", "category", "boolean", "date", "text")
WRITTEN = ("category", "text")  # A frame holds these kinds as a Categorical of strings.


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
    task: Annotated[str, one_of("task", *TASKS)] | None = None
    metric: MetricName | None = None
    tolerance: Tolerance | None = None
    normalize_target: TargetChain = ZSCORE
    kinds: dict[Name, Annotated[str, one_of("kind", *KINDS)]] = {}
    case_sensitive: Names = []
    ignore_case: Names = []
    drop: Names = []
    weight: Name | None = None
    derive: dict[Name, Name] = {}
    coordinates: Annotated[list[Name], Field(min_length=2, max_length=2)] | None = None

    @property
    def sources(self) -> list[tuple[str, str | None]]:
        """The table and the separate test file, if any, each with its checksum."""
        both = [(self.source, self.checksum), (self.test_source, self.test_checksum)]
        return [(source, checksum) for source, checksum in both if source is not None]

    def task_for(self, classes: list[str], truth: Targets) -> Task:
        default = TASKS["classification" if classes else "regression"]
        first_is_rare = len(classes) == 2 and truth.mean(truth.target == 0) < _RARE
        task = Task(
            classes=tuple(classes),
            metric=self.metric or default,
            tolerance=self.tolerance,
            positive=0 if first_is_rare else 1,
        )
        task.require(task.metric, "data.metric")
        return task
