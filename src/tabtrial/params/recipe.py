"""A recipe: every setting of one variant."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from tabtrial.normalizers import TargetChain
from tabtrial.scoring.metrics import MetricName
from tabtrial.settings import (
    Count,
    Fraction,
    Kind,
    Name,
    NonNegative,
    Positive,
    Seed,
    Settings,
    is_number,
    listed,
    one_of,
    parse,
    rule,
)

_ADAM = {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-7}

# Each optimizer's settings, at Keras's defaults.
OPTIMIZERS: dict[str, dict[str, float]] = {
    "sgd": {"weight_decay": 0},
    "momentum": {"momentum": 0.9, "nesterov": False, "weight_decay": 0},
    "adagrad": {"initial_accumulator": 0.1, "epsilon": 1e-7, "weight_decay": 0},
    "rmsprop": {"rho": 0.9, "momentum": 0, "epsilon": 1e-7, "weight_decay": 0},
    "adam": {**_ADAM, "weight_decay": 0},
    "adamw": {**_ADAM, "weight_decay": 0.004},
    "muon": {"momentum": 0.95, "nesterov": True, **_ADAM, "weight_decay": 0.004},
}
OPTIMIZER_SETTINGS = {name for settings in OPTIMIZERS.values() for name in settings}

_ITERATIVE = (
    "learning_rate",
    "normalize_target",
    "early_stopping",
    "evaluate_every",
    "seeds",
    "seed",
)

# The settings that each model reads.
MODELS = {
    "network": (
        *("optimizer", *_ITERATIVE, "hidden", "activation", "embedding", "initializer", "output"),
        *("dropout", "loss", "reduction", "clip_norm", "schedule", "average"),
        *("steps", "epochs", "batch_size"),
    ),
    "xgboost": (
        *_ITERATIVE,
        "trees",
        "depth",
        "bins",
        "row_share",
        "column_share",
        "min_leaf",
        "l2",
    ),
    "linear": (),
    "constant": (),
}
_RATES: dict[str, float | str] = {"network": "auto", "xgboost": 0.3}
ACTIVATIONS = ("relu", "tanh", "sigmoid", "leaky_relu", "elu", "selu", "gelu", "silu", "softplus")
INITIALIZERS = (
    *("glorot_uniform", "glorot_normal", "he_uniform", "he_normal"),
    *("uniform", "normal", "truncated_normal"),
)
LOSSES = {"regression": ("squared", "absolute", "huber"), "classification": ("cross_entropy",)}


class Initializer(Kind):
    kind: Annotated[str, one_of("initializer", *INITIALIZERS)] = "glorot_uniform"
    mean: float = 0
    deviation: Positive = 0.05
    limit: Positive = 0.05
    biases: bool = False


class Loss(Kind):
    kind: Annotated[str, one_of("loss", *LOSSES["regression"], *LOSSES["classification"])]
    delta: Positive = 1


class Schedule(Kind):
    kind: Annotated[str, one_of("schedule", "constant", "steps", "linear", "cosine")] = "constant"
    warmup: Fraction = 0
    at: Annotated[list[Positive], BeforeValidator(listed)] = []
    factors: Annotated[list[NonNegative], BeforeValidator(listed)] = []

    @model_validator(mode="after")
    def _points_have_factors(self) -> Self:
        paired = len(self.at) == len(self.factors)
        if not paired or bool(self.at) != (self.kind == "steps"):
            raise ValueError("write steps like this: {kind: steps, at: [1500], factors: [0.5]}")
        return self


class EarlyStopping(Settings):
    patience: Count
    metric: MetricName | None = None


def _is_rate(value: Any) -> bool:
    return value == "auto" or (is_number(value) and value > 0)


Rate = Annotated[float | str, rule(_is_rate, "a number above 0, or auto")]
Share = Annotated[float, Field(gt=0, le=1)]


class Choices(Settings):
    """The settings that a study gives to all its variants."""

    model: Annotated[str, one_of("model", *MODELS)] = "network"
    normalize_target: TargetChain | None = None
    learning_rate: Rate | None = None
    early_stopping: EarlyStopping | None = None
    evaluate_every: Count | None = None
    seeds: Annotated[int, Field(ge=1, le=1000)] = 1
    seed: Seed = 0

    optimizer: Annotated[str, one_of("optimizer", *OPTIMIZERS)] = "adam"
    momentum: Fraction | None = None
    nesterov: bool | None = None
    beta1: Fraction | None = None
    beta2: Fraction | None = None
    rho: Fraction | None = None
    epsilon: Positive | None = None
    initial_accumulator: NonNegative | None = None
    weight_decay: NonNegative | None = None

    hidden: Annotated[list[Count], BeforeValidator(listed), Field(max_length=64)] = [10, 10]
    activation: Annotated[str, one_of("activation", *ACTIVATIONS)] = "relu"
    embedding: Annotated[int, Field(ge=0, le=64)] = 0
    initializer: Initializer = Initializer()
    output: Annotated[str, one_of("output", "sigmoid", "softmax")] = "sigmoid"
    dropout: Fraction = 0
    loss: Loss | None = None
    reduction: Annotated[str, one_of("reduction", "mean", "sum")] = "mean"
    clip_norm: Positive | None = None
    schedule: Schedule = Schedule()
    average: Fraction = 0
    steps: Count = 2000
    epochs: Count | None = None
    batch_size: Count = 50

    trees: Count = 100
    depth: Annotated[int, Field(ge=1, le=30)] = 6
    bins: Annotated[int, Field(ge=2, le=4096)] = 256
    row_share: Share = 1
    column_share: Share = 1
    min_leaf: NonNegative = 1
    l2: NonNegative = 1

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.epochs and "steps" in self.model_fields_set:
            raise ValueError("steps and epochs both set the length of training. Remove one.")
        return self


class Recipe(Choices):
    features: Name
    without: str | None = None  # A column that is left out of the feature set.

    def changed(self, changes: dict[str, Any], *place: str) -> "Recipe":
        """This recipe with other settings, which stand in `params.yaml` under `place`."""
        kept = {name: getattr(self, name) for name in self.model_fields_set}
        if "steps" in changes or "epochs" in changes:
            kept = {name: value for name, value in kept.items() if name not in ("steps", "epochs")}
        return parse(Recipe, kept | changes, *place)

    @property
    def rate(self) -> float | str:
        return (self.learning_rate or _RATES[self.model]) if self.model in _RATES else 0.0

    @property
    def needs(self) -> tuple[str, ...]:
        """The import paths of what trains it: `tensorflow`, `sklearn.svm.SVR`, `plugins.mine`."""
        used = {"network": ("tensorflow",), "xgboost": ("xgboost",), "linear": ("sklearn",)}
        return used.get(self.model, ())

    @property
    def method(self) -> str:
        """What tells it from its neighbours in a grid: the optimizer, or the baseline's name."""
        return self.optimizer if self.model == "network" else self.model

    @property
    def optimizer_settings(self) -> dict[str, float]:
        return {
            name: default if getattr(self, name) is None else getattr(self, name)
            for name, default in OPTIMIZERS[self.optimizer].items()
        }

    def in_effect(self) -> dict[str, str]:
        """The settings that this recipe's model reads, as text."""
        names = ["model", "features", "without", *MODELS[self.model]]
        settings = {name: getattr(self, name) for name in names}
        if "learning_rate" in settings:
            settings["learning_rate"] = self.rate
        if self.model == "network":
            settings |= self.optimizer_settings
            del settings["steps" if self.epochs else "epochs"]
        return {name: spell(value) for name, value in settings.items() if value is not None}


def spell(value: Any) -> str:
    """A setting's value, short enough for a variant's name."""
    if isinstance(value, Kind | EarlyStopping):
        kind = {"kind": value.kind} if hasattr(value, "kind") else {}
        value = kind | value.model_dump(exclude_defaults=True)
    if isinstance(value, dict):
        parts = [spell(v) if k == "kind" else f"{k}:{spell(v)}" for k, v in value.items()]
        return ",".join(parts)
    if isinstance(value, list):
        joint = "x" if all(isinstance(item, int) for item in value) else "+"
        return joint.join(map(spell, value)) or "none"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else str(value)
