"""The ranking: every variant's standing on validation rows, and the champion's."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from tabtrial.core.rows import Blocks, Targets
from tabtrial.core.store import Array, Record
from tabtrial.evaluation.comparisons import Gap, against_the_best, compare, tie_margin
from tabtrial.features.feature_set import Features
from tabtrial.features.transformers.numeric import NumericFeature
from tabtrial.models.task import Task
from tabtrial.training.trained import TrainedVariant

UNLEARNED = "no result"  # The verdict where a search found no rate that beats a constant.


class Entry(TrainedVariant):
    """A line of the leaderboard. Its `members` and `predicted` stay with its study."""

    order: int = 0  # Its place in the order of training.
    model_score: float = float("nan")  # Of the fits' averaged predictions.
    gap: Gap | None = None  # From the best variant.
    verdict: str = "diverged"  # Or best, tied, unclear, worse, blend, stopped, no result.
    mix: list[tuple[float, str]] = []  # The shares and titles of its model's variants.
    finalist: int | None = None  # The number of its saved model, which will meet the test rows.

    @property
    def shown_rate(self) -> float | None:
        return None if self.verdict == UNLEARNED else self.rate


def grouped[K: Hashable](
    entries: Iterable[Entry], key: Callable[[Entry], K]
) -> dict[K, list[Entry]]:
    """Groups and their members keep their order, so the best comes first in both."""
    groups: dict[K, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return groups


def mix_of(entry: Entry, entries: Sequence[Entry]) -> list[tuple[float, Entry]]:
    by_title = {other.title: other for other in entries}
    return [(share, by_title[title]) for share, title in entry.mix]


class SetSummary(Record):
    """A feature set, as fitted on the first fold."""

    columns: list[str]
    numbers: list[NumericFeature]
    added: list[str]  # Beside the columns themselves: ratios, geography.

    @classmethod
    def of(cls, features: Features) -> SetSummary:
        has = {
            "ratios": any(number.per for number in features.numbers),
            "geography": any(one.kind == "neighbours" for one in features.transformers),
        }
        added = [name for name in has if has[name]]
        return cls(columns=features.columns, numbers=features.numbers, added=added)

    @property
    def is_raw(self) -> bool:
        return all(
            number.scaler.steps[-1][0] == "none" for number in self.numbers if number.scaler.steps
        )


class PartialDependence(Record):
    column: str
    values: Array  # Numbers, dates or labels.
    means: Array  # Of the prediction, or of the probability of...
    output: int  # ...this class.


class Ranking(Record):
    task: Task
    target: str
    coordinates: list[str] | None
    feature_sets: dict[str, SetSummary]
    entries: list[Entry]  # The best score first.
    notes: list[str]
    champion_title: str
    truth: Targets  # Of the validation rows...
    blocks: Blocks
    predicted: Array  # ...and what the champion's fits for their fold said.
    constant: Array  # (outputs,): the best prediction without any column...
    against_constant: Gap  # ...and the champion's validation score minus that of such a one.
    importance: dict[str, tuple[float, float]]  # By column: the loss in score, and its error.
    effects: list[PartialDependence]

    @property
    def is_useless(self) -> bool:
        return self.against_constant.worse_by(self.task.sign)[1] >= 0

    @property
    def champion(self) -> Entry:
        return next(entry for entry in self.entries if entry.title == self.champion_title)

    @property
    def variants(self) -> list[Entry]:
        """Those that trained to the end, without the blend."""
        return [entry for entry in self.entries if entry.evidence]

    def gap(self, a: Entry, b: Entry, chances: int = 1) -> Gap:
        """The score of `a` minus that of `b`; both must be among `variants`."""
        first, second = (entry.evidence for entry in (a, b) if entry.evidence)
        return compare(first, second, self.blocks, chances)

    def against_the_first(self, rivals: Sequence[Entry]) -> list[Gap]:
        """How far each of `rivals[1:]` is behind the first, at one level for all of them."""
        best, *others = (entry.evidence for entry in rivals if entry.evidence)
        return against_the_best(best, others, self.blocks)

    @property
    def margin(self) -> float:
        """The largest gap from the best variant that is a tie."""
        gaps = (entry.gap for entry in self.entries if entry.gap)
        return tie_margin(gaps, self.task.error(self.variants[0].score))


class Evaluation(Record):
    """On the test rows. All but `scores` is about the champion."""

    rows: int
    new_rows: str  # Which rows to come they stand for.
    remarks: list[str] = []
    scores: dict[str, dict[str, float]] = {}  # By finalist's title, then by metric.
    interval: tuple[float, float] | None = None  # Of its score.
    against_constant: Gap | None = None
    coverage: float | None = None  # Of its 90% intervals.
    typical_error: float | None = None  # The median size of its errors.
    not_above: float | None = None  # For a quantile: the share of targets at or below it.
    typical_width: float | None = None  # Of its 90% intervals.


class Shipment(Record):
    """How the model that ships stands to the one that was tested."""

    rows: int  # That it was refitted on after the test. 0 if it is the tested one.
    said: str
