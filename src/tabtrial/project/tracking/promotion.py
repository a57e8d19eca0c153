"""Whether a new result takes the alias `champion`."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from tabtrial.core.errors import Problem
from tabtrial.evaluation.champion_challenger import (
    OTHER_TARGET,
    Challenger,
    Incumbent,
    Trail,
    purpose,
)
from tabtrial.evaluation.comparisons import LEVEL, Gap
from tabtrial.evaluation.ranking import Ranking
from tabtrial.evaluation.summary import figure
from tabtrial.project.dvc.earlier_tables import cached_table
from tabtrial.project.tracking.registry import load_registered
from tabtrial.serving.loading import load_model
from tabtrial.serving.model import Model

CHAMPION, CHALLENGER = "champion", "challenger"
TRAIL, TESTED_MODEL = "trail", "tested_model"  # Among a result's artifacts.
_PAST_TAGS = {alias: f"tabtrial.was_{alias}" for alias in (CHAMPION, CHALLENGER)}


def settle(
    client: MlflowClient, name: str, version: str, challenger: Challenger, overrule: bool
) -> str:
    """Give `version` its alias, and say so. A version is judged only once."""
    aliases = {alias: str(v) for alias, v in client.get_registered_model(name).aliases.items()}
    incumbent, note = aliases.get(CHAMPION), ""
    if incumbent not in (None, version) and not overrule:
        stays = f"Version {incumbent} stays {CHAMPION}; `tabtrial promote` overrules this"
        if set(_PAST_TAGS.values()) & set(client.get_model_version(name, version).tags):
            return f"it is models:/{name}/{version}, which has been judged before. {stays}"
        has_failed, note = _judge(client, name, str(incumbent), challenger)
        if has_failed:
            _give(client, name, CHALLENGER, version)
            return f"version {version} is only models:/{name}@{CHALLENGER}, since {note}. {stays}"
    if incumbent:  # Someone may have given it the alias by hand.
        client.set_model_version_tag(name, incumbent, _PAST_TAGS[CHAMPION], "true")
    _give(client, name, CHAMPION, version)
    if aliases.get(CHALLENGER) == version:
        with suppress(MlflowException):  # A server may forbid deleting.
            client.delete_registered_model_alias(name, CHALLENGER)
    return f"models:/{name}@{CHAMPION} is version {version}" + f", and {note}" * bool(note)


def _give(client: MlflowClient, name: str, alias: str, version: str) -> None:
    """The tag comes last, so that a run that is cut short is judged again."""
    client.set_registered_model_alias(name, alias, version)
    client.set_model_version_tag(name, version, _PAST_TAGS[alias], "true")


def _judge(
    client: MlflowClient, name: str, version: str, challenger: Challenger
) -> tuple[bool, str]:
    """Whether the contender fails against `version`, and what was found."""
    ranking = challenger.ranking
    if ranking.is_useless:
        return True, "on validation rows it cannot be told from a constant"

    run = client.get_model_version(name, version).run_id

    @cache
    def load_incumbent() -> Model | None:
        """As it was tested. Its refit has had more rows than the challenger's fits."""
        with suppress(Problem), TemporaryDirectory() as scratch:  # It may need trust.
            if run and client.list_artifacts(run, TESTED_MODEL):
                return load_model(Path(client.download_artifacts(run, TESTED_MODEL, scratch)))
            return load_registered(f"models:/{name}/{version}")
        return None

    if trail := _trail(client, run):
        incumbent = Incumbent(trail, load_incumbent, cache(lambda: cached_table(trail.table_md5)))
        if found := challenger.against(incumbent):
            return _verdict(*found, ranking, version)
        change = challenger.new_problem(incumbent)
    else:
        model = load_incumbent()
        change = OTHER_TARGET if model and purpose(model) != purpose(challenger.model) else None
    if change:
        return False, f"it was not compared with version {version}: {change}"
    return True, f"too few rows are fair to both it and version {version}"


def _verdict(gap: Gap, rows: int, ranking: Ranking, version: str) -> tuple[bool, str]:
    low, high = (figure(end, ranking.champion.score) for end in gap.worse_by(ranking.task.sign))
    has_failed = gap.worse_by(ranking.task.sign)[0] > 0
    verdict = "clearly worse" if has_failed else "better" if gap.is_real else "not clearly worse"
    return has_failed, (
        f"its {ranking.task.about().label} is {verdict} than version {version}'s on "
        f"{rows:,} validation rows (behind by {low} to {high}, at {LEVEL:.0%})"
    )


def _trail(client: MlflowClient, run_id: str | None) -> Trail | None:
    if not (run_id and client.list_artifacts(run_id, TRAIL)):
        return None
    with TemporaryDirectory() as scratch, suppress(Problem):  # Another release wrote it.
        return Trail.load(Path(client.download_artifacts(run_id, TRAIL, scratch)))
    return None
