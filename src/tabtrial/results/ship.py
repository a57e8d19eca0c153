"""The champion as it ships. Nothing that is scored or chosen comes after this."""

import pandas as pd

from tabtrial.data.table import Origin
from tabtrial.model.model import Model
from tabtrial.model.profile import seen_in
from tabtrial.params.project import Params
from tabtrial.results.assemble import refitted
from tabtrial.results.ranking import Ranking, mix_of
from tabtrial.splitting.split import Folds, every_row
from tabtrial.training.runner import Runner


def ship(
    tested: Model,
    ranking: Ranking,
    params: Params,
    table: tuple[pd.DataFrame, Origin],
    folds: Folds,
    runner: Runner,
) -> Model:
    """A champion that was refitted for the test now learns from the test rows too."""
    rows = every_row(*table, params.data, params.split, folds)
    if len(rows) == tested.refitted_on:
        return tested
    mix = mix_of(ranking.champion, ranking.entries)
    [model] = refitted([(tested, mix)], params, rows, folds, runner)
    # What it learns from now is no longer out of range, or unseen.
    usual = {name: seen_in(rows.frame[name]) for name in model.profile}
    profile = {
        name: model.profile[name].model_copy(update={"span": now.span, "labels": now.labels})
        for name, now in usual.items()
    }
    return (
        model.model_copy(update={"profile": profile}) if model.refitted_on == len(rows) else model
    )
