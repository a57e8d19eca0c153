"""What all sections of `params.yaml` share: strict types, and errors that name the key."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from tabtrial.core.errors import Problem, suggest


class Unknown(ValueError):
    """A key that is no setting."""


class Unused(ValueError):
    """A setting that would have no effect."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        given = cls.expand(given)
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise Unknown(f'unknown setting "{key}". {suggest(str(key), cls.model_fields)}')
        fields = cls.model_fields  # A key with nothing under it takes its default.
        return {
            k: value for k, value in given.items() if value is not None or fields[k].is_required()
        }

    @classmethod
    def expand(cls, given: Any) -> Any:
        """Spell out a shorthand."""
        return {} if given is None else given


class Kind(Settings):
    """Settings that may be written as their kind alone: `schedule: cosine`."""

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"kind": given} if isinstance(given, str) else super().expand(given)

    def reads(self) -> Collection[str]:
        """The settings that this kind uses."""
        return type(self).model_fields

    @model_validator(mode="after")
    def _refuse_unused(self) -> Self:
        for name in sorted(self.model_fields_set - {"kind", *self.reads()}):
            raise Unused(name, f'{vars(self)["kind"]} has no "{name}". Remove it.')
        return self


def require_known(name: str, what: str, choices: Collection[str]) -> str:
    if name not in choices:
        raise ValueError(f'unknown {what} "{name}". {suggest(name, choices)}')
    return name


def one_of(what: str, *choices: str) -> AfterValidator:
    return AfterValidator(lambda name: require_known(name, what, choices))


def rule(holds: Callable[[Any], bool], wanted: str) -> BeforeValidator:
    """One message for a setting that may take several types."""

    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(f"{value!r} is not allowed. Give {wanted}.")
        return value

    return BeforeValidator(check)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e38


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Name = Annotated[
    str, BeforeValidator(lambda name: str(name) if isinstance(name, int | float) else name)
]
Names = Annotated[list[Name], BeforeValidator(listed)]
Count = Annotated[int, Field(ge=1, le=10**9)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]


def parse[S: Settings](kind: type[S], given: Any, *place: str) -> S:
    """Validate `given`, which stands under the keys `place`."""
    try:
        return kind.model_validate(given)
    except ValidationError as failure:
        error = failure.errors()[0]
    if error["type"] == "value_error":
        message = str(error["ctx"]["error"])
    elif error["type"] == "missing":
        message = "this setting is required. Add it."
    else:
        wanted = "Input should be a mapping" if error["type"] == "model_type" else error["msg"]
        message = f"{error['input']!r} is not allowed. {wanted.replace('Input', 'It')}."
    keys = [key for key in error["loc"] if isinstance(key, str) and key not in ("kind", "[key]")]
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, Unused):
        raise UnusedSetting(".".join([*place, *keys, cause.name]), message)
    fault = UnknownSetting if isinstance(cause, Unknown) else BadSetting
    raise fault(".".join([*place, *keys]), message)


class BadSetting(Problem):
    """A fault in the value of `key`, such as `data.target`."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(key, message)
        self.key, self.message = key, message

    def __str__(self) -> str:
        return ": ".join(filter(None, ["params.yaml", self.key, self.message]))


class UnknownSetting(BadSetting):
    """`key` holds a key that is no setting."""


class UnusedSetting(BadSetting):
    """`key` would have no effect, so removing it changes no result."""


@contextmanager
def setting(key: str) -> Iterator[None]:
    """A `ValueError` in here is a fault of this setting."""
    try:
        yield
    except Problem:
        raise
    except ValueError as fault:
        raise BadSetting(key, str(fault)) from None


def spell(value: Any, exact: bool = False) -> str:
    """A setting's value, short enough for a variant's name. If `exact`, 1.0 is not 1."""
    if isinstance(value, Settings) and type(value).__str__ is Settings.__str__:
        kind = {"kind": value.kind} if hasattr(value, "kind") else {}
        value = kind | value.model_dump(exclude_defaults=True)
    if isinstance(value, dict):
        parts = [spell(v) if k == "kind" else f"{k}:{spell(v, exact)}" for k, v in value.items()]
        return ",".join(parts)
    if isinstance(value, list):
        joint = "x" if all(isinstance(item, int) for item in value) else "+"
        return joint.join(spell(item, exact) for item in value) or "none"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) and not exact else str(value)
