"""Put trained variants together as a model that takes raw rows."""

from collections.abc import Mapping, Sequence

from tabtrial.config.params import Params
from tabtrial.core.rows import Rows
from tabtrial.data.table import Schema
from tabtrial.evaluation.ranking import Ranking, mix_of
from tabtrial.features.derive import sources_of
from tabtrial.models.ensemble import Part
from tabtrial.models.task import Task
from tabtrial.serving.model import Model
from tabtrial.split.sets import Folds
from tabtrial.training.refit import refit
from tabtrial.training.runner import Runner
from tabtrial.training.trained import TrainedStudy, TrainedVariant

type Mix = Sequence[tuple[float, TrainedVariant]]  # Shares that sum to 1.


def parts_of(mix: Mix, studies: Sequence[TrainedStudy], for_new_rows: bool = True) -> list[Part]:
    """Unless `for_new_rows`, each fold's part has never seen that fold's validation rows."""
    trained = {variant.title: (study, variant) for study in studies for variant in study.variants}
    parts: dict[tuple[str, str | None, int], Part] = {}
    for share, wanted in mix:
        study, variant = trained[wanted.title]
        features = study.features_of(variant)
        for member in variant.members:
            if (key := (variant.features, variant.without, fold := member.fold)) not in parts:
                own = features.for_new_rows(fold) if for_new_rows else features.fitted[fold]
                parts[key] = Part(features=own, members=[])
            parts[key].members.append((share / len(variant.members), member))
    return list(parts.values())


def assemble(
    name: str, parts: list[Part], task: Task, table: Schema, derive: Mapping[str, str]
) -> Model:
    sources = sources_of(derive, table.kinds, table.target)
    used = {column for part in parts for column in part.features.columns}
    needed = {source for column in used for source in sources.get(column, [column])}
    needed |= {task.exposure} if task.exposure else set()
    return Model(
        name=name,
        task=task,
        table=table,
        columns=[column for column in table.kinds if column in needed],
        derive={name: text for name, text in derive.items() if needed.issuperset(sources[name])},
        parts=parts,
    )


def refitted(
    models: Sequence[Model],
    ranking: Ranking,
    params: Params,
    rows: Rows,
    folds: Folds,
    runner: Runner,
) -> list[Model | None]:
    """Each model with its variants trained on all of `rows`; None if one of them diverges."""
    entries = {entry.title: entry for entry in ranking.entries}
    mixes = [mix_of(entries[model.name], ranking.entries) for model in models]
    by_share = sorted((pair for mix in mixes for pair in mix), key=lambda pair: pair[0])
    largest = {variant.title: (share, variant) for share, variant in by_share}
    study = refit(list(largest.values()), params, models[0].task, rows, folds, runner)
    diverged = {variant.title for variant in study.variants if not variant.members}
    return [
        None
        if any(variant.title in diverged for _, variant in mix)
        else model.model_copy(update={"parts": parts_of(mix, [study]), "refitted_on": len(rows)})
        for model, mix in zip(models, mixes, strict=True)
    ]
