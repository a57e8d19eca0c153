"""Whether a new result takes the alias `champion`."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from tabtrial import store
from tabtrial.errors import Problem
from tabtrial.model.model import Model
from tabtrial.results.rivalry import Contender, Trail
from tabtrial.results.summary import figure
from tabtrial.scoring.compare import LEVEL
from tabtrial.scoring.metrics import METRICS
from tabtrial.tracking.registry import load_registered

CHAMPION, CHALLENGER = "champion", "challenger"
TRAIL = "trail"  # Among a result's artifacts.
_FORMER_TAG = "tabtrial.was_champion"


def settle(
    client: MlflowClient, name: str, version: str, contender: Contender, overrule: bool
) -> str:
    """Give `version` its alias, and say so."""
    aliases = {alias: str(v) for alias, v in client.get_registered_model(name).aliases.items()}
    holder, note = aliases.get(CHAMPION), ""
    is_former = _FORMER_TAG in client.get_model_version(name, version).tags
    if holder not in (None, version) and not (overrule or is_former):
        has_failed, note = _judge(client, name, str(holder), contender)
        if has_failed:
            client.set_registered_model_alias(name, CHALLENGER, version)
            return (
                f"version {version} is only models:/{name}@{CHALLENGER}, since {note}. "
                f"Version {holder} stays {CHAMPION}; `tabtrial promote` overrules this"
            )
    for one in filter(None, {holder, version}):
        client.set_model_version_tag(name, one, _FORMER_TAG, "true")
    client.set_registered_model_alias(name, CHAMPION, version)
    if aliases.get(CHALLENGER) == version:
        with suppress(MlflowException):  # A server may forbid deleting.
            client.delete_registered_model_alias(name, CHALLENGER)
    return f"models:/{name}@{CHAMPION} is version {version}" + f", and {note}" * bool(note)


def _judge(client: MlflowClient, name: str, holder: str, contender: Contender) -> tuple[bool, str]:
    """Whether the contender fails, and what was found."""
    ranking = contender.ranking
    if ranking.is_useless:
        return True, "on validation rows it cannot be told from a constant"

    def load_holder() -> Model | None:
        with suppress(Problem):  # Such as one that needs trust.
            return load_registered(f"models:/{name}/{holder}")
        return None

    trail = _trail(client, client.get_model_version(name, holder).run_id)
    if (found := contender.against(trail, load_holder) if trail else None) is None:
        return False, f"it was not compared with version {holder}: no rows are fair to both"
    gap, rows = found
    low, high = (figure(end, ranking.champion.score) for end in gap.worse_by(ranking.task.sign))
    has_failed = gap.worse_by(ranking.task.sign)[0] > 0
    verdict = "clearly worse" if has_failed else "better" if gap.is_real else "not clearly worse"
    return has_failed, (
        f"its {METRICS[ranking.task.metric].label} is {verdict} than version {holder}'s on "
        f"{rows:,} validation rows (behind by {low} to {high}, at {LEVEL:.0%})"
    )


def _trail(client: MlflowClient, run_id: str | None) -> Trail | None:
    if not (run_id and client.list_artifacts(run_id, TRAIL)):
        return None
    with TemporaryDirectory() as scratch, suppress(Problem):  # Another release wrote it.
        return store.load(Path(client.download_artifacts(run_id, TRAIL, scratch)), Trail)
    return None
