"""The ranking: every variant's standing on validation rows, and the champion's."""

from tabtrial.features.encoders import Number
from tabtrial.scoring.compare import Evidence, Gap, compare
from tabtrial.scoring.metrics import Task
from tabtrial.store import Array, Record
from tabtrial.training.trained import Described


class Entry(Described):
    order: int = 0  # Its place in the order of training.
    scores: dict[str, float] = {}  # Each metric's mean over the fits. Empty if it diverged.
    score: float = float("nan")  # By the ranking metric.
    model_score: float = float("nan")  # Of the fits' averaged predictions.
    evidence: Evidence | None = None
    gap: Gap | None = None  # From the best variant.
    verdict: str = "diverged"  # Or best, tied, worse, blend.
    finalist: int | None = None  # The number of its saved model, which will meet the test rows.


class SetSummary(Record):
    """A feature set, as fitted on the first fold."""

    columns: list[str]
    numbers: list[Number]

    @property
    def is_raw(self) -> bool:
        steps = {name for number in self.numbers for name, _ in number.scaler.steps}
        return steps <= {"none"}


class Ranking(Record):
    task: Task
    target: str
    coordinates: list[str] | None
    feature_sets: dict[str, SetSummary]
    entries: list[Entry]  # The best score first.
    champion_title: str
    champion_scores: dict[str, float]
    truth: Array  # Of the validation rows...
    predicted: Array  # ...and what the champion's fits for their fold said.
    units: Array
    importance: dict[str, tuple[float, float]]  # By column: the loss in score, and its error.

    @property
    def champion(self) -> Entry:
        return next(entry for entry in self.entries if entry.title == self.champion_title)

    @property
    def variants(self) -> list[Entry]:
        """Those that trained to the end, without the blend."""
        return [entry for entry in self.entries if entry.evidence]

    def gap(self, a: Entry, b: Entry) -> Gap:
        """The score of `a` minus that of `b`; both must be among `variants`."""
        assert a.evidence
        assert b.evidence
        return compare(a.evidence, b.evidence, self.units)


class Evaluation(Record):
    rows: int
    scores: dict[str, dict[str, float]]  # By finalist's title, then by metric.
    coverage: float | None  # Of the champion's 90% intervals.
