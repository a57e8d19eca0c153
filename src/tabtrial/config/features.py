"""The `features` section: which columns, and how each is normalized."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from tabtrial.config.settings import Name, Names, Settings, listed, rule


class NormalizerStep(Settings):
    """One normalizer, written `log` or `clip: [0, 5000]`. `normalizers.check_chain` checks it."""

    name: str
    arguments: list[Any]

    @classmethod
    def expand(cls, given: Any) -> Any:
        if isinstance(given, dict) and set(given) == set(cls.model_fields):
            return given
        is_call = isinstance(given, dict) and len(given) == 1
        [(name, arguments)] = given.items() if is_call else [(given, [])]
        return {"name": str(name), "arguments": listed(arguments)}

    def __str__(self) -> str:
        numbers = ", ".join(f"{number:g}" for number in self.arguments)
        if len(self.arguments) > 1:
            return f"{self.name}: [{numbers}]"
        return f"{self.name}: {numbers}" if numbers else self.name


Chain = Annotated[list[NormalizerStep], BeforeValidator(listed)]
ZSCORE = [NormalizerStep(name="zscore", arguments=[])]


def _is_geography(value: Any) -> bool:
    return isinstance(value, bool) or value == "exact"


class FeatureSet(Settings):
    columns: Names | None = None
    drop: Names = []
    normalize: Chain = ZSCORE
    overrides: dict[Name, Chain] = {}
    ratios: bool | None = None  # By default, both are on with `normalize: auto`.
    arithmetic: Annotated[int, Field(ge=0, le=1000)] = 0
    geography: Annotated[bool | str, rule(_is_geography, "true, false or exact")] | None = None
