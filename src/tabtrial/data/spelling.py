"""How the training file wrote its cells. A model keeps this, and reads other files alike."""

import math

import numpy as np

from tabtrial.core.store import Array, Record

_LARGEST_SHARE = 1.5  # A column whose usual value is larger does not hold shares of one.


class Spelling(Record):
    """Each default is what a model of format 1, which lacks the field, learned by."""

    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    format: int = 1
    missing: list[str] = []  # The user's own markers of a missing value.

    # The rest is by column.
    not_missing: dict[str, list[str]] = {}  # Labels such as NA.
    units: dict[str, str] = {}
    shares: dict[str, float] = {}  # Where `12%` is in place: the largest believable bare number.
    codes: dict[str, int] = {}  # Where zeros matter: the width that codes are padded to, or 0.
    first_years: dict[str, int] = {}  # The start of the century that two-digit years lie in.
    decimals: dict[str, str] = {}  # Only if the columns differ in it...
    orders: dict[str, bool] = {}  # ...or in this: whether days come first.
    zones: dict[str, str] = {}  # Whether times had one.
    sentinels: dict[str, float] = {}  # A number that stood for a gap.
    keeps_case: dict[str, bool] = {}  # Where `Aa` is not `aa`, or even `A` is `a`.
    fractions: list[str] = []  # Where the labels `0.50` and `0.5` are one.

    def decimal_of(self, column: str) -> str | None:
        return self.decimals.get(column, self.decimal)

    def day_first_of(self, column: str) -> bool | None:
        return self.orders.get(column, self.day_first)


def largest_bare_share(values: Array, percent: Array) -> float | None:
    """A column's entry in `Spelling.shares`. `percent` marks the cells that had the sign."""
    if percent.any():
        return max(2, math.ceil(2 * np.nanmax(np.abs(values[percent]), initial=0)))
    some = np.abs(values[:: 1 + len(values) // 1000])
    return math.inf if (some > _LARGEST_SHARE).sum() <= (some <= _LARGEST_SHARE).sum() else None
