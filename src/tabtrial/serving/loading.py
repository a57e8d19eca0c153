"""Open a saved model, of this format or an earlier one."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic_core import from_json

from tabtrial.core import store
from tabtrial.core.errors import Problem
from tabtrial.serving.migrations import from_format_1
from tabtrial.serving.model import FORMAT, TESTED, Model, ReferenceScores


def load_model(folder: Path, trust: Iterable[str] | bool = ()) -> Model:
    if not folder.is_dir():
        raise Problem(
            f"{folder}: there is no model here. Run `dvc repro`, or give its folder. If a run was "
            f"cut short, `dvc checkout {folder}` brings the last one back."
        )
    found = FORMAT
    with suppress(OSError, ValueError, KeyError, TypeError):  # `store.load` will name the damage.
        head = store.json_path(folder, Model).read_bytes()[:100]
        found = int(from_json(head, allow_partial=True)["format"])
    if found > FORMAT:
        raise Problem(
            f"{folder}: this model has format {found}, and this tabtrial reads up to {FORMAT}. "
            "Upgrade tabtrial."
        )
    model = store.load(folder, Model)
    model = from_format_1(model) if model.format == 1 else model
    with suppress(OSError, ValueError):  # Only `evaluate` reads it, and can do without.
        tested = ReferenceScores.model_validate_json((folder / TESTED).read_bytes())
        model = model.model_copy(update={"tested": tested})
    if trust is not True:
        trusted = {trust} if isinstance(trust, str) else set(trust or ())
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
