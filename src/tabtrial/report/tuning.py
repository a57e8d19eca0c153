"""What each search of settings tried, and which trial won."""

from dataclasses import dataclass

from tabtrial.evaluation.ranking import Entry, Ranking, grouped


@dataclass(frozen=True)
class Tuning:
    title: str
    settings: list[str]
    trials: list[Entry]  # The best first, the starting point among them.
    rerun: Entry  # The winner, on fresh seeds.

    @property
    def winner(self) -> Entry:
        alike = (trial for trial in self.trials if trial.changes == self.rerun.changes)
        return next(alike, self.trials[0])


def tunings(ranking: Ranking) -> list[Tuning]:
    families = grouped(ranking.entries, lambda entry: (entry.study, entry.parent or entry.name))
    return [
        Tuning(
            title=f"{study}: {base}",
            settings=list(dict.fromkeys(name for entry in entries for name in entry.changes)),
            trials=[entry for entry in entries if entry is not rerun],
            rerun=rerun,
        )
        for (study, base), entries in families.items()
        for rerun in entries
        if rerun.role == "tuned"
    ]
