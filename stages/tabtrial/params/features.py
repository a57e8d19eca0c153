"""The `features` section: which columns, and how each is normalized."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from tabtrial.params.base import Name, Names, Settings, is_number, listed, require_known

# Each normalizer's arguments, as an example.
NORMALIZERS: dict[str, list[float]] = {
    "none": [],
    "auto": [],
    "linear": [],
    "minmax": [],
    "zscore": [],
    "robust": [],
    "quantile": [],
    "log": [],
    "power": [],
    "soften": [],
    "clip": [0, 5000],
    "threshold": [100],
    "multiply": [0.001],
    "missing": [0],
}


class Step(Settings):
    """One normalizer, written `log` or `clip: [0, 5000]`."""

    name: str
    arguments: list[float]

    @classmethod
    def expand(cls, given: Any) -> Any:
        if isinstance(given, dict) and set(given) == set(cls.model_fields):
            return given
        if isinstance(given, dict) and len(given) == 1:
            [(name, arguments)] = given.items()
            arguments = listed(arguments)
        else:
            name, arguments = given, []
        example = NORMALIZERS[require_known(str(name), "normalizer", NORMALIZERS)]
        if len(arguments) != len(example) or not all(map(is_number, arguments)):
            raise ValueError(f'write "{name}" like this: {_spell(name, example)}')
        if arguments != sorted(arguments):
            raise ValueError(f"{_spell(name, arguments)} is backwards. Put the lower limit first.")
        return {"name": name, "arguments": arguments}

    def __str__(self) -> str:
        return _spell(self.name, self.arguments)


def _spell(name: str, arguments: list[float]) -> str:
    numbers = ", ".join(f"{number:g}" for number in arguments)
    return [name, f"{name}: {numbers}", f"{name}: [{numbers}]"][min(len(arguments), 2)]


def _undoable(chain: list[Step]) -> list[Step]:
    for step in chain:
        if step.name in ("threshold", "missing") or str(step) == "multiply: 0":
            raise ValueError(f'"{step}" cannot be undone, so the target cannot use it. Try zscore.')
    return chain


Chain = Annotated[list[Step], BeforeValidator(listed)]
TargetChain = Annotated[Chain, AfterValidator(_undoable)]
ZSCORE = [Step(name="zscore", arguments=[])]


class FeatureSet(Settings):
    columns: Names | None = None
    drop: Names = []
    normalize: Chain = ZSCORE
    overrides: dict[Name, Chain] = {}
    ratios: bool | None = None  # By default, both are on with `normalize: auto`.
    geography: bool | None = None
