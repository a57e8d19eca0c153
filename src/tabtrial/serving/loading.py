"""Open a saved model. One of an earlier format is migrated, as far as it holds what is needed."""

import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from statistics import NormalDist

import numpy as np
from pydantic_core import from_json

from tabtrial.core import store
from tabtrial.core.errors import Problem
from tabtrial.core.imports import GIVEN
from tabtrial.features.transformers.neighbours import NeighbourFeatures
from tabtrial.models.ensemble import Part
from tabtrial.models.member import Member
from tabtrial.serving.model import FORMAT, TESTED, Model, ReferenceScores, Roles


def load_own_model(folder: Path) -> Model:
    """One that this project trained, with whatever code it names."""
    return load_model(folder, trust=True)


def load_model(folder: Path, trust: Iterable[str] | bool = ()) -> Model:
    if not folder.is_dir():
        raise Problem(
            f"{folder}: there is no model here. Run `dvc repro`, or give its folder. If a run was "
            f"cut short, `dvc checkout {folder}` brings the last one back."
        )
    found = FORMAT
    with suppress(OSError, ValueError, KeyError, TypeError):  # Loading will name the damage.
        head = store.json_path(folder, Model).read_bytes()[:100]
        found = int(from_json(head, allow_partial=True)["format"])
    if found > FORMAT:
        raise Problem(
            f"{folder}: this model has format {found}, and this tabtrial reads up to {FORMAT}. "
            "Upgrade tabtrial."
        )
    model = Model.load(folder)
    model = from_format_1(model) if model.format == 1 else model
    with suppress(OSError, ValueError):  # Only `evaluate` reads it, and can do without.
        tested = ReferenceScores.model_validate_json((folder / TESTED).read_bytes())
        model = model.model_copy(update={"tested": tested})
    trusted = {trust} if isinstance(trust, str) else set(() if isinstance(trust, bool) else trust)
    metric = model.task.metric  # Predicting needs none of the user's own, so it is only dropped.
    if metric.startswith(f"{GIVEN}.") or not (trust is True or metric in trusted):
        model = model.model_copy(update={"task": model.task.built_in})
    if trust is not True:
        needed = {name for member in model.members for name in member.predictor.foreign_code()}
        if names := sorted(needed - trusted):
            raise Problem(
                f"{folder}: this model runs code beyond tabtrial and well-known libraries: "
                f"{', '.join(names)}. If you trust it, pass "
                f"{' '.join(f'--trust {name}' for name in names)} (in Python, trust={names})."
            )
    for member in model.members:
        if member.predictor.has_changed():
            names = sorted(member.predictor.foreign_code())
            raise Problem(
                f"{folder}: {', '.join(names)} no longer does what it did when this model was "
                "trained. Restore that code, or train again."
            )
    return model


Span = tuple[float, float]


def from_format_1(model: Model) -> Model:
    """It gains bounds, and knows its position. It has no profile, so it notices no shift."""
    position = [e.coordinates for part in model.parts for e in _neighbours(part)][:1]
    model = model.model_copy(update={"roles": Roles(position=position[0] if position else [])})
    if model.residuals is None:
        return model
    # With folds it validated on every row, and with a holdout on about a fifth.
    is_folded = any(member.fold for member in model.members)
    rows = sum(map(len, model.residuals.errors)) * (1 if is_folded else 4) + 10
    spans = [_span(part, member, rows) for part in model.parts for _, member in part.members]
    # Each is the range, or an estimate of it.
    span = min(filter(None, spans), key=lambda span: span[1] - span[0], default=None)
    bounds = {"span": span, "keeps_sign": False}  # Ordinary rows get what they always got.

    def bounded(part: Part) -> Part:
        members = [(share, m.model_copy(update=bounds)) for share, m in part.members]
        return Part(features=part.features, members=members)

    return model.model_copy(update={"parts": list(map(bounded, model.parts))})


def _neighbours(part: Part) -> list[NeighbourFeatures]:
    return [one for one in part.features.transformers if isinstance(one, NeighbourFeatures)]


def _span(part: Part, member: Member, rows: int) -> Span | None:
    """The training targets' range, from how they were normalized."""
    steps = member.target.steps
    ends: list[float]
    match [name for name, _ in steps]:
        case [*_, "linear"] | [*_, "minmax"]:
            ends = [-1 if steps[-1][0] == "linear" else 0, 1]
        case [*_, "quantile"]:
            ends = [-9, 9]  # It is flat beyond its range.
        case ["zscore"] if steps[0][1][1] == 1:  # A linear or constant fit keeps only the mean.
            return None
        case ["zscore"] if _neighbours(part):  # They hold the standardized targets.
            ends = np.quantile(_neighbours(part)[0].values[:, 0], [0, 1]).tolist()
        case [*_, "power", "zscore"] if steps[-2][1][1] != 1:  # Then they are near normal.
            ends = [-(reach := NormalDist().inv_cdf(1 - 1 / rows)), reach]
        case [*_, "zscore"]:  # None lies more than √rows deviations off, and bounds are 3 spans.
            ends = [-math.sqrt(rows) / 3, math.sqrt(rows) / 3]
        case _:
            return None
    least, most = np.sort(member.target.inverse_transform(np.array(ends, float)))
    return float(least), float(most)
