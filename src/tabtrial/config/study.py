"""A study: its settings as written. `grid.py` spells out its variants."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from tabtrial.config.settings import Count, Name, Names, Settings, is_number, listed, one_of, rule


def _as_mapping(given: Any) -> Any:
    """`adam`, `[sgd, adam]` and `{sgd: , adam: {...}}` all give settings by name."""
    if not isinstance(given, dict):
        given = dict.fromkeys(map(str, listed(given)))
    return {name: {} if settings is None else settings for name, settings in given.items()}


Named = Annotated[dict[Name, dict[str, Any]], BeforeValidator(_as_mapping)]
Values = Annotated[list[Any], Field(min_length=1)]
Number = Annotated[int | float, rule(is_number, "a number")]


class Range(Settings):
    """What to try for one setting: a list of values, or anything from `low` to `high`."""

    values: Values | None = None
    low: Number = 0
    high: Number = 0
    log: bool = False

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"values": given} if isinstance(given, list) else given

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.values and (self.low >= self.high or (self.log and self.low <= 0)):
            raise ValueError("give a list of values, or low below high (and above 0 with log).")
        return self


class Tune(Settings):
    method: Annotated[str, one_of("method", "sequential", "sobol")] = "sobol"
    budget: Count = 16
    settings: Annotated[dict[str, Range], Field(min_length=1)]


class Study(Settings):
    features: Annotated[Names, Field(min_length=1)]
    models: Named = {}
    optimizers: Named = {}
    variants: Named = {}
    vary: dict[str, Values] = {}
    sensitivity: dict[str, Values] = {}
    tune: Tune | None = None
    leave_out: bool = False
    race: Count | None = None  # How many of its variants may train on past their first fits.
    shared: dict[str, Any] = {}  # All its other keys, which are settings for every variant.

    @classmethod
    def expand(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return super().expand(given)
        own = [name for name in cls.model_fields if name != "shared"]
        shared = {name: value for name, value in given.items() if name not in own}
        return {name: value for name, value in given.items() if name in own} | {"shared": shared}

    @model_validator(mode="after")
    def _one_question(self) -> Self:
        if sum(map(bool, [self.sensitivity, self.tune, self.leave_out, self.race])) > 1:
            raise ValueError("give sensitivity, tune, leave_out and race a study each.")
        return self
