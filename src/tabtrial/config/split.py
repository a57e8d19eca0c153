"""The `split` section: which rows do what."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from tabtrial.config.settings import Count, Name, Names, Seed, Settings, is_number, one_of, rule


def _is_size(value: Any) -> bool:
    return is_number(value) and value >= 0 and (value < 1 or isinstance(value, int))


Size = Annotated[int | float, rule(_is_size, "a share below 1, or a whole number of rows")]


class Split(Settings):
    test: Size = 0.2
    validation: Size = 0.2
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    seed: Seed = 0
    stratify: bool = True
    shuffle: bool = True
    time: Names = []
    group: Name | None = None
    clusters: Names = []
    column: Name | None = None
    copies: Annotated[str, one_of("choice", "auto", "together", "apart")] = "auto"
    rows: Count | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.group and self.clusters:
            raise ValueError("group and clusters both say which rows belong together. Remove one.")
        if self.validation == 0 and not self.folds:
            raise ValueError(
                "validation: 0 leaves no rows to choose a champion on. "
                "To learn from every row, set folds: 5 and test: 0."
            )
        return self

    @property
    def is_grouped(self) -> bool:
        return bool(self.group or self.clusters)

    @property
    def is_ordered(self) -> bool:
        return bool(self.time) or not self.shuffle
