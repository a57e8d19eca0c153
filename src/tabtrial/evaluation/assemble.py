"""Put trained variants together as a model that takes raw rows."""

from collections.abc import Mapping, Sequence

from tabtrial.config.params import Params
from tabtrial.core.rows import Rows
from tabtrial.data.table import Schema
from tabtrial.features.derive import sources_of
from tabtrial.models.parts import Part
from tabtrial.models.task import Task
from tabtrial.serving.model import Model
from tabtrial.split.split import Folds
from tabtrial.training.refit import Fits, refit
from tabtrial.training.runner import Runner
from tabtrial.training.trained import Described

Mix = Sequence[tuple[float, Described]]  # Shares that sum to 1.


def assemble(
    name: str,
    mix: Mix,
    fits: Mapping[str, Fits],
    task: Task,
    table: Schema,
    derive: Mapping[str, str],
) -> Model:
    """`fits` has those of each variant, by title."""
    parts, sources = _parts(mix, fits), sources_of(derive, table.kinds, table.target)
    used = {column for part in parts for column in part.features.columns}
    needed = {source for column in used for source in sources.get(column, [column])}
    return Model(
        name=name,
        task=task,
        table=table,
        columns=[column for column in table.kinds if column in needed],
        derive={name: text for name, text in derive.items() if needed.issuperset(sources[name])},
        parts=parts,
    )


def refitted(
    models: Sequence[tuple[Model, Mix]], params: Params, rows: Rows, folds: Folds, runner: Runner
) -> list[Model]:
    """Each model with its variants trained on all of `rows`; as it was, if one of them diverges."""
    variants = {variant.title: variant for _, mix in models for _, variant in mix}
    trained = refit(list(variants.values()), params, models[0][0].task, rows, folds, runner)
    fits = dict(zip(variants, trained, strict=True))
    return [
        model.model_copy(update={"parts": _parts(mix, fits), "refitted_on": len(rows)})
        if all(fits[variant.title].members for _, variant in mix)
        else model
        for model, mix in models
    ]


def _parts(mix: Mix, fits: Mapping[str, Fits]) -> list[Part]:
    parts: dict[tuple[str, str | None, int], Part] = {}
    for share, variant in mix:
        own = fits[variant.title]
        for member in own.members:
            key = variant.features, variant.without, member.fold
            part = parts.setdefault(key, Part(features=own.features[member.fold], members=[]))
            part.members.append((share / len(own.members), member))
    return list(parts.values())
