"""Open a saved model, of this format or an earlier one."""

from contextlib import suppress
from pathlib import Path

from pydantic_core import from_json

from tabtrial import store
from tabtrial.errors import Problem
from tabtrial.model.model import FORMAT, Model


def load_model(folder: Path) -> Model:
    if not folder.is_dir():
        raise Problem(f"{folder}: there is no model here. Run `dvc repro`, or give its folder.")
    found = FORMAT
    with suppress(OSError, ValueError, KeyError, TypeError):  # `store.load` will name the damage.
        head = store.json_path(folder, Model).read_bytes()[:100]
        found = int(from_json(head, allow_partial=True)["format"])
    if found > FORMAT:
        raise Problem(
            f"{folder}: this model has format {found}, and this tabtrial reads up to {FORMAT}. "
            "Upgrade tabtrial."
        )
    return store.load(folder, Model)
